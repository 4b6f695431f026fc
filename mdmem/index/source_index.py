"""Searches one source. Files that SQLite could not store are searched in memory."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import chain
from typing import TypeVar

from mdmem.formats import documents
from mdmem.index import database, history, refresh
from mdmem.index.database import Damaged, Database, Unavailable
from mdmem.index.records import Block, Counts, File, readable, windows
from mdmem.index.sources import Source
from mdmem.store.workspace import Workspace
from mdmem.text import wikilinks
from mdmem.text.words import common_terms

T = TypeVar("T")
Found = Iterator[tuple[File, Block]]


class SourceIndex:
    def __init__(self, workspace: Workspace, source: Source, use_stored: bool, watched: bool, patience: float) -> None:
        self.source = source
        self._stored: Database | None = None
        self._stale: set[str] = set()
        self._unstored: list[tuple[File, list[Block]]] = []
        self.reworded: dict[str, tuple[File, list[Block]]] = {}  # notes that are read as they once were
        try:
            self._freshen(workspace, use_stored, watched, patience)
        except BaseException:
            self.close()
            raise

    def _freshen(self, workspace: Workspace, use_stored: bool, watched: bool, patience: float) -> None:
        source = self.source
        try:
            with database.translated():
                self._stored = Database(source.cache) if use_stored else None
        except Unavailable as error:
            self._warn_unwritable(workspace, error)
        if source.scope == "history":
            return self._read_history(workspace, patience)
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

    def _read_history(self, workspace: Workspace, seconds: float) -> None:
        """Brings a history up to date. While another mdmem does, the commits that are there already are searched."""
        try:
            with database.translated():
                if self._stored:
                    history.update(workspace, self.source.root, self._stored, seconds)
        except Unavailable as error:
            self._warn_unwritable(workspace, error)

    def _warn_unwritable(self, workspace: Workspace, error: Unavailable) -> None:
        if "locked" not in str(error):  # another mdmem is updating it, and the answer is the same
            workspace.warn(f"The index in {self.source.cache} cannot be written ({error}), so files are read directly.")

    def reword(self, wordings: dict[str, str]) -> None:
        """Has these notes searched and shown in other words than their files have. Call it before any search."""
        for path, words in wordings.items():
            self.reworded[path] = refresh.parse(
                self.source, path, documents.with_body(self.source.read(path), words).encode()
            )
        self._unstored = [
            *(entry for entry in self._unstored if entry[0].path not in wordings),
            *self.reworded.values(),
        ]

    def close(self) -> None:
        if self._stored:
            self._stored.close()

    @cached_property
    def _unstored_blocks(self) -> list[tuple[File, Block]]:
        return [(file, block) for file, blocks in self._unstored for block in blocks]

    @cached_property
    def _unstored_windows(self) -> list[tuple[set[str], Block]]:
        rows = self._unstored_blocks
        return [(set(_all_terms(file, window)), window) for file, block in rows for window in windows(block)]

    def _is_current(self, stored: File) -> bool:
        return stored.path not in self._stale and stored.path not in self.reworded

    def _current(self, found: Callable[[Database], Found]) -> Found:
        return (row for row in found(self._stored) if self._is_current(row[0])) if self._stored else iter(())

    def _both(self, found: Callable[[Database], Found], test: Callable[[File], bool]) -> Found:
        return chain((row for row in self._unstored_blocks if test(row[0])), self._current(found))

    def _files(self, found: Callable[[Database], list[File]], test: Callable[[File], bool]) -> list[File]:
        kept = list(filter(self._is_current, found(self._stored))) if self._stored else []
        return kept + [file for file, _ in self._unstored if test(file)]

    def counts(self) -> Counts:
        kept = self._stored.counts() if self._stored else Counts()
        return Counts.total([kept, *(Counts.of(block) for _, block in self._unstored_blocks)])

    def frequency(self, term: str) -> tuple[int, int]:
        blocks, passages = self._stored.frequency(term) if self._stored else (0, 0)
        for terms, window in self._unstored_windows:
            if term in terms:
                blocks += 1
                passages += sum(term in passage.terms.split() for passage in window)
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

    @property
    def database(self) -> Database | None:
        """The stored index, if it has every file as it is now."""
        return None if self._stale else self._stored

    def file_count(self) -> int:
        return self._stored.file_count() if self._stored and not self._stale else len(self.files())

    def digests(self) -> dict[int, bool]:
        return self._stored.digests() if self._stored else {}

    def has_notes(self) -> bool:
        return bool(self._stored and self._stored.has_notes()) or any(file.note for file, _ in self._unstored)

    def with_digests(self, digests: list[int]) -> Found:
        return self._current(lambda stored: stored.with_digests(digests))

    def matching(self, terms: list[str], notes: bool = False) -> list[Found]:
        """Returns lists of the matching notes, or other blocks, each best first. Lists cannot be compared."""
        lists = [self._current(lambda stored: stored.matching(terms, notes))]
        if rows := [row for row in self._unstored_blocks if bool(row[0].note) == notes]:
            from mdmem.index.bm25 import best_first

            lists.append(rows[at] for at in best_first([_all_terms(*row) for row in rows], terms))
        return lists

    def having_all(self, terms: list[str]) -> Found:
        return self._current(lambda stored: stored.matching(terms, False, every=True))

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


def _all_terms(file: File, block: Block) -> list[str]:
    terms = " ".join(f"{passage.terms} {passage.context}" for passage in block).split()
    return terms + common_terms(readable(file, block))


@contextmanager
def _opened(
    workspace: Workspace, sources: list[Source], use_stored: bool, watched: bool = False, patience: float = 0
) -> Iterator[list[SourceIndex]]:
    with database.translated(), ExitStack() as stack:
        indexes = []
        for source in sources:
            indexes.append(SourceIndex(workspace, source, use_stored, watched, patience))
            stack.callback(indexes[-1].close)
            for file in indexes[-1].remarkable:
                if file.problem:
                    workspace.warn(f"{source.absolute(file.path)}: {file.problem}.")
        yield indexes


def consult(
    workspace: Workspace,
    sources: list[Source],
    ask: Callable[[list[SourceIndex]], T],
    watched: bool = False,
    patience: float = history.QUERY_SECONDS,
) -> T:
    """Runs `ask` on fresh indexes. Damage can show at any moment, so `ask` may be run again on rebuilt ones.

    `patience` is how many seconds may go into reading a git history.
    """
    workspace.ready()
    for _ in range(2):
        try:
            with _opened(workspace, sources, use_stored=True, watched=watched, patience=patience) as indexes:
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
