"""Where a later conversation takes up what an old one settled. It speaks of the rule, not of the first complaint."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from mdmem.index.records import Block, File, Passage
from mdmem.index.source_index import SourceIndex
from mdmem.recall import question
from mdmem.recall.scoring import Candidate, Statistics
from mdmem.recall.visibility import Visibility

ENOUGH = 0.07  # the likeness of two runs of turns that puts them on the same matter
LITTLE, STANDS_OUT = 0.05, 1.4  # less will do, at this multiple of what any other conversation has
_A_RUN = 6  # passages
_ENOUGH_PLACES = 30
_LATER_BLOCKS = 8
_MOST_READ = 2400  # characters of an outcome that later conversations are searched for

Weights = dict[str, float]


def after(visible: Visibility, match: Candidate, outcome: list[Passage]) -> Candidate | None:
    """Returns the passage of a later conversation that takes up the matter of `match`, which ended in `outcome`."""
    index, outcome = match.index, list(dict.fromkeys([match.passage, *outcome]))
    rarity = _rarity_in(index)
    settled = [weights for _, weights in _runs(sorted(outcome, key=lambda passage: passage.first))]
    best: dict[str, tuple[float, Candidate]] = {}
    for file, block in _later_blocks(visible, match, outcome):
        for run, weights in _runs([passage for passage in block if not passage.untrusted]):
            shared = max((_shared(weights, other, rarity) for other in settled), key=_total)
            if len(shared) > 1 and _total(shared) > best.get(file.path, (0,))[0]:
                passage = max(run, key=lambda passage: sum(shared.get(term, 0) for term in set(passage.terms.split())))
                best[file.path] = _total(shared), Candidate(index, file, passage)
    first, second, *_ = [*sorted((likeness for likeness, _ in best.values()), reverse=True), 0, 0]
    if first < ENOUGH and first < max(LITTLE, STANDS_OUT * second):
        return None
    return next(found for likeness, found in best.values() if likeness == first)


def _runs(passages: list[Passage]) -> Iterator[tuple[list[Passage], Weights]]:
    """Yields overlapping runs of passages, each with its terms as a unit vector. A wordy run thus gains nothing."""
    for start in range(0, max(len(passages) - _A_RUN // 2, 1), _A_RUN // 2) if passages else ():
        run = passages[start : start + _A_RUN]
        counts = Counter(term for passage in run for term in set(passage.terms.split()))
        weights = {term: 1 + math.log(count) for term, count in counts.items()}
        length = math.hypot(*weights.values())
        yield run, {term: weight / length for term, weight in weights.items()}


def _shared(first: Weights, second: Weights, rarity: Callable[[str], float]) -> Weights:
    return {term: first[term] * second[term] * rarity(term) ** 2 for term in first.keys() & second.keys()}


def _total(shared: Weights) -> float:
    return math.fsum(shared.values())


def _rarity_in(index: SourceIndex) -> Callable[[str], float]:
    """Returns how rare a term is, as 1 for one that only two places have. In a small memory any word may be so."""
    places = max(index.counts().windows, 2) + 1
    most = math.log(places / 2)
    worth = min(max(most / math.log(_ENOUGH_PLACES / 2), 0.5), 1)
    return cache(lambda term: worth * math.log(places / max(index.frequency(term)[0], 2)) / most)


def _later_blocks(visible: Visibility, match: Candidate, outcome: list[Passage]) -> list[tuple[File, Block]]:
    """Returns the blocks of later conversations that have most of the outcome's words."""
    index, loaded = match.index, visible.request.loaded
    about = question.about(" ".join(passage.text for passage in outcome)[:_MOST_READ])
    own = visible.whole_file(index, match.file.path)
    here = Counter(term for choice in own for term in set(choice.candidate.passage.terms.split()))
    elsewhere = {term: 1.0 for term in about.weights if index.frequency(term)[1] > here[term]}
    statistics = Statistics([index], about._replace(weights=elsewhere))
    lists = index.matching(statistics.telling) if statistics.terms else ()
    later = (
        (file, block)
        for rows in lists
        for file, block in islice(rows, 48)
        if file.kind == "transcript"
        and (file.date, file.session) > (match.file.date, match.file.session)
        and not (loaded and file.session == loaded.session)
        and visible.admits(index, file)
    )
    terms = {term for passage in outcome for term in passage.terms.split()}
    return [(file, visible.censored(index, file, block, terms)) for file, block in islice(later, _LATER_BLOCKS)]
