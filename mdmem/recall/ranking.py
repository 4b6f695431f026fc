"""Ranking: the index shortlists blocks, and their passages are scored on several signals."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from mdmem import text
from mdmem.index.records import Block, File
from mdmem.index.source_index import Found, Shelf
from mdmem.recall import links
from mdmem.recall.question import DATE_WEIGHT, Question
from mdmem.recall.scoring import Candidate, Statistics, score_block
from mdmem.recall.visibility import Visibility
from mdmem.text import compare, dates, wikilinks

if TYPE_CHECKING:
    from mdmem.recall.meaning import Meaning

# docs/gate.md says what each signal is. Those that state a fact about a passage weigh more when
# embeddings take part, to keep their share of the larger total.
WEIGHTS = {"words": 1.0, "kin": 0.75, "phrase": 0.1, "file": 0.35, "opening": 0.1, "meaning": 0.5}
FACTS = {"date": 0.8, "label": 0.35, "entity": 0.25, "note": 0.25, "time": 0.35, "asks": -0.12}
FACTS_WITH_MEANING = 1.35
OLD_QUESTION = 0.3  # asking a thing again matches the last time it was asked perfectly, and learns nothing
SHORTLIST = 48  # blocks from each source
SIMILAR = 0.5
_MOST_REPLACED = 8
_RRF_K = 60


class Ranking(NamedTuple):
    candidates: list[Candidate]  # best first
    unknown: float  # the share of the question that memory has no word for
    held: list[Candidate]  # turns that the model still has, which must not set the scale for the rest


def rank(
    shelves: list[Shelf], question: Question, visible: Visibility, meaning: "Meaning | None", fusion: str
) -> Ranking:
    statistics = Statistics(shelves, question)
    if meaning:
        meaning.ask(question, statistics)
    candidates: list[Candidate] = []
    held: list[Candidate] = []
    admits, spellings = visible.admits, set(statistics.spellings)
    for shelf in shelves:
        for file, block in _shortlist(shelf, question, statistics, visible, meaning):
            scored = score_block(shelf, file, visible.censored(file, block, spellings), question, statistics)
            if meaning:
                meaning.score(block, scored)
            for candidate in filter(_matches, scored):
                if visible.is_held(candidate):
                    held.append(candidate)
                elif visible.trusts(candidate):
                    candidates.append(candidate)
    if (
        question.period
        and len(subject := question.subject) > 1
        and all(subject.isdisjoint(one.own) for one in candidates)
    ):
        # "The weather in Paris today" is not about all else that happened today.
        candidates = [one for one in candidates if one.signals.get("meaning")]
    _scale(candidates, bool(meaning), DATE_WEIGHT if question.period and not question.subject else 1)
    if meaning and fusion == "rrf":
        _by_reciprocal_rank(candidates)
    ranked = _best_first(candidates)
    if links.follow(shelves, ranked, admits):
        ranked = _best_first(ranked)
    return Ranking(newer_first(ranked), statistics.unknown, held)


def _matches(candidate: Candidate) -> bool:
    signals = candidate.signals
    return bool(signals["words"] or signals["kin"] or signals["date"] or signals.get("meaning"))


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    """Ties go to the newer file, then by place, so that the order never depends on how the index grew."""
    in_place = sorted(candidates, key=lambda one: (one.file.path, one.passage.first))
    return sorted(in_place, key=lambda one: (round(one.score, 9), one.file.date), reverse=True)


def _shortlist(
    shelf: Shelf, question: Question, statistics: Statistics, visible: Visibility, meaning: "Meaning | None"
) -> Iterable[tuple[File, Block]]:
    lists: list[Found] = shelf.matching(statistics.spellings) if statistics.terms else []
    if period := question.period:
        lists.append(shelf.dated(period.first.isoformat(), period.last.isoformat()))
    if meaning:
        lists.append(meaning.nearest(shelf))
    replaced: list[tuple[File, Block]] = []

    def admitted(rows: Found) -> Found:
        for row in rows:
            if visible.admits(shelf, row[0]):
                yield row
            elif row[0].note and len(replaced) < _MOST_REPLACED:
                replaced.append(row)

    found = [row for rows in lists for row in islice(admitted(rows), SHORTLIST)]
    found += (row for old in reversed(replaced) for row in _inherited(shelf, visible, *old))
    return {(file.path, block[0][:3]): (file, block) for file, block in found}.values()


def _inherited(shelf: Shelf, visible: Visibility, old: File, words: Block) -> Found:
    """A note answers to the words of the one that it replaced: "We left Fly" to those of "We host on Fly"."""
    heir = visible.heir(shelf, old)
    for file, block in shelf.named(wikilinks.name_of(heir.path)) if heir else ():
        if heir and file.path == heir.path:
            yield file, [one._replace(context=f"{one.context} {words[0].terms}".strip()) for one in block]


def _scale(candidates: list[Candidate], with_meaning: bool, worth_of_words: float) -> None:
    """Each signal becomes a share of the best, times its weight."""

    def best(*names: str) -> float:
        return max((one.signals.get(name, 0) for one in candidates for name in names), default=0) or 1.0

    words = best("words", "kin")
    tops = {"words": words, "kin": words, "phrase": words, "file": best("file"), "meaning": best("meaning")}
    weights = {name: worth_of_words * weight / tops.get(name, 1) for name, weight in WEIGHTS.items()}
    weights |= {name: weight * (FACTS_WITH_MEANING if with_meaning else 1) for name, weight in FACTS.items()}
    for candidate in candidates:
        signals = candidate.signals
        if with_meaning and "meaning" not in signals:  # not embedded yet, which must not count against it
            signals["meaning"] = signals["words"] / words * tops["meaning"]
        worth = OLD_QUESTION if _only_asks(candidate) else 1
        candidate.signals = {name: worth * weights[name] * value for name, value in signals.items() if value}
        candidate.score = sum(candidate.signals.values())


def _only_asks(candidate: Candidate) -> bool:
    spoken = candidate.file.kind in ("transcript", "summary") and candidate.signals["asks"]
    return bool(spoken) and all(one.endswith(("?", "？")) for one in text.sentences(candidate.passage.text))


def _by_reciprocal_rank(candidates: list[Candidate]) -> None:
    groups = {"words": ("words", "kin", "phrase", "file"), "meaning": ("meaning",), "facts": tuple(FACTS)}
    shares: dict[Candidate, dict[str, float]] = {candidate: {} for candidate in candidates}
    for group, names in groups.items():
        values = {one: sum(one.signals.get(name, 0) for name in names) for one in candidates}
        order = sorted((one for one in candidates if values[one] > 0), key=lambda one: (-values[one], -one.score))
        for place, candidate in enumerate(order):
            shares[candidate][group] = _RRF_K / (_RRF_K + place)
    for candidate, signals in shares.items():
        candidate.signals, candidate.score = signals, sum(signals.values())


def newer_first(ranked: list[Candidate]) -> list[Candidate]:
    """Of two similar live notes the newer takes the better place, unless it has less of the question."""
    places = [at for at, candidate in enumerate(ranked[:30]) if candidate.file.note]
    for number, first in enumerate(places):
        for second in places[number + 1 :]:
            one, other = ranked[first], ranked[second]
            if other.coverage >= one.coverage * 0.99 and _said(other) > _said(one) and _are_similar(one, other):
                ranked[first], ranked[second] = other, one
                other.signals["newer"] = other.signals.get("newer", 0) + one.score - other.score
                other.score = one.score
    return ranked


def _said(candidate: Candidate) -> float:
    return dates.moment_of((candidate.file.note or {}).get("created"))


def _are_similar(one: Candidate, other: Candidate) -> bool:
    return compare.overlap(set(one.passage.terms.split()), set(other.passage.terms.split())) >= SIMILAR
