"""How sure a match is by itself. Ranking only says which is best, and something always is."""

import math
from datetime import date

from mdmem.recall.question import Question
from mdmem.recall.scoring import Candidate, Statistics
from mdmem.recall.visibility import Visibility

SETTLED = 0.75  # the share of a question, by the rarity of its terms, that leaves nothing for meaning to find
MOST_OF_IT, A_PART = 0.5, 0.15
# Similarities of meaning: a passage is about the message whatever its words; with a few of them; not even with many.
ALIKE, NEAR, UNLIKE = 0.5, 0.38, 0.28
# Shared words, as `Statistics.rarity` counts them. Documents are written for anybody, so they need more.
ONE_RARE, FEW, TWO_RARE, MANY, MANY_IN_DOCUMENTS = 0.9, 1.4, 1.7, 2.1, 3.0
A_NAME = 0.7
_BY_CHANCE = 0.055  # more similarity for each tenfold of passages
_LARGE = 300  # passages
_LONG = 30  # terms, beyond which a message shares ever more words with anything


def words_settle(visible: Visibility, scored: list[Candidate]) -> bool:
    """True if the embedder need not be loaded. A page with all of a task's words says nothing of the notes on it."""
    request = visible.request
    only_notes = request.unasked and any(index.has_notes() for index in visible.indexes)
    return any(
        is_settled(candidate) and (candidate.file.note or not only_notes) and not candidate.signals["asks"]
        for candidate in scored
        if not request.unasked or len(candidate.own) > 1
        if not (request.loaded and request.loaded.has_turn(candidate.file, candidate.passage))
    )


def is_settled(candidate: Candidate) -> bool:
    return candidate.coverage >= SETTLED


def bears(candidate: Candidate, question: Question, statistics: Statistics) -> bool:
    """True if a passage or a commit is worth sending though nobody asked for it."""
    if question.period and candidate.signals.get("date") and question.asks_of_its_days:
        return candidate.file.kind != "commit" or question.period.first < date.today()
    if (
        (borrowed := question.borrowed)
        and question.is_asked
        and len(borrowed & candidate.own.keys()) >= SETTLED * len(borrowed)
    ):
        return True
    shared = statistics.rarity(candidate.own)
    alike, near, unlike = _similarities(candidate, question, statistics)
    if (similarity := candidate.similarity) is not None and not unlike <= similarity < alike:
        return similarity >= alike
    if len(question.weights) == 1:  # "is it done?" is all in any passage that has "done"
        return shared >= (ONE_RARE if similarity is not None else A_NAME)
    if is_settled(candidate) and (question.is_asked or len(candidate.own) > 3 or shared >= TWO_RARE):
        return True
    if question.is_asked and similarity is None and candidate.coverage >= A_PART and shared >= ONE_RARE:
        return True
    is_near = similarity is not None and similarity >= near
    if candidate.coverage >= MOST_OF_IT and (shared >= FEW or (is_near and question.is_asked)):
        return question.is_asked or len(candidate.own) > 2
    many = MANY_IN_DOCUMENTS if candidate.file.kind == "document" else MANY
    many -= FEW / 2 * is_near
    if len(candidate.own) > 1:  # in a small memory, two words are seldom shared by chance
        many *= min(math.log(statistics.counts.passages + 1, _LARGE), 1)
    return shared >= many * math.pow(max(statistics.asked / _LONG, 1), 0.25)


def _similarities(candidate: Candidate, question: Question, statistics: Statistics) -> tuple[float, float, float]:
    """Returns the three bars. The more documentation there is, the more alike its best passage is by chance."""
    is_offered = candidate.file.kind == "document" and not question.is_asked
    chance = _BY_CHANCE * math.log10(max(statistics.counts.passages / 100, 1)) * is_offered
    return ALIKE + chance, NEAR + chance, UNLIKE + chance
