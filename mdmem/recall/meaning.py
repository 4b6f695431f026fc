"""The embeddings' part in one query: more blocks for the shortlist, and a signal for each passage."""

import heapq
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np

from mdmem import text
from mdmem.index import database, embeddings
from mdmem.index.embedder import Matrix, embedder, normalised
from mdmem.index.records import Block, block_digest
from mdmem.index.source_index import Found, SourceIndex
from mdmem.index.vectors import Vectors
from mdmem.recall.question import Question
from mdmem.recall.scoring import NEIGHBOURS, Candidate, Statistics
from mdmem.store.workspace import Workspace

FEW = 24  # passages that a query embeds for itself, so that a new note needs no `mdmem index`
NEAREST = 24  # blocks
RELATED = 0.25  # under this similarity, a passage that shares no word with the question is no match
_COMMON = 0.1


class Meaning:
    def __init__(self, workspace: Workspace, indexes: list[SourceIndex], closing: ExitStack) -> None:
        self._embedder = embedder(embeddings.model_folder(workspace.config))
        self._vectors: dict[SourceIndex, Vectors] = {}
        self._nearest: dict[SourceIndex, list[int]] = {}
        self._current = {index: index.digests() for index in indexes}
        behind = 0
        for index in indexes:
            if self._current[index]:
                self._vectors[index] = Vectors(embeddings.vector_file(workspace.config, index.source.cache))
                closing.callback(self._vectors[index].close)
                behind += self._catch_up(index)
        if behind:
            workspace.warn(f"{behind:,} parts of files have no embeddings yet and are keyword-only. Run `mdmem index`.")

    def _catch_up(self, index: SourceIndex) -> int:
        """Embeds the blocks that have no vectors, if they are few. Returns how many still have none."""
        vectors, current = self._vectors[index], self._current[index]
        stored = vectors.digests()
        missing = current - stored
        if 0 < len(missing) <= FEW:
            blocks = {block_digest(block): block for _, block in index.with_digests(list(missing))}
            known = vectors.reusable(stored - current)
            if len(vectors.unknown(blocks, known)) <= FEW:
                with suppress(database.Unavailable), database.translated():
                    vectors.add(blocks, self._embedder, known)
                    vectors.drop(stored - current)
                    return 0
        return len(missing)

    def ask(self, question: Question, statistics: Statistics) -> None:
        """Embeds the question and finds the nearest blocks. Words common in the store would dominate, so they go."""
        many = max(_COMMON * statistics.counts.passages, 10)
        common = {term.text for term in statistics.terms if term.passages > many}
        words = [word for word in question.words.split() if common.isdisjoint(text.terms(word))]
        self._query: Matrix = self._embedder.embed([" ".join(words) or question.words])[0]
        total, count = np.zeros_like(self._query), 0
        for index, vectors in self._vectors.items():
            best: list[tuple[float, int]] = []
            for digests, sizes, matrix in vectors.chunks():
                total, count = total + matrix.sum(axis=0), count + len(matrix)
                tops = np.maximum.reduceat(matrix @ self._query, np.cumsum([0, *sizes[:-1]])).tolist()
                live = [pair for pair in zip(tops, digests, strict=True) if pair[1] in self._current[index]]
                best = heapq.nlargest(NEAREST, best + live)
            self._nearest[index] = [digest for top, digest in best if top >= RELATED]
        # What all passages have in common is taken out. A handful of passages have no such thing.
        self._centre = total / (count + 10)

    def nearest(self, index: SourceIndex) -> Found:
        return index.with_digests(self._nearest.get(index, []))

    def score(self, block: Block, candidates: list[Candidate]) -> None:
        vectors = self._vectors.get(candidates[0].index)
        matrix = vectors.of(block_digest(block)) if vectors else None
        if matrix is None:
            return
        for candidate, (similarity, signal) in zip(candidates, self._compare(matrix), strict=True):
            candidate.similarity = similarity
            related = similarity >= RELATED or candidate.near or candidate.signals["date"]
            candidate.signals["meaning"] = signal if related else 0.0

    def _compare(self, matrix: Matrix) -> Iterator[tuple[float, float]]:
        centred = normalised(matrix - self._centre)
        rows = len(centred)
        with_neighbours = np.eye(rows) + sum(weight * np.eye(rows, k=offset) for offset, weight in NEIGHBOURS)
        signals = normalised((with_neighbours @ centred).astype(np.float32)) @ self._query
        return zip((matrix @ self._query).tolist(), signals.tolist(), strict=True)
