"""How an old conversation ended. A message matches its opening complaint, and what was settled comes later."""

from collections import Counter
from itertools import islice
from operator import itemgetter

from mdmem import text
from mdmem.index.source_index import SourceIndex
from mdmem.recall import frame, question
from mdmem.recall.gate import CLOSE, Decision
from mdmem.recall.question import Question
from mdmem.recall.scoring import Candidate, Statistics, score_block
from mdmem.recall.visibility import Choice, Visibility
from mdmem.text.words import is_small_talk

AMENDS = 2.5  # the shared words, by `Statistics.rarity`, that put a later turn on the same matter
RIVAL = 0.88  # the share of the best conversation's score at which a second one is given too
REACH = 20  # turns after the last match. Beyond them, a long conversation has moved on.
_OF_THE_PERSON = 0.4  # their turns count as this much nearer to the end, since it is they who decide
_A_TURN = 40  # tokens
_MOST_AMENDMENTS = 3
_LATER_BLOCKS = 6
_MOST_READ = 2400  # characters of an outcome that later conversations are searched for


def added_to(decision: Decision, visible: Visibility, ranked: list[Candidate]) -> Decision:
    """Adds the outcomes of the conversations that match best, and of a later one on the same matter."""
    if not visible.request.gate or decision.reason or decision.notes or not decision.passages:
        return decision
    passages = [choice.candidate for choice in decision.leaders if not choice.candidate.file.note]
    close = (match for match in passages if match.score >= CLOSE * passages[0].score)
    if not any(_is_past(match, visible) for match in close):
        return decision
    endings, amendment = [], []
    for place, matches in enumerate(_best_conversations([match for match in ranked if _is_past(match, visible)]), 1):
        best = matches[0]
        turns = [match.passage.turn for match in matches if match.score >= best.score / 2]
        ending = _ending(visible, best, min(turns), max(turns), frame.SETTLED, best.score)
        endings += [(place * (distance + _A_TURN), choice) for distance, choice in ending]
        amendment += _amendments(visible, best, [choice for _, choice in ending]) if place == 1 else []
    outcome = [choice for _, choice in sorted(endings, key=itemgetter(0))]
    return decision._replace(amendment=amendment, outcome=outcome)


def _is_past(match: Candidate, visible: Visibility) -> bool:
    loaded = visible.request.loaded
    is_this_one = loaded and match.file.session == loaded.session
    return match.file.kind == "transcript" and not match.passage.untrusted and not is_this_one


def _best_conversations(matches: list[Candidate]) -> list[list[Candidate]]:
    """Returns the matches in the best conversation, and in a close rival. One good line does not make it the best."""
    grouped: dict[str, list[Candidate]] = {}
    for match in matches:
        grouped.setdefault(match.path, []).append(match)

    def score(same: list[Candidate]) -> float:
        words, meaning = (max(match.signals.get(name, 0) for match in same) for name in ("file", "meaning"))
        return same[0].score + 4 * (words + meaning)

    best = sorted(grouped.values(), key=score, reverse=True)[:2]
    return [same for same in best if score(same) >= RIVAL * score(best[0])]


def _ending(
    visible: Visibility, match: Candidate, first: int, last: int, mark: str, score: float
) -> list[tuple[float, Choice]]:
    """Returns the passages that follow the turn `first`, each with its distance from the end, nearest first."""
    choices = visible.whole_file(match.index, match.file.path)
    after = [choice for choice in choices if first < choice.candidate.passage.turn <= last + REACH]
    distance, ranked = 0, []
    for choice in reversed(after):
        is_theirs = choice.candidate.passage.role == "user"
        if is_theirs or not is_small_talk(choice.text):
            choice.candidate.score, choice.candidate.signals = score, {"outcome": score}
            marked = choice._replace(marks=(*choice.marks, mark))
            ranked.append((distance * (_OF_THE_PERSON if is_theirs else 1), marked))
            distance += text.tokens(choice.text)
    return sorted(ranked, key=itemgetter(0))


def _amendments(visible: Visibility, match: Candidate, outcome: list[Choice]) -> list[Choice]:
    """Follows an outcome from one later conversation to the next, and returns their endings, the newest first."""
    found: list[Choice] = []
    score = match.score
    for _ in range(_MOST_AMENDMENTS):
        if not (later := _amendment(visible, match, outcome)):
            break
        turn = later.passage.turn
        ending = [choice for _, choice in _ending(visible, later, turn - 1, turn, frame.LATER, score)]
        found, match, outcome = ending + found, later, ending + outcome
    return found


def _amendment(visible: Visibility, match: Candidate, outcome: list[Choice]) -> Candidate | None:
    """Returns where a later conversation takes up an outcome. It speaks of the rule, not of the first complaint."""
    about = question.about(" ".join([match.passage.text, *(choice.text for choice in outcome)])[:_MOST_READ])
    own = visible.whole_file(match.index, match.file.path)
    here = Counter(term for choice in own for term in set(choice.candidate.passage.terms.split()))
    elsewhere = {term: 1.0 for term in about.weights if match.index.frequency(term)[1] > here[term]}
    about = about._replace(weights=elsewhere)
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
