"""The lane for notes: what one should know before doing what a message asks.

A task seldom shares a word with the note that it needs, so notes go mostly by meaning, over their text and cues.
Relevance is on one scale for every message, which is what lets a message get nothing.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from mdmem import text
from mdmem.recall.scoring import Candidate, Statistics
from mdmem.recall.visibility import Choice

WORDS = 0.17  # what one rare word adds at most, beside the similarity of meaning
QUIET = 0.29  # if no note is more relevant than this, none is sent
ONE_WORD = 0.17  # with no embeddings, a rare word is all the sign there can be, so a question gets its best note
SURE = 0.46  # from here on, notes may take the whole budget
# The share of the best note's relevance that another needs. One with no cues is harder to find, so it needs less.
WITH_CUES, WITHOUT_CUES = 0.55, 0.36
_ORDINARY_TERMS = 8  # a longer message shares some words with any note
_LINE_TOKENS = 7  # for a note's id and date


class Reminders(NamedTuple):
    candidates: list[Candidate]  # best first
    room: float = 0  # the share of the budget that they may take

    @property
    def are_sure(self) -> bool:
        return self.room > 0.5


def choose(scored: list[Candidate], statistics: Statistics, is_asked: bool) -> Reminders:
    """Returns the notes that bear on a message. It needs their signals as they are before ranking scales them."""
    notes = [_weighed(candidate, statistics) for candidate in scored if candidate.file.note]
    notes.sort(key=lambda note: (round(note.score, 9), note.file.date, note.file.path), reverse=True)
    if not notes or notes[0].score < (ONE_WORD if is_asked and notes[0].similarity is None else QUIET):
        return Reminders([])
    best = notes[0].score
    close = [note for note in notes if note.score >= best * (WITH_CUES if note.passage.cues else WITHOUT_CUES)]
    return Reminders(close, min((best - QUIET) / (SURE - QUIET), 1))


def within(lane: Reminders, choices: Iterable[Choice], budget: int) -> list[Choice]:
    """Returns the best notes that fit the lane's share of the budget. The less sure it is, the fewer."""
    room = lane.room * budget
    kept: list[Choice] = []
    for choice in choices:
        room -= 0 if choice.loaded else text.tokens(choice.text) + _LINE_TOKENS
        if kept and room < 0:
            break
        kept.append(choice)
    return kept


def _weighed(candidate: Candidate, statistics: Statistics) -> Candidate:
    words = (candidate.signals["words"] + 0.75 * candidate.signals["kin"]) / statistics.rarest_idf
    words /= math.sqrt(max(statistics.asked / _ORDINARY_TERMS, 1))
    note = Candidate(candidate.index, candidate.file, candidate.passage)
    note.own, note.near, note.similarity = candidate.own, candidate.near, candidate.similarity
    if candidate.similarity is None:  # words must then make the case alone
        note.signals = {"words": 2 * WORDS * words + 0.3 * candidate.coverage}
    else:
        note.signals = {"meaning": candidate.similarity, "words": WORDS * words}
    note.score = sum(note.signals.values())
    return note
