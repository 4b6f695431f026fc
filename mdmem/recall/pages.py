"""Every file that may be read now, across stores and mounts, and where each wikilink leads."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mdmem.errors import UsageError
from mdmem.formats import notes
from mdmem.index import source_index, sources
from mdmem.index.records import File
from mdmem.index.source_index import SourceIndex
from mdmem.index.sources import Source
from mdmem.recall import frame
from mdmem.recall.request import Request
from mdmem.recall.visibility import Visibility
from mdmem.store.workspace import Workspace
from mdmem.text import one_line, wikilinks
from mdmem.text.wikilinks import folded


class Page(NamedTuple):
    source: Source
    file: File
    live: bool  # false for a note that is dead, held or overridden
    overridden: bool = False

    @property
    def citation(self) -> str:
        return self.source.prefix + self.file.path

    @property
    def path(self) -> str:
        return self.source.absolute(self.file.path)

    @property
    def name(self) -> str:
        """The file's name without folder or suffix, which is what a wikilink to it says."""
        return self.file.path.rpartition("/")[2].rpartition(".")[0]

    @property
    def id(self) -> str | None:
        return str(self.file.note["id"]) if self.file.note else None

    @property
    def label(self) -> str:
        return one_line((self.file.note or {}).get("text") or self.name, 100)

    @property
    def entities(self) -> tuple[str, ...]:
        return tuple(filter(None, (name.strip("[] ") for name in (self.file.note or {}).get("entities", ()))))

    @property
    def state(self) -> str:
        if self.live or self.overridden:
            return "live" if self.live else "overridden"
        return "held" if self.file.path.startswith("inbox/") else "dead"

    @property
    def was_believed(self) -> bool:
        """False for a note that is held, or that went from the inbox to the archive."""
        return self.live or (self.state != "held" and "proposed" not in (self.file.note or {}))


class Pages:
    def __init__(self, workspace: Workspace) -> None:
        self.all = source_index.consult(workspace, sources.of(workspace), lambda indexes: list(_pages(indexes)))

    @cached_property
    def _by_name(self) -> dict[str, list[Page]]:
        found: dict[str, list[Page]] = {}
        for page in self.all:
            for name in filter(None, {wikilinks.name_of(page.file.path), page.id, (page.id or "")[:10]}):
                found.setdefault(name, []).append(page)
        return found

    @cached_property
    def _by_id(self) -> list[tuple[str, int]]:
        return sorted((page.id, at) for at, page in enumerate(self.all) if page.id)

    def with_id(self, start: str) -> list[Page]:
        first, end = (bisect_left(self._by_id, (id, 0)) for id in (start, f"{start}\uffff"))
        return [self.all[at] for _, at in self._by_id[first:end]] if start != "mem_" else []

    def find(self, spelling: str, start: Path) -> Page | None:
        """Returns the page named by a citation, a path from `start`, a wikilink or a unique start of a note's id."""
        wanted = frame.what_is_cited(spelling)
        path = os.path.realpath(os.path.join(start, os.path.expanduser(wanted.replace("\0", ""))))
        name = "".join(wikilinks.targets(f"[[{wanted.strip('[]')}]]")).removeprefix("./")
        named, stem = self._by_name.get(wikilinks.name_of(name), ()), folded(name).removesuffix(".md")
        found = (
            [page for page in self.all if wanted in (page.citation, page.id)]
            or [page for page in self.all if page.path == path]
            or [page for page in named if wikilinks.resolve(name, [page.file.path])]
            or [page for page in self.all if folded(page.citation.rpartition(".")[0]) == stem]
            or self.with_id(notes.full_id(wanted))
        )
        spellings = sorted({page.id or page.citation for page in found if page.file.kind != "transcript"})
        if len(spellings) > 1:
            raise UsageError(f"{spelling} could be {' or '.join(spellings[:4])}. Give one of those.")
        return min(found, key=lambda page: (not page.live, page.file.kind == "transcript"), default=None)

    def target(self, link: str, origin: Page | None = None) -> Page | None:
        """Returns the page that a link leads to, by path or id: a live one first, then one in the same source."""
        groups: dict[tuple[bool, bool, str], dict[str, Page]] = {}
        for page in self._by_name.get(wikilinks.name_of(link), ()):
            is_elsewhere = not origin or page.source is not origin.source
            groups.setdefault((not page.live, is_elsewhere, page.source.prefix), {})[page.file.path] = page
        for (_, is_elsewhere, _), pages in sorted(groups.items(), key=lambda group: group[0][:2]):
            path = wikilinks.resolve(link, pages, origin.file.path if origin and not is_elsewhere else "")
            by_id = (path for path, page in pages.items() if (page.id or "").startswith(folded(link)))
            if path := path or next(by_id, None):
                return pages[path]
        return None

    def link_to(self, page: Page) -> str:
        """Returns what a link to `page` must say: its name, or its path where another page has that name."""
        is_unique = len(self._by_name[wikilinks.name_of(page.file.path)]) == 1
        return page.name if is_unique else page.file.path.rpartition(".")[0]

    def links_of(self, page: Page) -> list[Page]:
        """Returns the pages that `page` links to. A conversation gives none: its links may lie in hidden text."""
        targets = (self.target(link, page) for link in page.file.links if page.file.kind != "transcript")
        return [target for target in targets if target and target is not page]

    def linking_to(self, path: str) -> list[Page]:
        return [page for page in self.all if page.live and any(target.path == path for target in self.links_of(page))]


def _pages(indexes: list[SourceIndex]) -> Iterator[Page]:
    visible = Visibility(indexes, Request("", 1))
    for index in indexes:
        liveness = visible.liveness[index]
        for file in index.files():
            live = visible.admits(index, file)
            yield Page(index.source, file, live, not live and liveness.state(file.path, file.note or {}) == "live")
