"""A source's stored index: SQLite, with FTS5 to shortlist blocks. It is disposable.

FTS5 is given our own terms, each once per passage. So its count of a term's instances is the number
of passages that have the term, which is what ranking needs.
"""

import marshal
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from mdmem.index.records import (
    BLOCK_PASSAGES,
    WINDOW,
    Block,
    Counts,
    File,
    Passage,
    Repeat,
    block_digest,
    is_corrected,
    readable,
    windows,
)
from mdmem.text.wikilinks import name_of
from mdmem.text.words import common_terms

# Raise this with any change to the tables, to `passages` or to `text`.
VERSION = 10
FILE = "index.sqlite"
BUSY_SECONDS = 0.25
T = TypeVar("T")

_TABLES = """
CREATE TABLE folders (path BLOB PRIMARY KEY, listing BLOB);
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, name TEXT, date TEXT, checksum INTEGER, note TEXT,
    remarkable INTEGER, conversation INTEGER, record BLOB
);
CREATE INDEX files_by_name ON files (name);
CREATE INDEX files_by_date ON files (date) WHERE date != '';
CREATE INDEX files_by_note ON files (note) WHERE note IS NOT NULL;
CREATE INDEX remarkable_files ON files (remarkable) WHERE remarkable > 0;
CREATE INDEX conversations ON files (id) WHERE conversation > 0;
CREATE TABLE blocks (id INTEGER PRIMARY KEY, file INTEGER, digest INTEGER, note INTEGER, passages BLOB);
CREATE INDEX blocks_by_digest ON blocks (digest, note);
CREATE INDEX blocks_by_file ON blocks (file);
CREATE TABLE counts (blocks INTEGER, passages INTEGER, terms INTEGER, characters INTEGER, windows INTEGER);
INSERT INTO counts VALUES (0, 0, 0, 0, 0);
CREATE TABLE repeats (
    file INTEGER, turn INTEGER, sentence INTEGER, fact INTEGER, PRIMARY KEY (file, turn, sentence, fact)
) WITHOUT ROWID;
CREATE TABLE sought (fact INTEGER PRIMARY KEY, through INTEGER);
CREATE VIRTUAL TABLE search USING fts5(own, context, content='', tokenize="ascii tokenchars '+#'");
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(search, col)
"""
_STRIDE = BLOCK_PASSAGES // WINDOW  # a window's row is numbered after its block, and a note's is negative
_BLOCKS = "SELECT files.record, blocks.passages FROM files CROSS JOIN blocks ON blocks.file = files.id"
_OF_BLOCKS = "SELECT record, passages FROM blocks CROSS JOIN files ON files.id = file"


class Damaged(Exception):
    """The index cannot be trusted, and is to be built again."""


class Unavailable(Exception):
    """The index is busy, or cannot be written or opened."""


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if (error.sqlite_errorcode & 0xFF) == sqlite3.SQLITE_ERROR and "no such module" not in str(error):
            raise Damaged(str(error)) from error
        raise Unavailable(str(error)) from error
    except sqlite3.DatabaseError as error:
        raise Damaged(str(error)) from error
    except OSError as error:
        raise Unavailable(error.strerror) from error


def remove(folder: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        (folder / f"{FILE}{suffix}").unlink(missing_ok=True)


def is_remarkable(file: File) -> bool:
    """True for the few files that every query has to know of: those with a problem or that bear on what is live."""
    note = file.note or {}
    if file.problem or "supersedes" in note or "overrides" in note or "expires" in note or is_corrected(note):
        return True
    return bool(note) and not file.path.startswith("memory/")


def _key(path: str) -> str:
    """Returns a path as valid Unicode, which SQLite requires and a file's name need not be."""
    return path if path.isascii() else path.encode("utf-8", "backslashreplace").decode()


def _search_rows(block_id: int, file: File, block: Block) -> Iterator[tuple[int, str, str]]:
    for number, window in enumerate(windows(block), block_id * _STRIDE):
        own = " ".join([" ".join(dict.fromkeys(passage.terms.split())) for passage in window])
        context = dict.fromkeys([passage.context for passage in window])
        common = common_terms(readable(file, window))
        yield -number if file.note else number, own, " ".join([*context, *common])


def unpacked(record: bytes, build: Callable[[Any], T]) -> T:
    try:
        return build(marshal.loads(record))
    except (ValueError, EOFError, TypeError) as error:
        raise Damaged("a record is unreadable") from error


def _file(record: bytes) -> File:
    return unpacked(record, File._make)


def _block(record: bytes) -> Block:
    return unpacked(record, lambda passages: list(map(Passage._make, passages)))


class Database:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / FILE, timeout=BUSY_SECONDS, isolation_level=None)
        self._added = list(Counts())
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        version = self._version()
        if version == 0:
            self._db.execute("PRAGMA page_size = 16384")
            self._db.execute("PRAGMA journal_mode = WAL")
            with self.writing():
                if self._version() == 0:
                    for statement in _TABLES.split(";"):
                        self._db.execute(statement)
                    # Fewer and larger segments, so that merging them does not outgrow the indexing itself.
                    self._db.execute("INSERT INTO search (search, rank) VALUES ('hashsize', 8000000)")
                    self._db.execute(f"PRAGMA user_version = {VERSION}")
        elif version != VERSION:
            raise Damaged("it is from another version")

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("PRAGMA cache_size = -32000")  # KB; with less, a large first index rewrites its pages often
        self._db.execute("BEGIN IMMEDIATE")  # a deferred transaction cannot wait for another writer
        self._added = list(Counts())
        with self._db:
            yield
            sums = ", ".join(f"{column} = {column} + ?" for column in Counts._fields)
            self._db.execute(f"UPDATE counts SET {sums}", self._added)

    def folders(self) -> set[str]:
        return {os.fsdecode(row[0]) for row in self._db.execute("SELECT path FROM folders")}

    def listing(self, folder: str) -> bytes | None:
        row = self._db.execute("SELECT listing FROM folders WHERE path = ?", (os.fsencode(folder),)).fetchone()
        return row[0] if row else None

    def set_listing(self, folder: str, listing: bytes | None) -> None:
        self._db.execute("DELETE FROM folders WHERE path = ?", (os.fsencode(folder),))
        if listing is not None:
            self._db.execute("INSERT INTO folders VALUES (?, ?)", (os.fsencode(folder), listing))

    def checksum(self, path: str) -> int | None:
        row = self._db.execute("SELECT checksum FROM files WHERE path = ?", (_key(path),)).fetchone()
        return row[0] if row else None

    def add(self, file: File, blocks: list[Block], checksum: int) -> None:
        note, record = _key(file.note["id"]) if file.note else None, marshal.dumps(tuple(file))
        row = (_key(file.path), _key(name_of(file.path)), file.date, checksum, note, is_remarkable(file))
        query = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
        file_id = self._db.execute(query, (*row, file.is_conversation, record)).lastrowid
        for block in blocks:
            values = (file_id, block_digest(block), bool(note), marshal.dumps(list(map(tuple, block))))
            block_id = self._db.execute("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
            rows = _search_rows(block_id or 0, file, block)
            self._db.executemany("INSERT INTO search (rowid, own, context) VALUES (?, ?, ?)", rows)
            self._count(block, 1)

    def drop(self, path: str) -> None:
        query = "SELECT blocks.id, record, passages FROM files JOIN blocks ON file = files.id WHERE path = ?"
        for block_id, record, packed in self._db.execute(query, (_key(path),)).fetchall():
            block = _block(packed)
            rows = _search_rows(block_id, _file(record), block)
            self._db.executemany("INSERT INTO search (search, rowid, own, context) VALUES ('delete', ?, ?, ?)", rows)
            self._db.execute("DELETE FROM blocks WHERE id = ?", (block_id,))
            self._count(block, -1)
        self._db.execute("DELETE FROM repeats WHERE file = (SELECT id FROM files WHERE path = ?)", (_key(path),))
        self._db.execute("DELETE FROM files WHERE path = ?", (_key(path),))

    def _count(self, block: Block, sign: int) -> None:
        self._added = [before + sign * more for before, more in zip(self._added, Counts.of(block), strict=True)]

    def check(self) -> None:
        """Reads the whole index, which no query does, and raises `Damaged` at any fault."""
        if self._db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            raise Damaged("SQLite finds faults in it")
        if sum(1 for _ in self.everything()) != self.counts().blocks:
            raise Damaged("it has lost rows")

    def counts(self) -> Counts:
        return Counts._make(self._db.execute("SELECT * FROM counts").fetchone())

    def file_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM files").fetchone()[0])

    def frequency(self, term: str) -> tuple[int, int]:
        """Returns in how many windows, and in how many passages, a term occurs."""
        rows = self._db.execute("SELECT col, doc, cnt FROM vocabulary WHERE term = ?", (term,)).fetchall()
        return max((row[1] for row in rows), default=0), sum(row[2] for row in rows if row[0] == "own")

    def vocabulary(self, start: str) -> dict[str, int]:
        """Returns the terms that begin with `start`, each with how often it occurs."""
        query = "SELECT term, sum(cnt) FROM vocabulary WHERE term >= ? AND term <= ? GROUP BY term"
        return dict(self._db.execute(query, (start, f"{start}\uffff")))

    def digests(self) -> dict[int, bool]:
        """Returns each block's digest, with whether it is a note's."""
        return dict(self._db.execute("SELECT digest, max(note) FROM blocks GROUP BY digest"))

    def has_notes(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM files WHERE note IS NOT NULL LIMIT 1").fetchone())

    def paths(self) -> set[str]:
        return {row[0] for row in self._db.execute("SELECT path FROM files")}

    def with_digests(self, digests: list[int]) -> Iterator[tuple[File, Block]]:
        return (row for digest in digests for row in self._rows(f"{_OF_BLOCKS} WHERE digest = ?", digest))

    def matching(self, terms: Iterable[str], notes: bool, every: bool = False) -> Iterator[tuple[File, Block]]:
        """Yields the notes, or the other blocks, that have any of the terms, or `every` one: best first, and lazily."""
        query = f"SELECT rowid FROM search WHERE search MATCH ? AND rowid {'<' if notes else '>'} 0 ORDER BY rank"
        rows, seen = (
            self._db.execute(query, ((" AND " if every else " OR ").join(f'"{term}"' for term in terms),)),
            set(),
        )
        for block_id in (abs(row) // _STRIDE for (row,) in rows):
            if block_id not in seen:
                seen.add(block_id)
                yield from self._rows(f"{_OF_BLOCKS} WHERE blocks.id = ?", block_id)

    def dated(self, first: str, last: str) -> Iterator[tuple[File, Block]]:
        return self._rows(f"{_BLOCKS} WHERE date != '' AND date BETWEEN ? AND ? ORDER BY date DESC", first, last)

    def named(self, name: str) -> Iterator[tuple[File, Block]]:
        return self._rows(f"{_BLOCKS} WHERE name = ? ORDER BY path, blocks.id", _key(name))

    def everything(self) -> Iterator[tuple[File, Block]]:
        return self._rows(f"{_BLOCKS} ORDER BY path, blocks.id")

    def _rows(self, query: str, *values: str | int) -> Iterator[tuple[File, Block]]:
        return ((_file(record), _block(packed)) for record, packed in self._db.execute(query, values))

    def files(self) -> list[File]:
        return [_file(row[0]) for row in self._db.execute("SELECT record FROM files ORDER BY path")]

    def at(self, path: str) -> list[File]:
        return [_file(row[0]) for row in self._db.execute("SELECT record FROM files WHERE path = ?", (_key(path),))]

    def remarkable(self) -> list[File]:
        return [_file(row[0]) for row in self._db.execute("SELECT record FROM files WHERE remarkable > 0")]

    def notes(self, start_of_id: str) -> list[File]:
        query = "SELECT record FROM files WHERE note >= ? AND note < ?"
        return [_file(row[0]) for row in self._db.execute(query, (_key(start_of_id), _key(start_of_id) + "\uffff"))]

    def last_conversation(self) -> int:
        """Returns the number of the conversation that was indexed last. An edited file gets a new, higher number."""
        return self._db.execute("SELECT max(id) FROM files WHERE conversation > 0").fetchone()[0] or 0

    def conversations(self, after: int) -> Iterator[tuple[File, Block]]:
        return self._rows(f"{_BLOCKS} WHERE conversation > 0 AND files.id > ?", after)

    def sought(self) -> dict[int, int]:
        """Returns each fact that has been looked for, with the number of the last conversation that was looked at."""
        return dict(self._db.execute("SELECT fact, through FROM sought"))

    def add_repeats(self, repeats: Iterable[tuple[str, Repeat]], facts: Iterable[int]) -> None:
        """Records the sentences that repeat these facts, each with its path, in all conversations so far."""
        query = "INSERT OR IGNORE INTO repeats SELECT id, ?, ?, ? FROM files WHERE path = ?"
        self._db.executemany(query, [(*repeat, _key(path)) for path, repeat in repeats])
        through = self.last_conversation()
        self._db.executemany("INSERT OR REPLACE INTO sought VALUES (?, ?)", [(fact, through) for fact in facts])

    def repeats(self, path: str) -> list[Repeat]:
        query = "SELECT turn, sentence, fact FROM repeats WHERE file = (SELECT id FROM files WHERE path = ?)"
        return self._db.execute(query, (_key(path),)).fetchall()
