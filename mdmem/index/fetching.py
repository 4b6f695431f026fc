"""Fetching the embedding model. It is copied into our cache, so that a query never has to load the hub's client."""

import shutil
import time
from pathlib import Path

from mdmem import disk
from mdmem.config import SETTINGS
from mdmem.errors import ModelError
from mdmem.index import embeddings
from mdmem.store.workspace import Workspace

_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # most wanted first
_RETRY_SECONDS = 86400


def fetch(workspace: Workspace) -> bool:
    """Returns whether the model is there now. To be offline is no error, unless the person has named a model."""
    config = workspace.config
    if embeddings.are_wanted(config) and not embeddings.has_model(config):
        try:
            _copy(workspace)
        except ModelError as error:
            if config.text("embedding_model") != SETTINGS["embedding_model"].default:
                raise
            _tell(workspace, error)
    return embeddings.are_ready(config)


def fetch_unasked(workspace: Workspace) -> None:
    """Fetches the model in passing. After a failure it waits a day, so that being offline delays no other start."""
    tried = embeddings.model_folder(workspace.config) / "tried"
    if not embeddings.are_wanted(workspace.config) or embeddings.has_model(workspace.config):
        return
    if tried.exists() and abs(time.time() - tried.stat().st_mtime) < _RETRY_SECONDS:
        return
    is_first_try = not tried.exists()
    disk.save_cache(tried, None, None)
    try:
        _copy(workspace)
    except ModelError as error:
        if is_first_try:
            _tell(workspace, error)


def _tell(workspace: Workspace, error: ModelError) -> None:
    workspace.notify(f"Recall is keyword-only until `mdmem index` can fetch its model: {error}.")
    disk.save_cache(embeddings.missing_mark(workspace.config), None, None)


def _copy(workspace: Workspace) -> None:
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
    workspace.notify(f"Downloading {name} ({hub.size(wanted)}), to search by meaning.")
    return hub.download(name, wanted, workspace.progress)
