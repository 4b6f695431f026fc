"""The first step of a search: the blocks that may answer, taken only from files that may be shown."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from mdmem.index.records import Block, File, Passage, readable
from mdmem.index.source_index import Found, SourceIndex
from mdmem.recall.question import Question
from mdmem.recall.scoring import Candidate, Statistics
from mdmem.recall.visibility import Visibility
from mdmem.text import wikilinks
from mdmem.text.words import COMMON, common_terms

if TYPE_CHECKING:
    from mdmem.recall.meaning import Meaning

SHORTLIST = 48  # blocks from each source
_RAREST, _WITH_ALL = 3, 8  # terms, and the blocks that are added for having all of them
_MOST_REPLACED = 8

Shortlist = list[tuple[SourceIndex, File, Block]]


def by_words(visible: Visibility, question: Question, statistics: Statistics) -> Shortlist:
    """Returns the best blocks of each source by words and date. Notes have a list of their own, as they are few."""
    found: Shortlist = []
    for index in visible.indexes:
        kinds = (False, True) if index.source.store else (False,)
        lists = [rows for notes in kinds if statistics.terms for rows in index.matching(statistics.spellings, notes)]
        if len(rarest := [term.text for term in statistics.terms if term.passages][:_RAREST]) > 1:
            lists.append(islice(index.having_all(rarest), _WITH_ALL))  # short pages with one word would crowd it out
        if period := question.period:
            lists.append(index.dated(period.first.isoformat(), period.last.isoformat()))
        found += _searchable(visible, index, _admitted(visible, index, lists), statistics)
    return found


def by_meaning(visible: Visibility, statistics: Statistics, meaning: "Meaning", known: Shortlist) -> Shortlist:
    """Returns the nearest blocks of each source that are not `known` already."""
    places, found = {(index, file.path, block[0][:3]) for index, file, block in known}, []
    for index in visible.indexes:
        rows = _admitted(visible, index, [meaning.nearest(index, notes) for notes in (False, True)])
        new = (row for row in rows if (index, row[0].path, row[1][0][:3]) not in places)
        found += _searchable(visible, index, new, statistics)
    return found


def _searchable(
    visible: Visibility, index: SourceIndex, rows: Iterable[tuple[File, Block]], statistics: Statistics
) -> Shortlist:
    """Returns blocks as they are scored, without the terms of what is hidden."""
    spellings = set(statistics.spellings)
    found = [(index, file, visible.censored(index, file, block, spellings)) for file, block in rows]
    return with_common_words(found, statistics)


def with_common_words(found: Shortlist, statistics: Statistics) -> Shortlist:
    """Returns blocks with the terms of their commonest words added, where the question has those as names."""
    if not (spellings := {spelling for spelling in statistics.spellings if spelling.startswith(COMMON)}):
        return found

    def with_common(file: File, passage: Passage) -> Passage:
        asked = spellings.intersection(common_terms(readable(file, [passage])))
        return passage._replace(context=" ".join([passage.context, *asked]).strip())

    return [(index, file, [with_common(file, passage) for passage in block]) for index, file, block in found]


def _admitted(visible: Visibility, index: SourceIndex, lists: list[Found]) -> Iterable[tuple[File, Block]]:
    replaced: list[tuple[File, Block]] = []

    def live(rows: Found) -> Found:
        for row in rows:
            if visible.admits(index, row[0]):
                yield row
            elif row[0].note and len(replaced) < _MOST_REPLACED:
                replaced.append(row)

    found = [row for rows in lists for row in islice(live(rows), SHORTLIST)]
    found += (row for old in reversed(replaced) for row in _inherited(visible, index, *old))
    return {(file.path, block[0][:3]): (file, block) for file, block in found}.values()


def _inherited(visible: Visibility, index: SourceIndex, old: File, words: Block) -> Found:
    """Yields the note that replaced `old`, with its terms added: "We left Fly" answers to "We host on Fly"."""
    if heir := visible.heir(index, old):
        for file, block in index.blocks_of(heir.path):
            yield file, [passage._replace(context=f"{passage.context} {words[0].terms}".strip()) for passage in block]


def linked(visible: Visibility, target: str, origin: Candidate | None = None) -> Candidate | None:
    """Returns the first passage of the file that a link or a path names, looking in the source of `origin` first."""
    for index in sorted(visible.indexes, key=lambda index: not origin or index is not origin.index):
        rows = [row for row in index.named(wikilinks.name_of(target)) if visible.admits(index, row[0])]
        starts = {file.path: Candidate(index, file, block[0]) for file, block in reversed(rows)}
        if path := wikilinks.resolve(target, starts, origin.file.path if origin and origin.index is index else ""):
            return starts[path]
    return None
