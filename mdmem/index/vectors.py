"""A source's stored vectors, by the content of each block. They outlive a rebuild of the keyword index."""

import marshal
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from mdmem.index.database import BUSY_SECONDS
from mdmem.index.embedder import Embedder, Matrix, normalised
from mdmem.index.records import Block, Passage, block_digest, digest_of
from mdmem.index.source_index import SourceIndex

SCALE = 300  # a unit vector's components lie well inside ±0.42, so a byte each is enough
_ROWS = 64  # blocks in memory at a time
_AT_ONCE = 48  # passages that are embedded before they are stored


def _scaled(packed: bytes, rows: int) -> Matrix:
    return np.frombuffer(packed, np.int8).reshape(rows, -1).astype(np.float32)


def _packed(vector: Matrix) -> bytes:
    return bytes(np.clip(np.rint(vector * SCALE), -127, 127).astype(np.int8).tobytes())


def _wording(passage: Passage) -> str:
    return f"{passage.heading}: {passage.text}" if passage.heading else passage.text


def _key(passage: Passage) -> int:
    return digest_of(_wording(passage) + passage.cues)


def embedded(model: Embedder, passages: list[Passage]) -> Matrix:
    """Returns each passage's vector. A note's cues get half of it, where in one text a long note would drown them."""
    cued = [at for at, passage in enumerate(passages) if passage.cues]
    vectors = model.embed([*map(_wording, passages), *(passages[at].cues for at in cued)])
    vectors[cued] += vectors[len(passages) :]
    return normalised(vectors[: len(passages)])


class Vectors:
    def __init__(self, file: Path, index: SourceIndex) -> None:
        self._index = index
        self.current = index.digests()  # each with whether it is a note's
        try:
            self._open(file)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            file.unlink()  # damaged; it is filled again
            self._open(file)

    def _open(self, file: Path) -> None:
        self._db = sqlite3.connect(file, timeout=BUSY_SECONDS)
        try:
            self._db.execute("PRAGMA mmap_size = 1000000000")
            self._db.execute("CREATE TABLE IF NOT EXISTS blocks (digest INTEGER PRIMARY KEY, rows, parts, matrix)")
            self._stored = {row[0] for row in self._db.execute("SELECT digest FROM blocks")}
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    @property
    def missing(self) -> list[int]:
        """The blocks that have no vectors, notes first."""
        return sorted(self.current.keys() - self._stored, key=lambda digest: (not self.current[digest], digest))

    def of(self, digest: int) -> Matrix | None:
        row = self._db.execute("SELECT matrix, rows FROM blocks WHERE digest = ?", (digest,)).fetchone()
        return _scaled(*row) / np.float32(SCALE) if row else None

    def chunks(self) -> Iterator[tuple[list[int], list[int], Matrix]]:
        """Yields some blocks at a time: their digests, how many passages each has, and their vectors times `SCALE`."""
        rows = self._db.execute("SELECT digest, rows, matrix FROM blocks")
        while chunk := rows.fetchmany(_ROWS):
            digests, sizes, packed = zip(*chunk, strict=True)
            yield list(digests), list(sizes), _scaled(b"".join(packed), sum(sizes))

    def filling(self, digests: list[int], model: Callable[[], Embedder]) -> Iterator[tuple[int, int, int]]:
        """Embeds these blocks and stores each batch, so the caller may stop at any step.

        Each step yields how many passages it embedded, how many blocks are done, and how many there are.
        """
        stale = self._stored - self.current.keys()
        known = self._reusable(stale) if digests else {}
        batch: dict[int, Block] = {}
        for done, digest in enumerate(digests, 1):
            batch |= {block_digest(block): block for _, block in self._index.with_digests([digest])}
            if done == len(digests) or sum(map(len, batch.values())) >= _AT_ONCE:
                count, batch = self._add(batch, model, known), {}
                if done == len(digests):
                    self._drop(stale)
                yield count, done, len(digests)
        if not digests:
            self._drop(stale)

    def _reusable(self, stale: set[int]) -> dict[int, bytes]:
        """Returns the vectors of the passages in outdated blocks, since an edit leaves most of a block alone."""
        found: dict[int, bytes] = {}
        for digest in sorted(stale)[:1000]:
            query = "SELECT parts, rows, matrix FROM blocks WHERE digest = ?"
            for parts, rows, packed in self._db.execute(query, (digest,)):
                size = len(packed) // rows
                found |= {part: packed[at * size : (at + 1) * size] for at, part in enumerate(marshal.loads(parts))}
        return found

    def _add(self, blocks: dict[int, Block], model: Callable[[], Embedder], known: dict[int, bytes]) -> int:
        new = {key: passage for block in blocks.values() for passage in block if (key := _key(passage)) not in known}
        fresh = dict(zip(new, map(_packed, embedded(model(), list(new.values()))), strict=True)) if new else {}
        with self._db:
            for digest, block in blocks.items():
                order = list(map(_key, block))
                packed = b"".join(fresh.get(part) or known[part] for part in order)
                row = (digest, len(order), marshal.dumps(order), packed)
                self._db.execute("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)", row)
        self._stored.update(blocks)
        return len(new)

    def _drop(self, digests: set[int]) -> None:
        with self._db:
            self._db.executemany("DELETE FROM blocks WHERE digest = ?", [(digest,) for digest in digests])
        self._stored -= digests
