"""The gate: ranking is cheap and tokens are not, so rank everything and then send as little as will do."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

from mdmem import text
from mdmem.recall import bearing, reminders
from mdmem.recall.question import Question
from mdmem.recall.ranking import Ranking
from mdmem.recall.reminders import Reminders
from mdmem.recall.request import Hit, PastCommit, Request
from mdmem.recall.scoring import Candidate
from mdmem.recall.visibility import Choice, Visibility

NO_MATCH = "nothing matched"
NO_BEARING = "nothing in memory bears on it"
# Shares of the best score:
CLOSE = 0.75  # a rival above this keeps a note from being the whole answer
WORTH_SENDING = 0.55
# Shares of the question, by the rarity of its terms:
ANSWERS = 0.4  # what a passage must have to end the search
ANOTHER_PART = 0.25  # what a passage must add to the best ones, to be sent whatever its score
MOST_NOTES = 3  # at tier 1
_LOOK_FURTHER = 60  # passages
WEAK = 0.2
_TYPICAL_SIMILARITY = 0.38  # below this, embeddings count against a match


class Decision(NamedTuple):
    """What to send: `file` with `passages` beside it, else `notes` if they fit, else `passages`.

    `reminders` are packed before all of these, and `commits`, an `amendment` and an `outcome` share the room of
    `passages`. With no `reason`, the reason depends on what fits, and packing gives it.
    """

    tier: int
    reason: str = ""
    passages: Iterable[Choice] = ()
    notes: Iterable[Choice] = ()
    file: Hit | None = None
    relied_on: Iterable[Choice] = ()  # they answer, and the model has them already
    leaders: tuple[Choice, ...] = ()
    weak: bool = False
    semantic: bool = False
    is_asked: bool = True
    reminders: Sequence[Choice] = ()
    commits: Sequence[PastCommit] = ()
    outcome: Sequence[Choice] = ()
    amendment: Sequence[Choice] = ()

    @property
    def found_no_passage(self) -> bool:
        return self.reason in (NO_MATCH, NO_BEARING)


def decide(visible: Visibility, question: Question, ranked: Ranking, lane: Reminders, named: Hit | None) -> Decision:
    """Returns the least that serves a message. `named` is a file that it names."""
    request, choices = visible.request, visible.choices(ranked.candidates, question)
    notes = reminders.within(lane, visible.choices(lane.candidates, question), request.budget)
    if named:
        beside = _answers_beside(named, question, choices)
        return Decision(3, "the message names this file", beside, file=named, semantic=ranked.semantic, reminders=notes)
    leaders = list(islice(choices, _LOOK_FURTHER if request.gate else MOST_NOTES + 2))
    is_known = _was_said_here(
        request.query, ranked.in_window, [choice.candidate for choice in leaders[: MOST_NOTES + 2]]
    )
    if request.unasked:
        leaders, choices = _bearing(leaders, choices, notes, question, ranked)
    decision = _by_ranking(request, question, ranked, leaders, choices)
    if is_known:
        decision = Decision(0, "the answer is in this conversation", semantic=ranked.semantic)
        return decision if question.is_asked else _with_reminders(decision, notes, lane, request)
    if decision.reason == NO_MATCH and request.unasked:
        decision = decision._replace(tier=0, reason=NO_BEARING)
    is_answered = not decision.weak and (decision.notes or decision.tier == 0) and question.is_asked
    if is_answered and (not ranked.semantic or bearing.is_settled(leaders[0].candidate)):
        return decision
    return _with_reminders(decision, notes, lane, request)


def _bearing(
    leaders: list[Choice], rest: Iterator[Choice], notes: list[Choice], question: Question, ranked: Ranking
) -> tuple[list[Choice], Iterator[Choice]]:
    """Keeps what is worth sending unasked: the notes of their own lane, and passages if one of the best is sure."""
    passages = [choice.candidate for choice in leaders if not choice.candidate.file.note]
    dated = [passage for passage in passages if question.asks_of_its_days and "date" in passage.signals]
    best = dict.fromkeys(passages[: MOST_NOTES + 2] + dated[:1])
    sure = [passage for passage in best if bearing.bears(passage, question, ranked.statistics)]
    only_dated = bool(sure) and all(passage in dated for passage in sure)
    speak = bool(sure)
    paths = {note.candidate.path for note in notes}
    said_since = _said_since(leaders) if leaders and leaders[0].candidate.path in paths else []

    def is_kept(choice: Choice) -> bool:
        candidate = choice.candidate
        if "link" in candidate.signals or choice in said_since:
            return speak or bool(notes)
        if candidate.file.note:
            return candidate.path in paths or (question.asks_of_its_days and "date" in candidate.signals)
        if only_dated:
            return candidate in dated
        # A task wants a pointer into the documents. Only a question is worth a budget's worth of them.
        return candidate in sure[:MOST_NOTES] if candidate.file.kind == "document" and not question.is_asked else speak

    return list(filter(is_kept, leaders)), rest if speak and question.is_asked and not only_dated else iter(())


def _by_ranking(
    request: Request, question: Question, ranked: Ranking, leaders: list[Choice], rest: Iterator[Choice]
) -> Decision:
    best = [choice.candidate for choice in leaders[: MOST_NOTES + 2]]
    weak = not best or _strength(best, question, ranked.statistics.unknown) < WEAK
    decision = Decision(2, leaders=tuple(leaders), weak=weak, semantic=ranked.semantic, is_asked=question.is_asked)
    if not leaders:
        return decision._replace(reason=NO_MATCH)
    if not request.gate:
        return decision._replace(reason="the gate is off, so the budget was filled", passages=chain(leaders, rest))
    decision = decision if weak else _with_clear_winners(decision, leaders)
    if decision.reason:
        return decision
    return decision._replace(passages=_worth_sending(request, question, leaders, rest))


def _with_reminders(decision: Decision, notes: list[Choice], lane: Reminders, request: Request) -> Decision:
    """Adds the lane's notes. Where ranking has only a weak match, they are the answer."""
    if not notes:
        return decision
    known = [note for note in notes if note.loaded and note.score >= CLOSE * notes[0].score]
    decision = decision._replace(reminders=notes, relied_on=[*decision.relied_on, *known])
    if not request.gate:
        return decision._replace(weak=decision.weak and not lane.are_sure)
    others = [choice for choice in decision.passages if not choice.candidate.file.note]
    if decision.weak and (lane.are_sure or not others):
        decision = decision._replace(passages=others if request.unasked else (), weak=not lane.are_sure, reason="")
    return decision._replace(tier=2, reason="") if not all(note.loaded for note in notes) else decision


def _answers_beside(named: Hit, question: Question, choices: Iterator[Choice]) -> list[Choice]:
    """Returns answers to the rest of a message that names a file, as in "add to README.md how money is stored"."""
    rest = question.subject - set(text.terms(" ".join(["md", *question.files])))
    fresh = islice((choice for choice in choices if not choice.loaded), 20 if rest else 0)
    answers = (choice for choice in fresh if 2 * len(rest.intersection(choice.candidate.own)) >= len(rest))
    return [choice for choice in answers if choice.candidate.path != named.path][:MOST_NOTES]


def _was_said_here(query: str, in_window: list[Candidate], best: list[Candidate]) -> bool:
    """True if turns that the model still has answer the question, and memory has nothing nearly as good."""
    earlier = [turn for turn in in_window if turn.passage.text not in query and not turn.signals["asks"]]
    said = max((sum(turn.own.values()) for turn in earlier), default=0)
    return said >= ANSWERS and all(candidate.coverage < CLOSE * said for candidate in best)


def _with_clear_winners(decision: Decision, leaders: list[Choice]) -> Decision:
    """Adds tier 0 or 1 where a few choices clearly win. Stopping on a fair one loses more than a smaller budget."""
    best = leaders[0].candidate
    close = [choice for choice in leaders if choice.score >= CLOSE * best.score and not _is_outdone(choice, best)]
    close += _other_parts(close, leaders) + _said_since(leaders)
    if sum(_covered(close).values()) < ANSWERS:
        return decision
    new = [choice for choice in close if not choice.loaded]
    decision = decision._replace(relied_on=[choice for choice in close if choice.loaded])
    if not new:
        return decision._replace(tier=0, reason="the answer is already loaded")
    if len(close) > MOST_NOTES or not all(choice.candidate.file.note for choice in new):
        return decision
    linked = [choice for choice in leaders if "link" in choice.candidate.signals and choice not in close]
    return decision._replace(notes=new + linked)


def _worth_sending(request: Request, question: Question, leaders: list[Choice], rest: Iterator[Choice]) -> list[Choice]:
    """Returns the passages for tier 2. Another part of the question comes before more of the same part."""
    least = WORTH_SENDING * leaders[0].score
    worth = [choice for choice in leaders if choice.score >= least]
    worth += takewhile(lambda choice: choice.score >= least, islice(rest, request.budget // 5))
    first = worth[:MOST_NOTES]
    parts = _other_parts(first, leaders)
    extra = _best_note(leaders, len(question.weights)) + _said_since(leaders)
    parts += [choice for choice in extra if choice not in first + parts]
    return [*first, *parts, *(choice for choice in worth[MOST_NOTES:] if choice not in parts)]


def _is_outdone(choice: Choice, best: Candidate) -> bool:
    """True if a note has only some of the best note's terms of the question, and so is about something else."""
    notes = choice.candidate.file.note and best.file.note
    return bool(notes) and choice.candidate.own.keys() < best.own.keys() and "newer" not in best.signals


def _best_note(leaders: list[Choice], terms: int) -> list[Choice]:
    """Returns the best note, if relevant. Notes are checked and kept current, so wordier chatter never shuts it out."""
    note = next((choice for choice in leaders if choice.candidate.file.note), None)
    is_relevant = note and (note.candidate.coverage >= ANOTHER_PART or 3 * len(note.candidate.own) >= terms > 0)
    return [note] if note and is_relevant else []


def _said_since(leaders: list[Choice]) -> list[Choice]:
    """Returns the person's latest word on what the best note answers. It may be a change of mind not yet learned."""
    best = leaders[0].candidate
    note = best.file.note or {}

    def is_later(candidate: Candidate) -> bool:
        same_talk = candidate.file.session == note.get("session")
        return candidate.passage.turn > note.get("turn", 0) if same_talk else candidate.file.date >= best.file.date

    spoken = (choice for choice in leaders if note and choice.candidate.passage.role == "user")
    said = (choice for choice in spoken if "asks" not in choice.candidate.signals)
    later = [choice for choice in said if choice.candidate.own.keys() >= best.own.keys() and is_later(choice.candidate)]
    return sorted(later, key=lambda choice: (choice.candidate.file.path, choice.candidate.passage.turn))[-1:]


def _covered(choices: list[Choice]) -> dict[str, float]:
    return {term: share for choice in choices for term, share in choice.candidate.own.items()}


def _other_parts(chosen: list[Choice], leaders: list[Choice]) -> list[Choice]:
    """Returns the best passage on each part of the question that `chosen` says nothing of."""
    found: list[Choice] = []
    for choice in leaders:
        covered = _covered(chosen + found)
        new = [share for term, share in choice.candidate.own.items() if term not in covered]
        if sum(new) >= ANOTHER_PART and (len(new) > 1 or len(covered) == 1):
            found.append(choice)
    return found


def _strength(leaders: list[Candidate], question: Question, unknown: float) -> float:
    found = max(candidate.coverage for candidate in leaders) - 0.4 * unknown
    found += 0.25 * any("phrase" in candidate.signals for candidate in leaders)
    if question.period:
        dated = question.period.contains(leaders[0].file.date, before=1, after=7)
        found += 0.65 if dated else -0.2
    if similarities := [candidate.similarity for candidate in leaders if candidate.similarity is not None]:
        found += 2 * (max(similarities) - _TYPICAL_SIMILARITY)
    return found
