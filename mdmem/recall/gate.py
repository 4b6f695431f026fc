"""The gate: ranking is cheap and tokens are not, so rank everything and then send as little as will do."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from typing import NamedTuple

from mdmem import text
from mdmem.recall.question import Question
from mdmem.recall.ranking import Ranking
from mdmem.recall.request import Hit, Request
from mdmem.recall.scoring import Candidate
from mdmem.recall.visibility import Choice

NO_MATCH = "nothing matched"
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

    With no `reason`, the reason depends on what fits, and packing gives it.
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


def decide(
    request: Request, question: Question, ranked: Ranking, choices: Iterator[Choice], named: Hit | None
) -> Decision:
    """Returns the least that answers the question. `choices` are best first; `named` is a file that it names."""
    if named:
        beside = _answers_beside(named, question, choices)
        return Decision(3, "the message names this file", beside, file=named, semantic=ranked.semantic)
    leaders = list(islice(choices, _LOOK_FURTHER if request.gate else MOST_NOTES + 2))
    best = [choice.candidate for choice in leaders[: MOST_NOTES + 2]]
    weak = not best or _strength(best, question, ranked.unknown) < WEAK
    decision = Decision(2, leaders=tuple(leaders), weak=weak, semantic=ranked.semantic)
    if _was_said_here(request.query, ranked.in_window, best):
        return decision._replace(tier=0, reason="the answer is in this conversation")
    if not leaders:
        return decision._replace(reason=NO_MATCH)
    if not request.gate:
        return decision._replace(reason="the gate is off, so the budget was filled", passages=chain(leaders, choices))
    decision = decision if weak else _with_clear_winners(decision, leaders)
    if decision.reason:
        return decision
    return decision._replace(passages=_worth_sending(request, question, leaders, choices))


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
