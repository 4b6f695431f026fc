"""How an old conversation ended. A message matches its opening complaint, and what was settled comes later."""

from itertools import islice

from mdmem import text
from mdmem.index.source_index import SourceIndex
from mdmem.recall import bearing, frame, question
from mdmem.recall.gate import CLOSE, Decision
from mdmem.recall.question import Question
from mdmem.recall.scoring import Candidate, Statistics, score_block
from mdmem.recall.visibility import Choice, Visibility
from mdmem.text.words import is_small_talk

AMENDS = 2.5  # the shared words, by `Statistics.rarity`, that put a later turn on the same matter
REACH = 20  # turns after the last match. Beyond them, a long conversation has moved on.
_OF_THE_PERSON = 0.4  # their turns count as this much nearer to the end, since it is they who decide
_LATER_BLOCKS = 6
_MOST_READ = 2400  # characters of an outcome that later conversations are searched for


def added_to(decision: Decision, visible: Visibility) -> Decision:
    """Adds the outcome of the conversation that matches best, and of a later one on the same matter."""
    loaded = visible.request.loaded
    if not visible.request.gate or decision.reason or decision.notes or not decision.passages:
        return decision
    passages = [choice for choice in decision.leaders if not choice.candidate.file.note]
    close = (choice.candidate for choice in passages if choice.score >= CLOSE * passages[0].score)
    spoken = (match for match in close if match.file.kind == "transcript" and not match.passage.untrusted)
    best = next((match for match in spoken if not loaded or match.file.session != loaded.session), None)
    if not best:
        return decision
    same = (choice for choice in passages if choice.candidate.path == best.path and choice.score >= best.score / 2)
    turns = [choice.candidate.passage.turn for choice in same]
    outcome = _ending(visible, best, min(turns), max(turns), frame.SETTLED)
    later = _amendment(visible, best, outcome)
    turn = later.passage.turn if later else 0
    amendment = _ending(visible, later, turn - 1, turn, frame.LATER, best.score) if later else []
    return decision._replace(amendment=amendment, outcome=outcome)


def _ending(visible: Visibility, match: Candidate, first: int, last: int, mark: str, score: float = 0) -> list[Choice]:
    """Returns the passages that follow the turn `first`, those nearest to the end first."""
    choices = visible.whole_file(match.index, match.file.path)
    after = [choice for choice in choices if first < choice.candidate.passage.turn <= last + REACH]
    distance, ranked = 0, []
    for choice in reversed(after):
        is_theirs = choice.candidate.passage.role == "user"
        if is_theirs or not is_small_talk(choice.text):
            choice.candidate.score = score or match.score
            choice.candidate.signals = {"outcome": choice.candidate.score}
            ranked.append(
                (distance * (_OF_THE_PERSON if is_theirs else 1), choice._replace(marks=(*choice.marks, mark)))
            )
            distance += text.tokens(choice.text)
    return [choice for _, choice in sorted(ranked, key=lambda pair: pair[0])]


def _amendment(visible: Visibility, match: Candidate, outcome: list[Choice]) -> Candidate | None:
    """Returns where a later conversation takes up an outcome. It speaks of the rule, not of the first complaint."""
    about = question.about(" ".join([match.passage.text, *(choice.text for choice in outcome)])[:_MOST_READ])
    statistics = Statistics([match.index], about)
    found = [
        candidate
        for candidate in _later_passages(visible, match.index, match, about, statistics)
        if candidate.own and not candidate.passage.untrusted
    ]
    best = max(found, key=lambda candidate: statistics.rarity(candidate.own), default=None)
    return best if best and statistics.rarity(best.own) >= AMENDS else None


def _later_passages(
    visible: Visibility, index: SourceIndex, match: Candidate, about: Question, statistics: Statistics
) -> list[Candidate]:
    loaded, spellings = visible.request.loaded, set(statistics.spellings)
    rows = (
        row for rows in (index.matching(statistics.telling) if statistics.terms else ()) for row in islice(rows, 48)
    )
    later = (
        (file, block)
        for file, block in rows
        if file.kind == "transcript"
        and (file.date, file.session) > (match.file.date, match.file.session)
        and not (loaded and file.session == loaded.session)
        and visible.admits(index, file)
    )
    blocks = ((file, visible.censored(index, file, block, spellings)) for file, block in islice(later, _LATER_BLOCKS))
    return [candidate for file, block in blocks for candidate in score_block(index, file, block, about, statistics)]
