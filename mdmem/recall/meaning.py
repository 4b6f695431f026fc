"""The embeddings' part in one query: more blocks for the shortlist, and a signal for each passage."""

import heapq
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import chain

import numpy as np

from mdmem import text
from mdmem.index import database, embeddings
from mdmem.index.embedder import Matrix, embedder, normalised
from mdmem.index.records import Block, block_digest
from mdmem.index.source_index import Found, SourceIndex
from mdmem.index.vectors import SCALE, Vectors, embedded
from mdmem.recall.question import Question
from mdmem.recall.scoring import NEIGHBOURS, RELATED, Candidate, Gist, Statistics
from mdmem.store.workspace import Workspace

NEAREST = 24  # blocks of passages
NEAREST_NOTES = 64
# A query embeds what is new for itself, for this long. A greater backlog of passages is left to `mdmem index`.
NOTES_SECONDS, PASSAGES_SECONDS = 3.0, 0.4
BACKLOG = 400  # blocks
_COMMON = 0.1
# The passages that a long matter and a short one take, each with the similarity that its best run gains by chance.
_RUNS = ((16, 0.0), (6, 0.04))
_MATCHING = 3  # the passages of a conversation that stand for its topic
_UNRELATED = 0.15  # the most that a message and an arbitrary note should have in common


class Meaning:
    def __init__(self, workspace: Workspace, indexes: list[SourceIndex], closing: ExitStack) -> None:
        self._workspace = workspace
        self._embedder = embedder(embeddings.model_folder(workspace.config))
        self._vectors: dict[SourceIndex, Vectors] = {}
        self._nearest: dict[tuple[SourceIndex, bool], list[int]] = {}
        self._started = time.monotonic()
        for index in (index for index in indexes if index.database and index.counts().blocks):
            with suppress(database.Unavailable), database.translated():  # busy: it takes part by its words
                vectors = Vectors(embeddings.vector_file(workspace.config, index.source.cache), index)
                closing.callback(vectors.close)
                self._vectors[index] = vectors
                self._catch_up(index, vectors)

    def _catch_up(self, index: SourceIndex, vectors: Vectors) -> None:
        missing = vectors.missing
        notes = [digest for digest in missing if vectors.current[digest]]
        if len(missing) - len(notes) > BACKLOG:
            message = f"Much of {index.source.root} is keyword-only until you run `mdmem index`."
            embeddings.tell_once(self._workspace, embeddings.backlog_mark(index.source.cache), message)
            missing = notes
        for _, done, _ in vectors.filling(missing, lambda: self._embedder) if missing else ():
            if time.monotonic() - self._started > (NOTES_SECONDS if done < len(notes) else PASSAGES_SECONDS):
                break

    def ask(self, question: Question, statistics: Statistics) -> None:
        """Finds the nearest notes to the whole message, and the nearest passages to its less common words."""
        many = max(_COMMON * statistics.counts.passages, 10)
        common = {term.text for term in statistics.terms if term.passages > many}
        rare = " ".join(word for word in question.words.split() if common.isdisjoint(text.terms(word)))
        asked = self._embedder.embed(list(dict.fromkeys([rare if common and rare else question.words, question.words])))
        self._query, self._message, self._is_report = asked[0], asked[-1], question.is_report
        total, count, of_notes = np.zeros_like(self._query), 0, []
        for index, vectors in self._vectors.items():
            digests: list[int] = []
            tops: list[list[float]] = []
            for some, sizes, matrix in vectors.chunks():
                total, count = total + np.ones(len(matrix), np.float32) @ matrix, count + len(matrix)
                similarities = np.stack([matrix @ self._query, matrix @ self._message], axis=1) / SCALE
                tops += np.maximum.reduceat(similarities, np.cumsum([0, *sizes[:-1]])).tolist()
                digests += some
            of_notes += self._keep_nearest(index, vectors.current, digests, tops)
        # What all passages have in common is taken out. A handful of passages have no such thing.
        self._centre = total / SCALE / (count + 10)
        # To a model that does not know their language, all notes look like the message.
        self._inflation = max(sum(of_notes) / (len(of_notes) + 3) - _UNRELATED, 0)

    def _keep_nearest(
        self, index: SourceIndex, is_note: dict[int, bool], digests: list[int], tops: list[list[float]]
    ) -> list[float]:
        """Keeps a source's nearest blocks, and returns the similarity of each of its notes."""
        pairs = [(top, digest) for top, digest in zip(tops, digests, strict=True) if digest in is_note]
        notes = [(top[1], digest) for top, digest in pairs if is_note[digest]]
        others = [(top[0], digest) for top, digest in pairs if not is_note[digest] and top[0] >= RELATED]
        self._nearest[index, True] = [digest for _, digest in heapq.nlargest(NEAREST_NOTES, notes)]
        self._nearest[index, False] = [digest for _, digest in heapq.nlargest(NEAREST, others)]
        return [similarity for similarity, _ in notes]

    def nearest(self, index: SourceIndex, notes: bool) -> Found:
        reworded = [(file, block) for file, blocks in index.reworded.values() for block in blocks] if notes else []
        return chain(index.with_digests(self._nearest.get((index, notes), [])), reworded)

    def score(self, block: Block, candidates: list[Candidate], is_shown: Callable[[Candidate], bool]) -> None:
        vectors, is_note = self._vectors.get(candidates[0].index), bool(candidates[0].file.note)
        matrix = vectors.of(block_digest(block)) if vectors else None
        if candidates[0].file.path in candidates[0].index.reworded:
            matrix = embedded(self._embedder, block)
        if matrix is None:
            return
        similarities = matrix @ self._message - self._inflation if is_note else matrix @ self._query
        for candidate, similarity, signal in zip(candidates, similarities.tolist(), self._signals(matrix), strict=True):
            candidate.similarity = similarity
            related = similarity >= RELATED or candidate.near or candidate.signals["date"]
            candidate.signals["meaning"] = signal if related else 0.0
        if self._is_report and candidates[0].file.kind == "transcript":
            # What is hidden must not draw in the turns around it.
            self._add_gists(matrix * np.array([[is_shown(turn)] for turn in candidates]), candidates)

    def _add_gists(self, matrix: Matrix, candidates: list[Candidate]) -> None:
        matching = matrix[np.argsort(matrix @ self._message)[-_MATCHING:]]
        topic, common = normalised(matching.sum(axis=0) + self._message), normalised(self._centre)
        asked = np.stack([self._message, self._message - (self._message @ common) * common], axis=1)
        for at, candidate in enumerate(candidates):
            best = np.max([_around(matrix, at, length) @ asked - chance for length, chance in _RUNS], axis=0)
            candidate.gist = Gist(float(best[0]), float(best[1]), float(matrix[at] @ topic))

    def _signals(self, matrix: Matrix) -> list[float]:
        centred, rows = normalised(matrix - self._centre), len(matrix)
        if rows > 1:
            with_neighbours = np.eye(rows) + sum(weight * np.eye(rows, k=offset) for offset, weight in NEIGHBOURS)
            centred = normalised(with_neighbours.astype(np.float32) @ centred)
        return list((centred @ self._query).tolist())


def _around(matrix: Matrix, at: int, length: int) -> Matrix:
    """Returns the mean direction of the rows around one."""
    start = max(min(at - length // 2, len(matrix) - length), 0)
    return normalised(matrix[start : start + length].sum(axis=0))
