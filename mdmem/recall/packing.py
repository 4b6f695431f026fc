"""The last step of a search: turning the gate's choice into hits that fit the budget, citations included."""

from collections.abc import Iterable
from dataclasses import replace

from mdmem import text
from mdmem.recall import frame, gate
from mdmem.recall.gate import Decision
from mdmem.recall.request import Hit, Recall, Request
from mdmem.recall.scoring import Candidate
from mdmem.recall.visibility import Choice, Visibility
from mdmem.store.workspace import Workspace

CLUSTER = 3  # passages in one file that make it worth loading whole
_GIVE_UP = 12  # passages in a row that did not fit


class Packer:
    """Packs the answer to one request."""

    def __init__(self, workspace: Workspace, visible: Visibility, request: Request) -> None:
        self._workspace = workspace
        self._visible = visible
        self._request = request
        self._file_budget = max(request.budget, request.file_budget)

    def answer(self, decision: Decision) -> Recall:
        tier, hits, reason = self._packed(decision)
        rendered = frame.render(hits)
        ids = [hit.id for hit in hits] + [(choice.candidate.file.note or {}).get("id") for choice in decision.relied_on]
        return Recall(
            query=self._request.query,
            tier=tier,
            weak=decision.weak and bool(hits),
            tokens=text.tokens(rendered),
            budget=self._file_budget if tier == 3 else self._request.budget,
            hits=tuple(hits),
            text=rendered,
            reason=reason,
            semantic=decision.semantic,
            notes=() if decision.weak else tuple(dict.fromkeys(filter(None, ids))),
        )

    def ungated(self, decision: Decision) -> list[Hit]:
        """Returns what a search with no gate would have sent, for the ledger."""
        return pack((hit_of(choice, 2, False) for choice in decision.leaders), self._request.budget)

    def named_file(self, start: Candidate | None) -> Hit | None:
        """Returns the whole of the file that a message names, if it fits."""
        hit = self._whole_file(start, 1.0) if start else None
        if hit and text.tokens(frame.render([hit])) > self._file_budget:
            self._workspace.notify(f"{hit.citation} is too long for the budget, so it is searched instead.")
            return None
        return hit

    def _packed(self, decision: Decision) -> tuple[int, list[Hit], str]:
        """Returns the cheapest tier at which something fits, with its hits and the reason for stopping there."""
        if decision.file:
            room = min(self._request.budget, self._file_budget - text.tokens(frame.render([decision.file])) - 1)
            beside = (hit_of(choice, 2, self._request.explain) for choice in decision.passages)
            return 3, [decision.file, *pack(beside, room)], decision.reason
        if hits := self._fitting(decision.notes, 1):
            return 1, hits, "a note answers it and nothing else comes close"
        if decision.reason:
            return decision.tier, self._fitting(decision.passages, decision.tier), decision.reason
        return self._searched(decision, list(decision.passages))

    def _searched(self, decision: Decision, passages: list[Choice]) -> tuple[int, list[Hit], str]:
        hits, best = sorted(self._fitting(passages, 2), key=lambda hit: -hit.score), decision.leaders[0]
        if not hits and best.loaded:
            return 2 if decision.weak else 0, [], "all that matched is already loaded"
        if not hits:
            return 2, [], "nothing that matched fits the budget"
        if len(hits) >= CLUSTER and len({hit.path for hit in hits}) == 1 and not decision.weak:
            limit = min(self._file_budget, 3 * text.tokens(frame.render(hits)))
            file = self._whole_file(best.candidate, best.score)
            if file and file.path == hits[0].path and text.tokens(frame.render([file])) <= limit:
                return 3, [file], "the best passages cluster in one file"
        full = len(hits) < sum(not choice.loaded for choice in passages)
        return 2, hits, "the budget is full" if full else f"the rest scored under {gate.WORTH_SENDING:.0%} of the best"

    def _fitting(self, choices: Iterable[Choice], tier: int) -> list[Hit]:
        budget = self._request.budget
        hits = pack((hit_of(choice, tier, self._request.explain) for choice in choices if not choice.loaded), budget)
        stale = self._stale({hit.id for hit in hits if hit.id})
        marked = (replace(hit, marks=(*hit.marks, stale[hit.id])) if hit.id in stale else hit for hit in hits)
        return pack(marked, budget) if stale else hits

    def _stale(self, ids: set[str]) -> dict[str, str]:
        """Returns the staleness marks by note id. Only notes that are being sent are checked, since git is slow."""
        own = next((index for index in self._visible.indexes if index.source.store is self._workspace.project), None)
        if not ids or not own or not self._workspace.project or self._request.filter.as_of:
            return {}
        from mdmem.recall import staleness

        files = (file for id in ids for file in own.notes(id))
        return staleness.marks(self._workspace, [file.note for file in files if file.note and file.note["id"] in ids])

    def _whole_file(self, start: Candidate, score: float) -> Hit | None:
        """Returns a file as one hit. A conversation is put together from what may be shown of it."""
        choices = self._visible.whole_file(start.index, start.file.path)
        hits = [hit_of(choice, 3, False) for choice in choices if not choice.loaded]
        if not hits:
            return None
        words, lines = "\n".join(hit.text for hit in hits), (hits[0].lines[0], hits[-1].lines[1])
        if start.file.kind == "document" and (content := start.index.source.read(start.file.path).rstrip()):
            words, lines = content, (1, content.count("\n") + 1)
        marks = tuple(dict.fromkeys(mark for hit in hits for mark in hit.marks))
        return replace(hits[0], text=words, lines=lines, score=round(score, 4), marks=marks)


def hit_of(choice: Choice, tier: int, explain: bool) -> Hit:
    candidate = choice.candidate
    source, file, passage = candidate.index.source, candidate.file, candidate.passage
    return Hit(
        path=candidate.path,
        scope=source.scope,
        id=file.note["id"] if file.note else None,
        lines=(passage.first, passage.last),
        date=file.date or None,
        text=f"{passage.role}: {choice.text}" if passage.role else choice.text,
        score=round(candidate.score, 4),
        tier=tier,
        citation=source.prefix + file.path,
        marks=choice.marks,
        signals={name: round(share, 4) for name, share in candidate.signals.items() if share} if explain else None,
    )


def pack(hits: Iterable[Hit], budget: int) -> list[Hit]:
    """Returns the hits that fit the budget, taken in order. Padding them with their neighbours measures worse."""
    chosen: list[Hit] = []
    files: dict[str, tuple[list[Hit], int]] = {}
    room, misses = 4 * budget + 1, 0
    for hit in hits:
        others, before = files.get(hit.path, ([], 0))
        after = text.width(frame.render_file([*others, hit])) + 1
        if after - before <= room:
            files[hit.path] = [*others, hit], after
            chosen.append(hit)
            room, misses = room - (after - before), 0
        elif (misses := misses + 1) >= _GIVE_UP:
            break
    return chosen
