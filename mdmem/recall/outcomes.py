"""How an old conversation ended. A message matches its opening complaint, and what was settled comes later."""

from collections.abc import Container
from itertools import islice
from operator import itemgetter

from mdmem import text
from mdmem.recall import amendments, frame
from mdmem.recall.gate import CLOSE, Decision
from mdmem.recall.question import Question
from mdmem.recall.scoring import Candidate
from mdmem.recall.visibility import Choice, Visibility
from mdmem.text.words import is_small_talk

RIVAL = 0.88  # the share of the best conversation's score at which a second one is given too
SAME_MATTER = 0.46  # the gist at which a conversation is given for a report, whatever its words
RIVAL_IN_GIST = 0.06  # how far behind the best a second conversation may be
# A conversation's last turns are about something else if each is under the first of these, and their mean the second.
ON_TOPIC, OFF_TOPIC = 0.35, 0.2
REACH = 20  # turns after the last match. Beyond them, a long conversation has moved on.
_OF_THE_PERSON = 0.7  # their turns count as this much nearer to the end, since it is they who decide
_A_TURN = 40  # tokens
_MOST_AMENDMENTS = 3


def added_to(
    decision: Decision, visible: Visibility, asked: Question, ranked: list[Candidate], scored: list[Candidate]
) -> Decision:
    """Adds the outcomes of the conversations that match best, and of a later one on the same matter."""
    past = [match for match in ranked if _is_past(match, visible)]
    if not visible.request.gate or not past or decision.notes or (decision.reason and not decision.found_no_passage):
        return decision
    past = [match for match in past if asked.asks_of_its_days and "date" in match.signals] or past
    by_gist = all(match.gist for match in past)
    conversations = _nearest_in_gist(past) if by_gist else _best_conversations(past)
    is_sure = by_gist and any(match.gist and match.gist.alike >= SAME_MATTER for match in conversations[0])
    if not (is_sure or _sends_one(decision, visible)):
        return decision
    if not decision.leaders:
        if not (leaders := tuple(islice(visible.choices(conversations[0], asked), 1))):
            return decision
        decision = decision._replace(tier=2, reason="", leaders=leaders, passages=leaders)
    endings = [_outcome(visible, matches, scored) for matches in conversations]
    amendment = _amendments(visible, conversations[0][0], [choice for _, choice in endings[0]])
    placed = [(place * (far + _A_TURN), choice) for place, ending in enumerate(endings, 1) for far, choice in ending]
    outcome = [choice for _, choice in sorted(placed, key=itemgetter(0))]
    return decision._replace(amendment=amendment, outcome=outcome, is_asked=decision.is_asked and not asked.is_report)


def _outcome(visible: Visibility, matches: list[Candidate], scored: list[Candidate]) -> list[tuple[float, Choice]]:
    best = matches[0]
    turns = [match.passage.turn for match in matches if match.score >= best.score / 2]
    moved_on = _moved_on([turn for turn in scored if turn.index is best.index and turn.file.path == best.file.path])
    return _ending(visible, best, min(turns), max(turns), frame.SETTLED, best.score, moved_on)


def _sends_one(decision: Decision, visible: Visibility) -> bool:
    """True if the gate sends passages, and an old conversation is among the best of them."""
    if not decision.passages:
        return False
    passages = [choice.candidate for choice in decision.leaders if not choice.candidate.file.note]
    return any(_is_past(match, visible) for match in passages if match.score >= CLOSE * passages[0].score)


def _is_past(match: Candidate, visible: Visibility) -> bool:
    loaded = visible.request.loaded
    is_this_one = loaded and match.file.session == loaded.session
    return match.file.kind == "transcript" and not match.passage.untrusted and not is_this_one


def _grouped(matches: list[Candidate]) -> list[list[Candidate]]:
    grouped: dict[str, list[Candidate]] = {}
    for match in matches:
        grouped.setdefault(match.path, []).append(match)
    return list(grouped.values())


def _best_conversations(matches: list[Candidate]) -> list[list[Candidate]]:
    """Returns the matches in the best conversation, and in a close rival. One good line does not make it the best."""

    def score(same: list[Candidate]) -> float:
        words, meaning = (max(match.signals.get(name, 0) for match in same) for name in ("file", "meaning"))
        return same[0].score + 4 * (words + meaning)

    best = sorted(_grouped(matches), key=score, reverse=True)[:2]
    return [same for same in best if score(same) >= RIVAL * score(best[0])]


def _nearest_in_gist(matches: list[Candidate]) -> list[list[Candidate]]:
    """Does the same for a report, which tells of an old matter in new words, so that shared words count for little."""

    def score(same: list[Candidate]) -> float:
        gist = max(match.gist.distinct for match in same if match.gist)
        return gist + 0.04 * same[0].score + 0.2 * max(match.signals.get("file", 0) for match in same)

    best = sorted(_grouped(matches), key=score, reverse=True)[:2]
    return [same for same in best if score(same) >= score(best[0]) - RIVAL_IN_GIST]


def _moved_on(turns: list[Candidate]) -> set[int]:
    """Returns the numbers of a conversation's last turns, if they are about something else."""
    tail: list[tuple[int, float]] = []
    found: set[int] = set()
    for turn in sorted(turns, key=lambda turn: -turn.passage.first):
        if not turn.gist or turn.gist.on_topic >= ON_TOPIC:
            break
        tail.append((turn.passage.turn, turn.gist.on_topic))
        if turn.passage.role == "user" and sum(on_topic for _, on_topic in tail) < OFF_TOPIC * len(tail):
            found = {number for number, _ in tail}
    return found


def _ending(
    visible: Visibility, match: Candidate, first: int, last: int, mark: str, score: float, moved_on: Container[int] = ()
) -> list[tuple[float, Choice]]:
    """Returns the passages that follow the turn `first`, each with its distance from the end, nearest first.

    The turns in `moved_on` count as the farthest. They are not dropped, as a rule may be in quite other words.
    """
    choices = visible.whole_file(match.index, match.file.path)
    after = [choice for choice in choices if first < choice.candidate.passage.turn <= last + REACH]
    distance, ranked = 0, []
    after.sort(key=lambda choice: choice.candidate.passage.turn not in moved_on)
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
        if not (later := amendments.after(visible, match, [choice.candidate.passage for choice in outcome])):
            break
        turn = later.passage.turn
        ending = [choice for _, choice in _ending(visible, later, turn - 1, turn, frame.LATER, score)]
        found, match, outcome = ending + found, later, ending + outcome
    return found
