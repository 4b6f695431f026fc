"""Tier 3: one whole file."""

from collections.abc import Callable
from dataclasses import replace

from mdmem.index.source_index import Shelf
from mdmem.recall import packing
from mdmem.recall.packing import Choice
from mdmem.recall.request import Hit
from mdmem.recall.scoring import Candidate
from mdmem.recall.visibility import Visibility
from mdmem.text import wikilinks


def named(shelves: list[Shelf], names: tuple[str, ...], visible: Visibility) -> Candidate | None:
    """The start of the first file that a message names, by its path or as a wikilink."""
    for name in names:
        ending = f"/{name.strip().removeprefix('./').removesuffix('.md')}".casefold()
        for shelf in shelves:
            for found, block in shelf.named(wikilinks.name_of(f"{ending}.md")):
                if f"/{found.path}".rpartition(".")[0].casefold().endswith(ending) and visible.admits(shelf, found):
                    start = Candidate(shelf, found, block[0])
                    start.score = 1.0
                    return start
    return None


def passages(shelf: Shelf, path: str) -> list[Candidate]:
    rows = shelf.named(wikilinks.name_of(path))
    return [Candidate(shelf, found, passage) for found, block in rows if found.path == path for passage in block]


def file(best: Candidate, visible: Visibility, marks: Callable[[Candidate], tuple[str, ...]]) -> list[Hit]:
    """One hit, or none. A conversation is put together from what may be shown of it."""
    fresh = [one for one in passages(best.shelf, best.file.path) if not visible.is_loaded(one)]
    hits = [packing.hit_of(Choice(one, words, marks(one)), 3, False) for one in fresh if (words := visible.text(one))]
    if not hits:
        return []
    words, lines = "\n".join(hit.text for hit in hits), (hits[0].lines[0], hits[-1].lines[1])
    if best.file.kind == "document" and (content := best.shelf.source.read(best.file.path).rstrip()):
        words, lines = content, (1, content.count("\n") + 1)
    all_marks = tuple(dict.fromkeys(mark for hit in hits for mark in hit.marks))
    return [replace(hits[0], text=words, lines=lines, score=round(best.score, 4), marks=all_marks)]
