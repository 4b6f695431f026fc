"""Whether this machine can search by meaning, and where the model is. This module itself loads nothing heavy."""

import re
from importlib.util import find_spec
from pathlib import Path

from mdmem import disk
from mdmem.config import SETTINGS, Config
from mdmem.store.workspace import Workspace

MODEL_FILE, TOKENIZER_FILE = "model.onnx", "tokenizer.json"


def installed() -> bool:
    return find_spec("onnxruntime") is not None


def are_wanted(config: Config) -> bool:
    return (config.text("embedding_model") or "").lower() != "none" and installed()


def are_ready(config: Config) -> bool:
    return are_wanted(config) and has_model(config)


def can_read(config: Config, message: str) -> bool:
    """False for a message that the default model would find alike to any other text in the same foreign script."""
    latin, letters = (len(re.findall(letter, message)) for letter in (r"[A-Za-z\u00c0-\u024f]", r"[^\W\d_]"))
    return 2 * latin >= letters or config.text("embedding_model") != SETTINGS["embedding_model"].default


def tell_once(workspace: Workspace, mark: Path, message: str) -> None:
    """Says a thing until it has been shown once, which `mark` records. Nobody reads a prompt hook's notices."""
    if workspace.surface != "hook" and workspace.config.home.is_dir() and not mark.exists():
        workspace.notify(message)
        disk.save_cache(mark, None, None)


def missing_mark(config: Config) -> Path:
    return model_folder(config) / "told"


def backlog_mark(cache: Path) -> Path:
    return cache / "told"


def model_folder(config: Config) -> Path:
    name = config.text("embedding_model") or ""
    return config.cache / "embeddings" / re.sub(r"[^\w.-]+", "--", name)[-100:]


def has_model(config: Config) -> bool:
    return (model_folder(config) / MODEL_FILE).exists()


def vector_file(config: Config, cache: Path) -> Path:
    """Returns the file of a source's vectors. Each model has its own, beside the source's index."""
    return cache / f"vectors-{model_folder(config).name}.sqlite"
