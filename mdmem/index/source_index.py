"""Searches one source. Files that SQLite could not store are searched in memory."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import chain
from typing import TypeVar

from mdmem.index import database, refresh
from mdmem.index.database import Damaged, Database, Unavailable
from mdmem.index.records import Block, Counts, File
from mdmem.index.sources import Source
from mdmem.store.workspace import Workspace
from mdmem.text import wikilinks

T = TypeVar("T")
Found = Iterator[tuple[File, Block]]


class SourceIndex:
    def __init__(self, workspace: Workspace, source: Source, use_stored: bool = True, watched: bool = False) -> None:
        self.source = source
        self._stored: Database | None = None
        self._stale: set[str] = set()
        self._unstored: list[tuple[File, list[Block]]] = []
        try:
            self._freshen(workspace, use_stored, watched)
        except BaseException:
            self.close()
            raise

    def _freshen(self, workspace: Workspace, use_stored: bool, watched: bool) -> None:
        source = self.source
        try:
            with database.translated():
                self._stored = Database(source.cache) if use_stored else None
        except Unavailable as error:
            self._warn_unwritable(workspace, error)
        if watched and self._stored and self._stored.listing("") is not None:  # else it has been deleted since
            return None
        folders = refresh.changed_folders(workspace, source, self._stored)
        if self._stored and folders:
            try:
                with database.translated():
                    return refresh.update(workspace, source, self._stored, folders)
            except Unavailable as error:
                self._warn_unwritable(workspace, error)
        for folder in folders:
            fresh, gone = refresh.changed_files(source, self._stored, folder)
            self._stale.update(fresh, gone)
            self._unstored += refresh.read_files(source, fresh)
        return None

    def _warn_unwritable(self, workspace: Workspace, error: Unavailable) -> None:
        if "locked" not in str(error):  # another mdmem is updating it, and the answer is the same
            workspace.warn(f"The index in {self.source.cache} cannot be written ({error}), so files are read directly.")

    def close(self) -> None:
        if self._stored:
            self._stored.close()

    @cached_property
    def _unstored_blocks(self) -> list[tuple[File, Block]]:
        return [(file, block) for file, blocks in self._unstored for block in blocks]

    def _current(self, found: Callable[[Database], Found]) -> Found:
        return (row for row in found(self._stored) if row[0].path not in self._stale) if self._stored else iter(())

    def _both(self, found: Callable[[Database], Found], test: Callable[[File], bool]) -> Found:
        return chain((row for row in self._unstored_blocks if test(row[0])), self._current(found))

    def _files(self, found: Callable[[Database], list[File]], test: Callable[[File], bool]) -> list[File]:
        kept = [file for file in found(self._stored) if file.path not in self._stale] if self._stored else []
        return kept + [file for file, _ in self._unstored if test(file)]

    def counts(self) -> Counts:
        kept = self._stored.counts() if self._stored else Counts()
        return Counts.total([kept, *(Counts.of(block) for _, block in self._unstored_blocks)])

    def frequency(self, term: str) -> tuple[int, int]:
        blocks, passages = self._stored.frequency(term) if self._stored else (0, 0)
        for _, block in self._unstored_blocks:
            having = sum(term in passage.terms and term in passage.terms.split() for passage in block)
            blocks += bool(having) or any(term in passage.context.split() for passage in block)
            passages += having
        return blocks, passages

    def vocabulary(self, start: str) -> dict[str, int]:
        found = self._stored.vocabulary(start) if self._stored else {}
        for _, block in self._unstored_blocks:
            for terms in [*(passage.terms for passage in block), *{passage.context for passage in block}]:
                for term in set(terms.split()) if start in terms else ():
                    if term.startswith(start):
                        found[term] = found.get(term, 0) + 1
        return found

    @property
    def is_stored(self) -> bool:
        return bool(self._stored) and not self._stale

    def file_count(self) -> int:
        return self._stored.file_count() if self._stored and not self._stale else len(self.files())

    def digests(self) -> set[int]:
        return self._stored.digests() if self._stored else set()

    def with_digests(self, digests: list[int]) -> Found:
        return self._current(lambda stored: stored.with_digests(digests))

    def matching(self, terms: list[str]) -> list[Found]:
        """Returns lists of matching blocks, each best first. Only `ranking` can compare one list with another."""
        lists = [self._current(lambda stored: stored.matching(terms))]
        if self._unstored_blocks:
            from mdmem.index.bm25 import best_first

            blocks = (block for _, block in self._unstored_blocks)
            words = [" ".join(f"{passage.terms} {passage.context}" for passage in block).split() for block in blocks]
            lists.append(self._unstored_blocks[at] for at in best_first(words, terms))
        return lists

    def dated(self, first: str, last: str) -> Found:
        return self._both(lambda stored: stored.dated(first, last), lambda file: first <= file.date <= last)

    def named(self, name: str) -> Found:
        return self._both(lambda stored: stored.named(name), lambda file: wikilinks.name_of(file.path) == name)

    def blocks_of(self, path: str) -> Found:
        return (row for row in self.named(wikilinks.name_of(path)) if row[0].path == path)

    def everything(self) -> Found:
        return self._both(Database.everything, lambda _: True)

    def files(self) -> list[File]:
        return self._files(Database.files, lambda _: True)

    def at(self, path: str) -> list[File]:
        return self._files(lambda stored: stored.at(path), lambda file: file.path == path)

    @cached_property
    def remarkable(self) -> list[File]:
        return self._files(Database.remarkable, database.is_remarkable)

    def notes(self, start_of_id: str) -> list[File]:
        def has_id(file: File) -> bool:
            return bool(file.note and file.note["id"].startswith(start_of_id))

        return self._files(lambda stored: stored.notes(start_of_id), has_id)


@contextmanager
def _opened(
    workspace: Workspace, sources: list[Source], use_stored: bool, watched: bool = False
) -> Iterator[list[SourceIndex]]:
    with database.translated(), ExitStack() as stack:
        indexes = []
        for source in sources:
            indexes.append(SourceIndex(workspace, source, use_stored, watched))
            stack.callback(indexes[-1].close)
            for file in indexes[-1].remarkable:
                if file.problem:
                    workspace.warn(f"{source.absolute(file.path)}: {file.problem}.")
        yield indexes


def consult(
    workspace: Workspace, sources: list[Source], ask: Callable[[list[SourceIndex]], T], watched: bool = False
) -> T:
    """Runs `ask` on fresh indexes. Damage can show at any moment, so `ask` may be run again on rebuilt ones."""
    workspace.ready()
    for _ in range(2):
        try:
            with _opened(workspace, sources, use_stored=True, watched=watched) as indexes:
                return ask(indexes)
        except Damaged as error:
            workspace.warn(f"Rebuilding the search index: {error}.")
            discard(sources)
        except Unavailable as error:
            workspace.warn(f"The search index cannot be read ({error}), so files are read directly.")
            break
    with _opened(workspace, sources, use_stored=False) as indexes:
        return ask(indexes)


def is_intact(source: Source) -> bool:
    try:
        with database.translated(), closing(Database(source.cache)) as stored:
            stored.check()
    except (Damaged, Unavailable) as error:
        return isinstance(error, Unavailable)
    return True


def discard(sources: list[Source]) -> None:
    for source in sources:
        with suppress(OSError):  # then the next attempt fails too, and the files are read directly
            database.remove(source.cache)
