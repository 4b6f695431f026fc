"""Text to vectors, through onnxruntime."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdmem.errors import ModelError
from mdmem.index.embeddings import MODEL_FILE, TOKENIZER_FILE

Matrix = NDArray[np.float32]

_OPTIMISED = "model.ort"  # onnxruntime's own format, which loads faster
_MOST_TOKENS = 256
_BATCH_TOKENS = 1024  # bounds the memory of a batch


def normalised(vectors: Matrix) -> Matrix:
    lengths: Matrix = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return vectors / lengths


def _session(model: Path, optimised: Path | None = None) -> Any:
    import onnxruntime

    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if optimised else levels.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(optimised or "")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _prepare(folder: Path, ready: Path) -> None:
    """Does once what would otherwise be half of the cost of loading the model."""
    import json
    from tempfile import TemporaryDirectory

    ready.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=ready) as scratch:
        # Padding and truncation are done by us: the library's own switches differ between its versions.
        described = json.loads((folder / TOKENIZER_FILE).read_bytes()) | {"padding": None, "truncation": None}
        Path(scratch, TOKENIZER_FILE).write_text(json.dumps(described))
        _session(folder / MODEL_FILE, Path(scratch, _OPTIMISED))
        for name in (TOKENIZER_FILE, _OPTIMISED):
            Path(scratch, name).replace(ready / name)


class Embedder:
    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            from tokenizers import Tokenizer

            ready = folder / f"for-onnxruntime-{onnxruntime.__version__}"
            if not (ready / _OPTIMISED).exists():
                _prepare(folder, ready)
            self._tokenizer = Tokenizer.from_file(str(ready / TOKENIZER_FILE))
            self._session = _session(ready / _OPTIMISED)
        except Exception as error:  # both libraries raise bare exceptions
            message = f"The embedding model cannot be loaded. Delete {folder}, then run `mdmem index`."
            raise ModelError(message) from error

    def embed(self, texts: list[str]) -> Matrix:
        """Returns a unit vector for each text, in order. Texts of like length share a batch, so little is padding."""
        ids = [self._tokenizer.encode(text).ids[:_MOST_TOKENS] for text in texts]
        waiting = sorted(range(len(ids)), key=lambda at: -len(ids[at]))
        vectors: dict[int, Matrix] = {}
        while waiting:
            size = max(_BATCH_TOKENS // max(len(ids[waiting[0]]), 1), 1)
            batch, waiting = waiting[:size], waiting[size:]
            vectors.update(zip(batch, self._run([ids[at] for at in batch]), strict=True))
        return np.stack([vectors[at] for at in range(len(ids))])

    def _run(self, batch: list[list[int]]) -> Matrix:
        ids = np.zeros((len(batch), len(batch[0])), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {node.name: inputs[node.name] for node in self._session.get_inputs()})[0]
        pooled = (states * mask[..., None]).sum(axis=1) if states.ndim == 3 else states
        return normalised(pooled.astype(np.float32))


@lru_cache(maxsize=1)
def embedder(folder: Path) -> Embedder:
    return Embedder(folder)
