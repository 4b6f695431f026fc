"""`index`: bring every index up to date now, embeddings included, so that no query has to."""

import shutil
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mdmem import disk
from mdmem.errors import ModelError, StoreError
from mdmem.index import embeddings, source_index, sources
from mdmem.index.records import block_digest
from mdmem.index.source_index import SourceIndex
from mdmem.store.workspace import Workspace

_BLOCKS_AT_ONCE = 16
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # most wanted first


@dataclass(frozen=True)
class Indexed:
    """The result of `index`. `embedded` counts this run's passages; `semantic` is whether recall uses embeddings."""

    files: int
    passages: int
    embedded: int
    semantic: bool


def refresh(workspace: Workspace, rebuild: bool, keyword: bool) -> Indexed:
    places = sources.of(workspace)
    if rebuild:
        source_index.discard(places)

    def count(indexes: list[SourceIndex]) -> tuple[int, int]:
        if cache := next((index.source.cache for index in indexes if not index.is_stored), None):
            raise StoreError(f"The index in {cache} is busy or cannot be written. Try again, or check it.")
        return sum(index.file_count() for index in indexes), sum(index.counts().passages for index in indexes)

    files, passages = source_index.consult(workspace, places, count)
    if keyword or not embeddings.installed():
        return Indexed(files, passages, 0, False)
    _fetch_model(workspace)
    embedded = source_index.consult(workspace, places, lambda indexes: sum(map(partial(_embed, workspace), indexes)))
    return Indexed(files, passages, embedded, True)


def _fetch_model(workspace: Workspace) -> None:
    """Copies the embedding model into our cache, so that a query never has to load the hub's client."""
    if embeddings.has_model(workspace.config):
        return
    name, folder = workspace.config.text("embedding_model") or "", embeddings.model_folder(workspace.config)
    tokenizer, model = _model_files(workspace, name)
    with disk.writable(folder):
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tokenizer, folder / embeddings.TOKENIZER_FILE)
        shutil.copyfile(model, folder / "partial").replace(folder / embeddings.MODEL_FILE)


def _model_files(workspace: Workspace, name: str) -> list[Path]:
    from mdmem.llm.embedded import hub

    local = Path(name).expanduser()
    is_folder = local.is_absolute() and local.is_dir()
    usable = (embeddings.TOKENIZER_FILE, *_MODEL_FILES)
    offered = {file: 0 for file in usable if (local / file).is_file()} if is_folder else hub.files(name)
    model = next((file for file in _MODEL_FILES if file in offered), None)
    if not model or embeddings.TOKENIZER_FILE not in offered:
        raise ModelError(f"{name} has no ONNX model with a tokenizer.json. Set embedding_model to one that has.")
    wanted = {file: offered[file] for file in (embeddings.TOKENIZER_FILE, model)}
    if is_folder:
        return [local / file for file in wanted]
    workspace.notify(f"Downloading {name} ({hub.size(wanted)}).")
    return hub.download(name, wanted, workspace.progress)


def _embed(workspace: Workspace, index: SourceIndex) -> int:
    """Embeds what is new and returns how many passages that was. Each batch is stored, so Ctrl-C loses little."""
    from mdmem.index.embedder import embedder
    from mdmem.index.vectors import Vectors

    with closing(Vectors(embeddings.vector_file(workspace.config, index.source.cache))) as vectors:
        current, stored = index.digests(), vectors.digests()
        missing, known, embedded = sorted(current - stored), vectors.reusable(stored - current), 0
        for done in range(0, len(missing), _BLOCKS_AT_ONCE):
            workspace.progress(f"Embedding {index.source.root.name}", done, len(missing))
            rows = index.with_digests(missing[done : done + _BLOCKS_AT_ONCE])
            blocks = {block_digest(block): block for _, block in rows}
            embedded += vectors.add(blocks, embedder(embeddings.model_folder(workspace.config)), known)
        workspace.progress(f"Embedding {index.source.root.name}", 1, 1)
        vectors.drop(stored - current)
    return embedded
