"""The last step of a search: turning the gate's choice into hits that fit the budget, citations included."""

from collections.abc import Iterable
from dataclasses import replace

from mdmem import text
from mdmem.recall import frame, gate
from mdmem.recall.gate import Decision
from mdmem.recall.request import Hit, PastCommit, Recall, Request
from mdmem.recall.scoring import Candidate
from mdmem.recall.visibility import Choice, Visibility
from mdmem.store.workspace import Workspace

CLUSTER = 3  # passages in one file that make it worth loading whole
# Shares of the budget that each is sure of, when there is more to send than fits:
NOTES, COMMITS, AMENDMENT = 0.35, 0.5, 0.3
OUTCOME = 0.35  # beside a question; a task needs the outcome more than it needs other matches
_GIVE_UP = 12  # passages in a row that did not fit


class Bundle:
    """The hits and commits that have been packed so far."""

    def __init__(self, budget: int, brief: bool = False) -> None:
        self.hits: list[Hit] = []
        self.commits: list[PastCommit] = []
        self.is_full = False
        self._brief = brief
        self._whole = self._room = 4 * budget + 1
        self._files: dict[str, tuple[list[Hit], int]] = {}

    def add(self, hits: Iterable[Hit], share: float = 1) -> None:
        """Adds the hits that fit this share of the budget, in order. Padding them with neighbours measures worse."""
        spare, misses = max(self._room - share * self._whole, 0), 0
        for hit in hits:
            others, before = self._files.get(hit.path, ([], 0))
            if any(other.lines == hit.lines and other.text == hit.text for other in others):
                continue
            after = text.width(frame.render_file([*others, hit], self._brief)) + 1
            if after - before <= self._room - spare:
                self._files[hit.path] = [*others, hit], after
                self.hits.append(hit)
                self._room, misses = self._room - (after - before), 0
                continue
            self.is_full, misses = self.is_full or not spare, misses + 1
            if misses >= _GIVE_UP:
                break

    def add_commits(self, commits: Iterable[PastCommit], share: float = 1) -> None:
        spare = max(self._room - share * self._whole, 0)
        for commit in commits:
            width = text.width(frame.render_commit(commit)) + 1
            is_new = all(commit.id != packed.id for packed in self.commits)
            if is_new and width <= self._room - (spare if self.commits else 0):
                self.commits.append(commit)
                self._room -= width

    @property
    def text(self) -> str:
        return frame.render(self.hits, self.commits, self._brief)


class Packer:
    """Packs the answer to one request."""

    def __init__(self, workspace: Workspace, visible: Visibility, request: Request) -> None:
        self._workspace = workspace
        self._visible = visible
        self._request = request
        self._file_budget = max(request.budget, request.file_budget)

    def answer(self, decision: Decision) -> Recall:
        tier, bundle, reason = self._packed(decision)
        if stale := self._stale_among({hit.id for hit in bundle.hits if hit.id}):
            marked = [
                replace(hit, marks=(*hit.marks, stale[hit.id])) if hit.id in stale else hit for hit in bundle.hits
            ]
            commits, bundle = bundle.commits, self._bundle(self._file_budget if tier == 3 else 0)
            bundle.add(marked)
            bundle.add_commits(commits)
        rendered, hits = bundle.text, bundle.hits
        ids = [hit.id for hit in hits] + [(choice.candidate.file.note or {}).get("id") for choice in decision.relied_on]
        return Recall(
            query=self._request.query,
            tier=tier,
            weak=decision.weak and bool(hits) and not (bundle.commits or decision.outcome),
            tokens=text.tokens(rendered),
            budget=self._file_budget if tier == 3 else self._request.budget,
            hits=tuple(hits),
            text=rendered,
            reason=reason,
            semantic=decision.semantic,
            notes=() if decision.weak else tuple(dict.fromkeys(filter(None, ids))),
            commits=tuple(bundle.commits),
        )

    def ungated(self, decision: Decision) -> list[Hit]:
        """Returns what a search with no gate would have sent, for the ledger."""
        bundle = Bundle(self._request.budget)
        bundle.add(hit_of(choice, 2, False) for choice in decision.leaders)
        return bundle.hits

    def named_file(self, start: Candidate | None) -> Hit | None:
        """Returns the whole of the file that a message names, if it fits."""
        hit = self._whole_file(start, 1.0) if start else None
        if hit and text.tokens(frame.render([hit])) > self._file_budget:
            self._workspace.notify(f"{hit.citation} is too long for the budget, so it is searched instead.")
            return None
        return hit

    def _bundle(self, budget: int = 0) -> Bundle:
        return Bundle(budget or self._request.budget, self._request.unasked)

    def _hits(self, choices: Iterable[Choice], tier: int) -> Iterable[Hit]:
        return (hit_of(choice, tier, self._request.explain) for choice in choices if not choice.loaded)

    def _packed(self, decision: Decision) -> tuple[int, Bundle, str]:
        """Returns the cheapest tier at which something fits, with what is sent and the reason for stopping there."""
        if decision.file:
            return 3, self._beside(decision.file, [*decision.passages, *decision.reminders]), decision.reason
        bundle = self._bundle()
        bundle.add(self._hits(decision.notes, 1))
        if bundle.hits and not decision.reminders:
            return 1, bundle, "a note answers it and nothing else comes close"
        if decision.reason and not decision.tier and not (decision.found_no_passage and decision.commits):
            return 0, bundle, decision.reason
        self._fill(bundle, decision._replace(passages=()) if bundle.hits else decision)
        if decision.commits and not bundle.text:
            return 2, bundle, f"the commit {decision.commits[0].citation} matches, and does not fit the budget"
        if not self._request.gate or (decision.reason and not bundle.text):
            return 2, bundle, decision.reason if bundle.hits or not bundle.text else "a commit bears on it"
        return self._searched(decision, bundle)

    def _beside(self, file: Hit, choices: list[Choice]) -> Bundle:
        size = text.tokens(frame.render([file])) + 1
        bundle = self._bundle(min(size + self._request.budget, self._file_budget))
        bundle.add([file])
        bundle.add(hit for hit in self._hits(choices, 2) if hit.path != file.path)
        return bundle

    def _fill(self, bundle: Bundle, decision: Decision) -> None:
        """Packs each lane's sure share, notes first, and then whatever still fits."""
        passages = iter(self._hits(decision.passages, 2))
        first = [hit for _, hit in zip(range(gate.MOST_NOTES), passages, strict=False)]
        # A note that ranking chose too keeps that score, which can be compared with the passages'.
        ranked = {hit.text: hit for hit in first if hit.id}
        notes = [ranked.get(hit.text, hit) for hit in self._hits(decision.reminders, 1)]
        bundle.add(notes, NOTES)
        bundle.add_commits(decision.commits, COMMITS)
        bundle.add(self._hits(decision.amendment, 2), AMENDMENT)
        bundle.add(first[:1] if decision.outcome and not decision.is_asked else first)
        bundle.add(self._hits(decision.outcome, 2), OUTCOME if decision.is_asked else 1)
        if decision.weak or not decision.is_asked or all(hit.id for hit in first):
            bundle.add(notes)
        bundle.add(first)
        bundle.add(passages)
        bundle.add(notes)
        bundle.add_commits(decision.commits)
        bundle.hits.sort(key=lambda hit: -hit.score)

    def _searched(self, decision: Decision, bundle: Bundle) -> tuple[int, Bundle, str]:
        hits, best = bundle.hits, next(iter([*decision.leaders, *decision.reminders]), None)
        if not hits and bundle.commits:
            return 2, bundle, "a commit bears on it"
        if not hits and best and best.loaded:
            return 2 if decision.weak else 0, bundle, "all that matched is already loaded"
        if not hits or not best:
            return 2, bundle, "nothing that matched fits the budget"
        if decision.reminders and all(hit.id for hit in hits) and not bundle.commits:
            bundle.hits = [replace(hit, tier=1) for hit in hits]
            return 1, bundle, "these notes bear on it"
        is_alone = not (decision.weak or decision.outcome or bundle.commits)
        if len(hits) >= CLUSTER and len({hit.path for hit in hits}) == 1 and is_alone:
            whole = self._bundle(min(self._file_budget, 3 * text.tokens(bundle.text)))
            whole.add(filter(None, [self._whole_file(best.candidate, best.score)]))
            if whole.hits and whole.hits[0].path == hits[0].path:
                return 3, whole, "the best passages cluster in one file"
        rest = f"the rest scored under {gate.WORTH_SENDING:.0%} of the best"
        return 2, bundle, "the budget is full" if bundle.is_full else rest

    def _stale_among(self, ids: set[str]) -> dict[str, str]:
        """Returns the staleness marks by note id. Only notes that are being sent are checked, since git is slow."""
        own = next((index for index in self._visible.indexes if index.source.store is self._workspace.project), None)
        if not ids or not own or not self._workspace.project or self._request.filter.as_of:
            return {}
        from mdmem.recall import staleness

        files = (file for id in ids for file in own.notes(id))
        return staleness.marks(self._workspace, [file.note for file in files if file.note and file.note["id"] in ids])

    def _whole_file(self, start: Candidate, score: float) -> Hit | None:
        """Returns a file as one hit. A conversation is put together from what may be shown of it."""
        from mdmem.index import pieces

        choices = self._visible.whole_file(start.index, start.file.path)
        hits = [hit_of(choice, 3, False) for choice in choices if not choice.loaded]
        if not hits:
            return None
        words, lines = frame.under_headings(hits), (hits[0].lines[0], hits[-1].lines[1])
        if start.file.kind == "document" and (content := start.index.source.read(start.file.path).rstrip()):
            words, lines = pieces.seen(content), (1, content.count("\n") + 1)
        marks = tuple(dict.fromkeys(mark for hit in hits for mark in hit.marks))
        return replace(hits[0], text=words, lines=lines, score=round(score, 4), marks=marks, section="")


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
        marks=tuple(filter(None, [*choice.marks, frame.expiry((file.note or {}).get("expires"))])),
        signals={name: round(share, 4) for name, share in candidate.signals.items() if share} if explain else None,
        section=passage.section,
    )
