"""The gate: ranking is cheap and tokens are not, so rank everything and then send as little as will do."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice, takewhile
from typing import Any

from mdmem import text
from mdmem.errors import ModelError, UsageError
from mdmem.index import source_index, sources
from mdmem.index.source_index import Shelf
from mdmem.recall import frame, packing, question, ranking, visibility, whole
from mdmem.recall.meaning import meaning_of
from mdmem.recall.packing import Choice
from mdmem.recall.question import Question
from mdmem.recall.ranking import Ranking
from mdmem.recall.request import Hit, Recall, Request
from mdmem.recall.scoring import Candidate
from mdmem.recall.visibility import Fact, Visibility
from mdmem.store import events
from mdmem.store.workspace import Workspace

# Shares of the best score:
CLOSE = 0.75  # a rival above this keeps a note from being the whole answer
WORTH_SENDING = 0.55
# Shares of the question, by the rarity of its terms:
ANSWERS = 0.4  # what a passage must have to end the search
ANOTHER_PART = 0.25  # what a passage must add to the best ones, to be sent whatever its score
MOST_NOTES = 3  # at tier 1
CLUSTER = 3  # passages in one file that make it worth loading whole
_LOOK_FURTHER = 60  # passages
WEAK = 0.2
_TYPICAL_SIMILARITY = 0.38  # below this, embeddings count against a match


def recall(workspace: Workspace, request: Request, trim: Callable[[Recall], Recall] = lambda whole: whole) -> Recall:
    """`trim` is for a caller that sends only part of the answer, so that the ledger counts what was sent."""
    if request.budget < 1:
        raise UsageError("The budget must be at least 1 token.")

    def ask(shelves: list[Shelf]) -> tuple[Recall, dict[str, Any]]:
        gate = _Gate(workspace, shelves, request)
        answer = trim(gate.decide())
        return answer, gate.counts(answer)

    answer, counts = source_index.consult(workspace, sources.of(workspace, request.everywhere), ask, request.watched)
    if request.counted:
        events.count(workspace, "turn", **counts)
    return answer


class _Gate:
    def __init__(self, workspace: Workspace, shelves: list[Shelf], request: Request) -> None:
        self.workspace = workspace
        self.shelves = shelves
        self.request = request
        self.question = question.read(request)
        self.visible = Visibility(shelves, request)
        self.weak = self.semantic = False
        self.leaders: list[Choice] = []
        self.relied_on: list[Choice] = []  # loaded already, and so not sent

    def counts(self, answer: Recall) -> dict[str, Any]:
        """What was sent, beside what a search with no gate, and what loading everything, would have sent."""
        ungated = packing.pack((packing.hit_of(one, 2, False) for one in self.leaders), self.request.budget)
        return {
            "tier": answer.tier,
            "tokens": answer.tokens,
            "searching": max(text.tokens(frame.render(ungated)), answer.tokens if not self.request.gate else 0),
            "everything": sum(one.counts().characters for one in self.shelves) // 4,
            "notes": answer.notes,
        }

    def decide(self) -> Recall:
        if self.question.small_talk:
            return self._answer(0, [], "the message needs no memory")
        if self.request.gate and (named := self._named_file()):
            return self._answer(3, named + self._beside(named), "the message names this file")
        ranked = self._rank()
        choices = self._choices(ranked.candidates)
        self.leaders = leaders = list(islice(choices, _LOOK_FURTHER if self.request.gate else MOST_NOTES + 2))
        best = [choice.candidate for choice in leaders[: MOST_NOTES + 2]]
        self.weak = not best or _is_weak(best, self.question, ranked.unknown)
        if self._was_said_here(ranked.held, best):
            return self._answer(0, [], "the answer is in this conversation")
        if not leaders and self._read_as_follow_up():
            return self.decide()
        if not leaders:
            return self._answer(2, [], "nothing matched")
        if not self.request.gate:
            return self._answer(2, self._pack(chain(leaders, choices), 2), "the gate is off, so the budget was filled")
        return self._stop_early(leaders) or self._search(leaders, choices)

    def _read_as_follow_up(self) -> bool:
        """A brief message that matches nothing gets a second try, with the words of the one before."""
        before = self.question
        if self.request.earlier and question.is_brief(self.request.query):
            self.question = question.read(self.request, follows_up=True)
        return self.question != before

    def _beside(self, named: list[Hit]) -> list[Hit]:
        """Answers to the rest of the message, as in "add to README.md how money is stored"."""
        rest = self.question.subject - set(text.terms(" ".join(["md", *self.question.files])))
        room = min(self.request.budget, self._file_budget - text.tokens(frame.render(named)) - 1)
        others = (one for one in self._choices(self._rank().candidates) if not self.visible.is_loaded(one.candidate))
        answers = (one for one in islice(others, 20) if 2 * len(rest.intersection(one.candidate.own)) >= len(rest))
        hits = (packing.hit_of(one, 2, self.request.explain) for one in answers)
        return (
            packing.pack(islice((hit for hit in hits if hit.path != named[0].path), MOST_NOTES), room) if rest else []
        )

    def _rank(self) -> Ranking:
        fusion = self.workspace.config.text("fusion") or ""
        with ExitStack() as closing:
            try:
                meaning = None if self.request.keyword else meaning_of(self.workspace, self.shelves, closing)
            except ModelError as error:
                self.workspace.warn(f"This search is keyword-only. {error}")
                meaning = None
            self.semantic = bool(meaning)
            return ranking.rank(self.shelves, self.question, self.visible, meaning, fusion)

    def _was_said_here(self, held: list[Candidate], best: list[Candidate]) -> bool:
        """In turns that the model still holds, and memory has nothing nearly as good to add."""
        earlier = [one for one in held if one.passage.text not in self.request.query and not one.signals["asks"]]
        said = max((sum(one.own.values()) for one in earlier), default=0)
        return said >= ANSWERS and all(one.coverage < CLOSE * said for one in best)

    def _choices(self, ranked: list[Candidate]) -> Iterator[Choice]:
        """Without what may not be shown, and without what a note among the best says already."""
        notes = [Fact.of(candidate.file.note) for candidate in ranked[:20] if candidate.file.note]
        seen: set[str] = set()
        for candidate in ranked:
            words = self.visible.text(candidate)
            if not self.request.untrusted:
                words = visibility.without_echoes(notes, candidate, words)
            if not self._still_matches(candidate, words):
                continue
            if words not in seen:
                seen.add(words)
                yield Choice(candidate, words, self._marks(candidate))

    def _still_matches(self, candidate: Candidate, words: str) -> bool:
        """Not if what matched was the part that is gone, or if it is a mere "Noted." next to a match."""
        if candidate.passage.role and not candidate.own and question.is_small_talk(words):
            return False
        whole_passage = words == candidate.passage.text
        return bool(words) and (whole_passage or not self.question.weights.keys().isdisjoint(text.terms(words)))

    def _marks(self, candidate: Candidate) -> tuple[str, ...]:
        note, marks = candidate.file.note or {}, []
        if self.request.untrusted and self.visible.is_hidden(candidate):
            marks.append("untrusted" if candidate.passage.untrusted else "outdated or held")
        if note.get("type") == "preference" and not self.workspace.is_person(note.get("author")):
            marks.append(f"{note['author']}'s preference")
        return (*marks, *(f"conflicts with {id}" for id in self.visible.rivals_of(candidate)))

    def _stop_early(self, leaders: list[Choice]) -> Recall | None:
        """Tiers 0 and 1, on a clear winner only: stopping on a fair one loses more than a smaller budget."""
        best = leaders[0].candidate
        close = [choice for choice in leaders if choice.score >= CLOSE * best.score and not _outdone(choice, best)]
        close += _other_parts(close, leaders) + _said_since(leaders)
        if self.weak or sum(_covered(close).values()) < ANSWERS:
            return None
        new = [choice for choice in close if not self.visible.is_loaded(choice.candidate)]
        self.relied_on = [choice for choice in close if choice not in new]
        if not new:
            return self._answer(0, [], "the answer is already loaded")
        if len(close) <= MOST_NOTES and all(choice.candidate.file.note for choice in new):
            linked = [choice for choice in leaders if "link" in choice.candidate.signals and choice not in close]
            if hits := self._pack(new + linked, 1):
                return self._answer(1, hits, "a note answers it and nothing else comes close")
        return None

    def _search(self, leaders: list[Choice], rest: Iterator[Choice]) -> Recall:
        least = WORTH_SENDING * leaders[0].score
        worth = [choice for choice in leaders if choice.score >= least]
        worth += takewhile(lambda choice: choice.score >= least, islice(rest, self.request.budget // 5))
        # Another part of the question comes before more of the same part.
        parts = _other_parts(worth[:MOST_NOTES], leaders)
        parts += [
            choice
            for choice in _best_note(leaders, len(self.question.weights)) + _said_since(leaders)
            if choice not in worth[:MOST_NOTES] + parts
        ]
        ordered = [*worth[:MOST_NOTES], *parts, *(choice for choice in worth[MOST_NOTES:] if choice not in parts)]
        hits = sorted(self._pack(ordered, 2), key=lambda hit: -hit.score)
        if not hits and self.visible.is_loaded(leaders[0].candidate):
            return self._answer(2 if self.weak else 0, [], "all that matched is already loaded")
        if len(hits) >= CLUSTER and len({hit.path for hit in hits}) == 1 and not self.weak:
            limit = min(self._file_budget, 3 * text.tokens(frame.render(hits)))
            file = self._whole(leaders[0].candidate)
            if file and file[0].path == hits[0].path and text.tokens(frame.render(file)) <= limit:
                return self._answer(3, file, "the best passages cluster in one file")
        if not hits:
            return self._answer(2, [], "nothing that matched fits the budget")
        full = len(hits) < sum(not self.visible.is_loaded(choice.candidate) for choice in ordered)
        return self._answer(
            2, hits, "the budget is full" if full else f"the rest scored under {WORTH_SENDING:.0%} of the best"
        )

    @property
    def _file_budget(self) -> int:
        return max(self.request.budget, self.request.file_budget)

    def _named_file(self) -> list[Hit]:
        named = whole.named(self.shelves, self.question.files, self.visible)
        hits = self._whole(named) if named else []
        if text.tokens(frame.render(hits)) <= self._file_budget:
            return hits
        self.workspace.notify(f"{hits[0].citation} is too long for the budget, so it is searched instead.")
        return []

    def _whole(self, candidate: Candidate) -> list[Hit]:
        return whole.file(candidate, self.visible, self._marks)

    def _pack(self, choices: Iterable[Choice], tier: int) -> list[Hit]:
        fresh = (choice for choice in choices if not self.visible.is_loaded(choice.candidate))
        hits = packing.pack((packing.hit_of(one, tier, self.request.explain) for one in fresh), self.request.budget)
        stale = self._stale({hit.id for hit in hits if hit.id})
        marked = (replace(hit, marks=(*hit.marks, stale[hit.id])) if hit.id in stale else hit for hit in hits)
        return packing.pack(marked, self.request.budget) if stale else hits

    def _stale(self, ids: set[str]) -> dict[str, str]:
        """Asked only of the notes that are being sent, since it may take a word with git."""
        own = next((one for one in self.shelves if one.source.store is self.workspace.project), None)
        if not ids or not own or not self.workspace.project or self.request.filter.as_of:
            return {}
        from mdmem.recall import staleness

        files = (file for id in ids for file in own.notes(id))
        return staleness.marks(self.workspace, [file.note for file in files if file.note and file.note["id"] in ids])

    def _answer(self, tier: int, hits: list[Hit], reason: str) -> Recall:
        rendered = frame.render(hits)
        ids = [hit.id for hit in hits] + [(one.candidate.file.note or {}).get("id") for one in self.relied_on]
        return Recall(
            query=self.request.query,
            tier=tier,
            weak=self.weak and bool(hits),
            tokens=text.tokens(rendered),
            budget=self._file_budget if tier == 3 else self.request.budget,
            hits=tuple(hits),
            text=rendered,
            reason=reason,
            semantic=self.semantic,
            notes=() if self.weak else tuple(dict.fromkeys(filter(None, ids))),
        )


def _outdone(choice: Choice, best: Candidate) -> bool:
    """A note that has only some of what the best note has of the question is about something else."""
    notes = choice.candidate.file.note and best.file.note
    return bool(notes) and choice.candidate.own.keys() < best.own.keys() and "newer" not in best.signals


def _best_note(leaders: list[Choice], terms: int) -> list[Choice]:
    """A note was checked and is kept current, so chatter that has more of the words never shuts it out."""
    notes = [choice for choice in leaders if choice.candidate.file.note][:1]
    return [
        choice
        for choice in notes
        if choice.candidate.coverage >= ANOTHER_PART or 3 * len(choice.candidate.own) >= terms > 0
    ]


def _said_since(leaders: list[Choice]) -> list[Choice]:
    """The person's latest word on what the best note answers. It may be a change of mind that is not learned yet."""
    best = leaders[0].candidate
    note = best.file.note or {}

    def is_later(one: Candidate) -> bool:
        same_talk = visibility.session_of(one.file) == note.get("session")
        return one.passage.turn > note.get("turn", 0) if same_talk else one.file.date >= best.file.date

    said = [one for one in leaders if one.candidate.passage.role == "user" and "asks" not in one.candidate.signals]
    later = [one for one in said if note and one.candidate.own.keys() >= best.own.keys() and is_later(one.candidate)]
    return sorted(later, key=lambda one: (one.candidate.file.path, one.candidate.passage.turn))[-1:]


def _covered(choices: list[Choice]) -> dict[str, float]:
    return {term: share for choice in choices for term, share in choice.candidate.own.items()}


def _other_parts(chosen: list[Choice], leaders: list[Choice]) -> list[Choice]:
    """For a question in several parts: the best passage on each part that `chosen` says nothing of."""
    found: list[Choice] = []
    for choice in leaders:
        covered = _covered(chosen + found)
        new = [share for term, share in choice.candidate.own.items() if term not in covered]
        if sum(new) >= ANOTHER_PART and (len(new) > 1 or len(covered) == 1):
            found.append(choice)
    return found


def _strength(leaders: list[Candidate], question: Question, unknown: float) -> float:
    found = max(one.coverage for one in leaders) - 0.4 * unknown
    found += 0.25 * any("phrase" in one.signals for one in leaders)
    if question.period:
        dated = question.period.holds(leaders[0].file.date, before=1, after=7)
        found += 0.65 if dated else -0.2
    if similarities := [one.similarity for one in leaders if one.similarity is not None]:
        found += 2 * (max(similarities) - _TYPICAL_SIMILARITY)
    return found


def _is_weak(leaders: list[Candidate], question: Question, unknown: float) -> bool:
    return _strength(leaders, question, unknown) < WEAK
