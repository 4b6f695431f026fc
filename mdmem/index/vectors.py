"""A source's stored vectors, by the content of each block. They outlive a rebuild of the keyword index."""

import marshal
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mdmem.index.database import BUSY_SECONDS
from mdmem.index.embedder import Embedder, Matrix
from mdmem.index.records import Block, digest_of

_SCALE = 300  # a unit vector's components lie well inside ±0.42, so a byte each is enough
_ROWS = 256  # blocks in memory at a time


def _matrix(packed: bytes, rows: int) -> Matrix:
    return np.frombuffer(packed, np.int8).reshape(rows, -1).astype(np.float32) / np.float32(_SCALE)


def _packed(vector: Matrix) -> bytes:
    return bytes(np.clip(np.rint(vector * _SCALE), -127, 127).astype(np.int8).tobytes())


def _wording(block: Block) -> list[str]:
    return [f"{passage.heading}: {passage.text}" if passage.heading else passage.text for passage in block]


class Vectors:
    def __init__(self, file: Path) -> None:
        try:
            self._open(file)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            file.unlink()  # damaged; `mdmem index` fills it again
            self._open(file)

    def _open(self, file: Path) -> None:
        self._db = sqlite3.connect(file, timeout=BUSY_SECONDS)
        try:
            self._db.execute("CREATE TABLE IF NOT EXISTS blocks (digest INTEGER PRIMARY KEY, rows, parts, matrix)")
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def digests(self) -> set[int]:
        return {row[0] for row in self._db.execute("SELECT digest FROM blocks")}

    def of(self, digest: int) -> Matrix | None:
        row = self._db.execute("SELECT matrix, rows FROM blocks WHERE digest = ?", (digest,)).fetchone()
        return _matrix(*row) if row else None

    def chunks(self) -> Iterator[tuple[list[int], list[int], Matrix]]:
        """Yields some blocks at a time: their digests, how many passages each has, and all their vectors."""
        rows = self._db.execute("SELECT digest, rows, matrix FROM blocks")
        while chunk := rows.fetchmany(_ROWS):
            digests, sizes, packed = zip(*chunk, strict=True)
            yield list(digests), list(sizes), _matrix(b"".join(packed), sum(sizes))

    def reusable(self, stale: set[int]) -> dict[int, bytes]:
        """Returns the vectors of the passages in outdated blocks, since an edit leaves most of a block alone."""
        found: dict[int, bytes] = {}
        for digest in sorted(stale)[: 4 * _ROWS]:
            query = "SELECT parts, rows, matrix FROM blocks WHERE digest = ?"
            parts, rows, packed = self._db.execute(query, (digest,)).fetchone()
            size = len(packed) // rows
            found |= {part: packed[at * size : (at + 1) * size] for at, part in enumerate(marshal.loads(parts))}
        return found

    def unknown(self, blocks: dict[int, Block], known: dict[int, bytes]) -> dict[int, str]:
        texts = (text for block in blocks.values() for text in _wording(block))
        return {part: text for text in texts if (part := digest_of(text)) not in known}

    def add(self, blocks: dict[int, Block], embedder: Embedder, known: dict[int, bytes]) -> int:
        """Stores the blocks' vectors, and returns how many passages had to be embedded."""
        new = self.unknown(blocks, known)
        fresh = dict(zip(new, map(_packed, embedder.embed(list(new.values()))), strict=True)) if new else {}
        with self._db:
            for digest, block in blocks.items():
                order = list(map(digest_of, _wording(block)))
                packed = b"".join(fresh.get(part) or known[part] for part in order)
                row = (digest, len(order), marshal.dumps(order), packed)
                self._db.execute("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)", row)
        return len(new)

    def drop(self, digests: set[int]) -> None:
        with self._db:
            self._db.executemany("DELETE FROM blocks WHERE digest = ?", [(digest,) for digest in digests])
