"""Ranking the passages of the shortlist, by the weighted sum of their signals."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mdmem import text
from mdmem.recall.question import DATE_WEIGHT, Question
from mdmem.recall.request import Request
from mdmem.recall.scoring import Candidate, Statistics
from mdmem.text import compare, dates, wikilinks

# docs/gate.md says what each signal is. Those that state a fact about a passage weigh more when
# embeddings take part, to keep their share of the larger total.
WEIGHTS = {"words": 1.0, "kin": 0.75, "phrase": 0.1, "file": 0.35, "opening": 0.1, "meaning": 0.5}
FACTS = {"date": 0.8, "label": 0.35, "entity": 0.25, "note": 0.25, "time": 0.35, "asks": -0.12}
FACTS_WITH_MEANING = 1.35
SIGNPOST = 0.3  # an old question, or a line of a table of contents, matches perfectly and answers nothing
FOLLOWED = 3  # passages whose links are followed
LINK_SHARE = 0.6  # of the linking passage's score, which the start of the linked file gets at least
_MOST_LINKS = 3  # a passage with more is a list of links, and singles none out
_RRF_K = 60
_INNER_LINK = r"(?<!!)\[(?:[^][]|\[[^][]*\])*\]\((?![\w+.-]+:)[^()]*\)|\[\[#[^][]*\]\]"

# Given a link's target and the passage that has the link, returns the start of the file that it leads to.
Follow = Callable[[str, Candidate], Candidate | None]


class Ranking(NamedTuple):
    candidates: list[Candidate]  # best first
    statistics: Statistics
    in_window: list[Candidate]  # turns that the model still has, which must not set the scale for the rest
    semantic: bool


def rank(
    scored: list[Candidate],
    request: Request,
    question: Question,
    statistics: Statistics,
    fusion: str | None,
    follow: Follow,
) -> Ranking:
    """Weighs the signals and sorts. `fusion` is how embeddings join in, or None where they take no part."""
    candidates, in_window = [], []
    for match in filter(_matches, scored):
        if request.loaded and request.loaded.has_turn(match.file, match.passage):
            in_window.append(match)
        elif request.untrusted or not match.passage.untrusted:
            candidates.append(match)
    subject = question.subject
    if question.period and len(subject) > 1 and all(subject.isdisjoint(candidate.own) for candidate in candidates):
        # "The weather in Paris today" is not about all else that happened today.
        candidates = [candidate for candidate in candidates if candidate.signals.get("meaning")]
    _scale(candidates, fusion is not None, DATE_WEIGHT if question.period and not subject else 1)
    if fusion == "rrf":
        _by_reciprocal_rank(candidates)
    ranked = _best_first(candidates)
    if _lift_linked(ranked, follow):
        ranked = _best_first(ranked)
    return Ranking(newer_first(ranked), statistics, in_window, fusion is not None)


def _lift_linked(ranked: list[Candidate], follow: Follow) -> bool:
    """Lifts, or adds, the best passage of each file that a leader or its header links to. True if any was."""
    lifted = False
    for leader in ranked[:FOLLOWED]:
        targets = wikilinks.targets(leader.passage.text) if not leader.passage.untrusted else ()
        few = [
            target for links in (targets, leader.file.property_links) if len(links) <= _MOST_LINKS for target in links
        ]
        for start in filter(None, (follow(target, leader) for target in few)):
            same_file = (other for other in ranked if other.index is start.index and other.file.path == start.file.path)
            if not (known := next(same_file, None)):
                ranked.append(known := start)
            if (gain := LINK_SHARE * leader.score - known.score) > 0:
                known.signals["link"], known.score, lifted = gain, known.score + gain, True
    return lifted


def _matches(candidate: Candidate) -> bool:
    signals = candidate.signals
    return bool(signals["words"] or signals["kin"] or signals["date"] or signals.get("meaning"))


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    """Sorts by score. Ties go to the newer file, then by place, so the order never depends on how the index grew."""
    in_place = sorted(candidates, key=lambda candidate: (candidate.file.path, candidate.passage.first))
    return sorted(in_place, key=lambda candidate: (round(candidate.score, 9), candidate.file.date), reverse=True)


def _scale(candidates: list[Candidate], with_meaning: bool, worth_of_words: float) -> None:
    """Turns each signal into a share of the best one times its weight, and sums them as the candidate's score."""

    def best(*names: str) -> float:
        return max((candidate.signals.get(name, 0) for candidate in candidates for name in names), default=0) or 1.0

    words = best("words", "kin")
    tops = {"words": words, "kin": words, "phrase": words, "file": best("file"), "meaning": best("meaning")}
    weights = {name: worth_of_words * weight / tops.get(name, 1) for name, weight in WEIGHTS.items()}
    weights |= {name: weight * (FACTS_WITH_MEANING if with_meaning else 1) for name, weight in FACTS.items()}
    for candidate in candidates:
        signals = candidate.signals
        if with_meaning and "meaning" not in signals:  # not embedded yet, which must not count against it
            signals["meaning"] = signals["words"] / words * tops["meaning"]
        worth = SIGNPOST if _only_asks(candidate) or _only_points(candidate) else 1
        candidate.signals = {name: worth * weights[name] * value for name, value in signals.items() if value}
        candidate.score = sum(candidate.signals.values())


def _only_asks(candidate: Candidate) -> bool:
    spoken = candidate.file.is_conversation and candidate.signals["asks"]
    return bool(spoken) and all(sentence.endswith(("?", "？")) for sentence in text.sentences(candidate.passage.text))


def _only_points(candidate: Candidate) -> bool:
    words = candidate.passage.text
    return ("](" in words or "[[#" in words) and not re.search(r"[^\W\d_]", re.sub(_INNER_LINK, "", words))


def _by_reciprocal_rank(candidates: list[Candidate]) -> None:
    groups = {"words": ("words", "kin", "phrase", "file"), "meaning": ("meaning",), "facts": tuple(FACTS)}
    shares: dict[Candidate, dict[str, float]] = {candidate: {} for candidate in candidates}
    for group, names in groups.items():
        values = {candidate: sum(candidate.signals.get(name, 0) for name in names) for candidate in candidates}
        order = sorted(values, key=lambda candidate: (-values[candidate], -candidate.score))
        for place, candidate in enumerate(candidate for candidate in order if values[candidate] > 0):
            shares[candidate][group] = _RRF_K / (_RRF_K + place)
    for candidate, signals in shares.items():
        candidate.signals, candidate.score = signals, sum(signals.values())


def newer_first(ranked: list[Candidate]) -> list[Candidate]:
    """Swaps similar notes so that the newer has the better place, unless it has less of the question."""
    places = [at for at, candidate in enumerate(ranked[:30]) if candidate.file.note]
    for number, first in enumerate(places):
        for second in places[number + 1 :]:
            above, below = ranked[first], ranked[second]
            if below.coverage >= above.coverage * 0.99 and _said(below) > _said(above) and _are_similar(above, below):
                ranked[first], ranked[second] = below, above
                below.signals["newer"] = below.signals.get("newer", 0) + above.score - below.score
                below.score = above.score
    return ranked


def _said(candidate: Candidate) -> float:
    return dates.past_moment((candidate.file.note or {}).get("created"))


def _are_similar(first: Candidate, second: Candidate) -> bool:
    return compare.overlap(set(first.passage.terms.split()), set(second.passage.terms.split())) >= compare.SIMILAR
