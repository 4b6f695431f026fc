"""`index`: bring every index up to date now, embeddings included, so that no query has to."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from mdmem.errors import StoreError
from mdmem.index import embeddings, fetching, source_index, sources
from mdmem.index.history import MOST_COMMITS
from mdmem.index.source_index import SourceIndex
from mdmem.store.workspace import Workspace


@dataclass(frozen=True)
class Indexed:
    """The result of `index`. `embedded` counts this run's passages; `semantic` is whether recall uses embeddings."""

    files: int
    passages: int
    embedded: int
    semantic: bool


def refresh(
    workspace: Workspace, rebuild: bool, keyword: bool, fetch: bool, prepare: Callable[[list[SourceIndex]], None]
) -> Indexed:
    """Indexes all sources. `prepare` adds to the indexes what only recall can work out."""
    places, history = sources.of(workspace), sources.of_history(workspace)
    if rebuild:
        source_index.discard(places + history)

    def count(indexes: list[SourceIndex]) -> tuple[int, int]:
        if cache := next((index.source.cache for index in indexes if not index.is_stored), None):
            raise StoreError(f"The index in {cache} is busy or cannot be written. Try again, or check it.")
        prepare(indexes)
        return sum(index.file_count() for index in indexes), sum(index.counts().passages for index in indexes)

    files, passages = source_index.consult(workspace, places, count)
    sizes = source_index.consult(
        workspace, history, lambda found: [index.file_count() for index in found], patience=math.inf
    )
    if sum(sizes) >= MOST_COMMITS:
        workspace.warn(f"Only the newest {MOST_COMMITS:,} commits of this history are searched.")
    if keyword or not (fetching.fetch(workspace) if fetch else embeddings.are_ready(workspace.config)):
        return Indexed(files, passages, 0, False)
    embedded = source_index.consult(workspace, places, lambda indexes: sum(map(partial(_embed, workspace), indexes)))
    return Indexed(files, passages, embedded, True)


def _embed(workspace: Workspace, index: SourceIndex) -> int:
    from mdmem.index.embedder import embedder
    from mdmem.index.vectors import Vectors

    model = partial(embedder, embeddings.model_folder(workspace.config))
    with closing(Vectors(embeddings.vector_file(workspace.config, index.source.cache), index)) as vectors:
        embedded = 0
        for count, done, total in vectors.filling(vectors.missing, model):
            workspace.progress(f"Embedding {index.source.root.name}", done, total)
            embedded += count
    embeddings.backlog_mark(index.source.cache).unlink(missing_ok=True)
    return embedded
