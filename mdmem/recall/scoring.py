"""How rare each term of a question is, and the signals of each passage before they are scaled and weighed."""

import math
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from mdmem.index.records import Block, Counts, File, Passage
from mdmem.index.source_index import SourceIndex
from mdmem.recall.question import MOST_TERMS, Question

K1, B = 1.2, 0.75
RELATED = 0.25  # under this similarity, a passage that shares no word with the question is no match
# A passage is scored with its neighbours' words too: an answer seldom repeats the words of its question.
NEIGHBOURS = ((-2, 0.3), (-1, 0.6), (1, 0.3), (2, 0.15))
_SPREAD = 1 + sum(weight for _, weight in NEIGHBOURS)
_A_TIME = (
    r"\b(?:yesterday|today|tomorrow|tonight|ago|last|next|since|recently|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|weekends?|weeks?|months?|years?|(?:19|20)\d\d|\d\d?:\d\d|\d ?[ap]m)\b"
)
_SHORTEST = 0.7  # of the average length
_SHORTEST_KIN = 4
_MOST_KIN = 6
_MOST_COMPLETIONS = 40
_MANY = 500  # passages
_MOST_WITH_KIN = 12  # a long message has words enough without them


class Term(NamedTuple):
    text: str
    idf: float
    block_idf: float
    passages: int
    kin: tuple[str, ...]  # such as postgresql for postgres, or the right spelling of a typo
    kin_idf: float


class Statistics:
    def __init__(self, indexes: list[SourceIndex], question: Question) -> None:
        self._indexes = indexes
        self.counts = counts = Counts.total(index.counts() for index in indexes)
        self.passage_length = counts.terms / counts.passages if counts.passages else 1.0
        self.block_length = counts.terms / counts.blocks if counts.blocks else 1.0
        self._unfinished = question.unfinished
        with_kin = len(question.weights) <= _MOST_WITH_KIN
        found = [self._term(text, weight, with_kin) for text, weight in question.weights.items()]
        known = [term for term in found if term.passages or term.kin]
        self.terms = sorted(known, key=lambda term: -term.idf)[:MOST_TERMS]
        self.spellings = [spelling for term in self.terms for spelling in (term.text, *term.kin)]
        self.total_idf = sum(sorted(term.idf for term in found)[-MOST_TERMS:]) or 1.0
        self.rarest_idf = _idf(max(counts.passages, 1), 1)
        self.asked = len(found)
        # The share of the question that memory has no word for.
        self.unknown = 1 - sum(term.idf for term in known) / (sum(term.idf for term in found) or 1.0)

    @property
    def telling(self) -> list[str]:
        """The spellings without those of very common terms, which are most of a search's cost and decide nothing."""
        rare = [term for at, term in enumerate(self.terms) if at < 3 or term.passages < _MANY]
        return [spelling for term in rare for spelling in (term.text, *term.kin)]

    def rarity(self, terms: Container[str]) -> float:
        """Returns what these terms of the question are worth together, where a word that occurs once is worth 1."""
        return sum(term.idf for term in self.terms if term.text in terms) / self.rarest_idf

    def _frequency(self, text: str) -> tuple[int, int]:
        blocks, passages = map(sum, zip((0, 0), *(index.frequency(text) for index in self._indexes), strict=True))
        return blocks, max(passages, blocks)

    def _term(self, text: str, weight: float, with_kin: bool) -> Term:
        blocks, passages = self._frequency(text)
        kin = self._kin(text, known=bool(blocks)) if with_kin else {}
        kin = self._completions(text) | kin if text == self._unfinished else kin
        total = self.counts.passages
        idf, block_idf = weight * _idf(total, passages), weight * _idf(self.counts.windows, blocks)
        return Term(text, idf, block_idf, passages, tuple(kin), weight * _idf(total, passages + sum(kin.values())))

    def _completions(self, start: str) -> dict[str, int]:
        found = {term: count for index in self._indexes for term, count in index.vocabulary(start).items()}
        longer = sorted((term for term in found if term != start), key=lambda term: (-found[term], term))
        return {term: found[term] for term in longer[:_MOST_COMPLETIONS]}

    def _kin(self, text: str, known: bool) -> dict[str, int]:
        """Returns the terms that start with `text` or that it starts with, and its near misses if it is unknown."""
        if len(text) < _SHORTEST_KIN or not text.isalpha() or text[0] >= "\u0e00":
            return {}
        found: dict[str, int] = {}
        for index in self._indexes:
            for other, count in index.vocabulary(text[: _SHORTEST_KIN if known else 2]).items():
                if other != text and len(other) >= _SHORTEST_KIN and _are_kin(text, other, known):
                    found[other] = found.get(other, 0) + count
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0]))[:_MOST_KIN])


class Gist(NamedTuple):
    """Similarities of the turns around a passage. One turn may be like a message by chance, and a run seldom is."""

    alike: float  # to the message
    distinct: float  # to what sets the message apart from all of memory, so that a vague conversation gains nothing
    on_topic: float  # of the passage alone, to the turns that match best


class Candidate:
    __slots__ = ("file", "gist", "index", "near", "own", "passage", "score", "signals", "similarity")

    def __init__(self, index: SourceIndex, file: File, passage: Passage) -> None:
        self.index = index
        self.file = file
        self.passage = passage
        self.signals: dict[str, float] = {}
        self.score = 0.0
        # How much of the question, by each term's rarity, it has itself and it has with its neighbours.
        self.own: dict[str, float] = {}
        self.near = 0.0
        self.similarity: float | None = None  # of its embedding to the question's
        self.gist: Gist | None = None  # for a report, in a conversation that has been embedded

    @property
    def path(self) -> str:
        return self.index.source.absolute(self.file.path)

    @property
    def coverage(self) -> float:
        return (sum(self.own.values()) + self.near) / 2


def spread(values: list[float]) -> list[float]:
    """Returns each value plus its share of its neighbours' values."""
    found = values.copy()
    for at, value in enumerate(values):
        if value:
            for offset, weight in NEIGHBOURS:
                if 0 <= at - offset < len(values):
                    found[at - offset] += weight * value
    return found


def score_block(
    index: SourceIndex, file: File, block: Block, question: Question, statistics: Statistics
) -> list[Candidate]:
    candidates = [Candidate(index, file, passage) for passage in block]
    words, kin, whole = _bm25(candidates, statistics)
    phrases = _phrases(block, question, statistics)
    of_file = {
        "file": whole,
        "note": bool(file.note),
        "date": bool(question.period and question.period.contains(file.date, before=1, after=7)),
        "entity": any(map(question.names, file.names)),
    }
    for at, (candidate, passage) in enumerate(zip(candidates, block, strict=True)):
        candidate.signals = of_file | {
            "words": words[at],
            "kin": kin[at],
            "phrase": phrases[at],
            "label": question.names(passage.label),
            "time": question.asks_when and bool(re.search(_A_TIME, passage.text.lower())),
            "asks": passage.text.endswith(("?", "？")),
            "opening": 1 / (at + 1),
        }
    return candidates


def _bm25(candidates: list[Candidate], statistics: Statistics) -> tuple[list[float], list[float], float]:
    """Returns each passage's score, what the terms' kin add to each, and the block's score."""
    own = [candidate.passage.terms.split() for candidate in candidates]
    contexts = [f" {candidate.passage.context} " for candidate in candidates]
    has_context = any(context != "  " for context in contexts)
    present = set(" ".join(set(contexts)).split()).union(*own)
    average = statistics.passage_length * _SPREAD
    lengths = spread([float(len(terms)) for terms in own])
    if candidates[0].file.kind == "document":  # a stub of a page is no better an answer for being short
        lengths = [max(length, _SHORTEST * average) for length in lengths]
    norms = [K1 * (1 - B + B * length / average) for length in lengths]
    block_norm = K1 * (1 - B + B * sum(map(len, own)) / statistics.block_length)
    words, kin, whole = [0.0] * len(own), [0.0] * len(own), 0.0

    def matches(spellings: list[str], idf: float) -> Iterator[tuple[int, float, bool]]:
        counts = [float(sum(map(terms.count, spellings))) for terms in own]
        titled = [has_context and any(f" {spelling} " in context for spelling in spellings) for context in contexts]
        for at, count in enumerate(spread(counts)):
            if count := count + titled[at]:
                yield at, idf * count / (count + norms[at]), bool(counts[at] or titled[at])

    for term in statistics.terms:
        share, exact = term.idf / statistics.total_idf, {}
        if term.text in present:
            in_context = any(f" {term.text} " in context for context in contexts)
            total = sum(terms.count(term.text) for terms in own) + in_context
            whole += term.block_idf * total / (total + block_norm)
            for at, score, itself in matches([term.text], term.idf):
                exact[at] = score
                words[at] += score
                _cover(candidates[at], term.text, share, itself)
        if spellings := [spelling for spelling in term.kin if spelling in present]:
            for at, score, itself in matches(spellings, term.kin_idf):
                kin[at] += max(score - exact.get(at, 0), 0)
                if at not in exact:
                    _cover(candidates[at], term.text, share * 0.75, itself)
    return words, kin, whole


def _cover(candidate: Candidate, term: str, share: float, itself: bool) -> None:
    candidate.near += share
    if itself:
        candidate.own[term] = share


def _phrases(block: Block, question: Question, statistics: Statistics) -> list[float]:
    """Scores each passage for pairs of terms that stand side by side as they do in the question."""
    idf = {term.text: term.idf for term in statistics.terms}
    known = ((left, right) for left, right in question.pairs if left in idf and right in idf)
    pairs = [(f" {left} {right} ", min(idf[left], idf[right])) for left, right in known]
    texts = [f" {passage.terms} " for passage in block]
    return spread([sum([weight for pair, weight in pairs if pair in terms], 0.0) for terms in texts])


def _idf(total: int, having: int) -> float:
    return math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))


def _are_kin(text: str, other: str, known: bool) -> bool:
    if other.startswith(text) or (text.startswith(other) and 2 * len(other) >= len(text)):
        return True
    return not known and len(text) > _SHORTEST_KIN and _one_slip_apart(text, other)


def _one_slip_apart(typed: str, other: str) -> bool:
    """True if a letter is added, missing, changed or swapped. A typo keeps the ending that stemming cut off `other`."""
    same = next((at for at, pair in enumerate(zip(typed, other, strict=False)) if pair[0] != pair[1]), len(other))
    mine, theirs = typed[same:], other[same:]
    if mine[1:] in (theirs, theirs[1:]) or mine == theirs[1:]:
        return True
    return len(other) > _SHORTEST_KIN and (mine[1::-1] + mine[2:]).startswith(theirs)
