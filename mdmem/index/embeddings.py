"""The `semantic` extra: local embeddings. This module itself loads nothing heavy."""

import re
from importlib.util import find_spec
from pathlib import Path

from mdmem.config import Config

MODEL_FILE, TOKENIZER_FILE = "model.onnx", "tokenizer.json"


def installed() -> bool:
    return find_spec("onnxruntime") is not None


def model_folder(config: Config) -> Path:
    name = config.text("embedding_model") or ""
    return config.cache / "embeddings" / re.sub(r"[^\w.-]+", "--", name)[-100:]


def has_model(config: Config) -> bool:
    return (model_folder(config) / MODEL_FILE).exists()


def vector_file(config: Config, cache: Path) -> Path:
    """Returns the file of a source's vectors. Each model has its own, beside the source's index."""
    return cache / f"vectors-{model_folder(config).name}.sqlite"
