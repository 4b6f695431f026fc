"""Turns a Llama-layout safetensors model into a Q8_0 GGUF file, one tensor at a time."""

import json
import math
import os
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from mdmem.errors import ModelError, Progress
from mdmem.llm.embedded.hub import Files
from mdmem.llm.embedded.tensors import Tensor, tensors_in
from mdmem.llm.loading import silence

SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
TEMPLATE = "chat_template.jinja"
# llama.cpp's name for each way of splitting text, by the steps that tokenizer.json lists.
SPLITTERS: dict[tuple[str, ...], str] = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    ("Split", "ByteLevel"): "llama-bpe",
}
# llama.cpp has one pattern for "llama-bpe", and this is the part that tells it from its relatives'.
_LLAMA_DIGITS = r"\p{N}{1,3}"
# SmolLM3 is Llama with no rotation in every fourth layer, which llama.cpp knows by the name.
ARCHITECTURES = ("llama", "smollm3")
Q8_0 = gguf.GGMLQuantizationType.Q8_0
ROWS_AT_ONCE = 1024


def needed(repo: str, offered: Files) -> tuple[Files, Files]:
    """Returns the files to download: the small ones that describe the model, and the large ones with its weights."""
    shards = {name: size for name, size in offered.items() if name.startswith("model") and _is_shard(name)}
    if not shards or not offered.keys() >= set(SETTINGS):
        raise _unsupported(repo, "it holds neither GGUF files nor safetensors with a tokenizer")
    return {name: offered[name] for name in (*SETTINGS, TEMPLATE) if name in offered}, shards


def check(repo: str, folder: Path) -> None:
    """Refuse what would convert without an error and then write nonsense."""
    try:
        config, tokenizer = _read(folder, "config.json"), _read(folder, "tokenizer.json")
    except ValueError:
        raise _unsupported(repo, "its settings are not JSON") from None
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if config.get("model_type") not in ARCHITECTURES or rope.get("rope_type", rope.get("type", "default")) != "default":
        raise _unsupported(repo, "it does not have the plain Llama layout")
    patterns = [step["pattern"].get("Regex", "") for step in _steps(tokenizer) if step.get("type") == "Split"]
    if _splitting_steps(tokenizer) not in SPLITTERS or not all(_LLAMA_DIGITS in pattern for pattern in patterns):
        raise _unsupported(repo, "its kind of tokenizer is not supported")


def convert(repo: str, folder: Path, shards: list[Path], target: Path, progress: Progress) -> None:
    """Writes the GGUF file `target`, whole or not at all. The caller must have locked the cache."""
    silence("gguf")
    partial = target.with_suffix(".partial")
    try:
        _write(repo, folder, shards, partial, progress)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except (KeyError, ValueError, gguf.QuantError) as error:
        raise _unsupported(repo, f"its files are damaged or unusual: {error!r}") from None
    finally:
        partial.unlink(missing_ok=True)


def _write(repo: str, folder: Path, shards: list[Path], path: Path, progress: Progress) -> None:
    config = _read(folder, "config.json")
    tensors = [tensor for shard in shards for tensor in tensors_in(shard) if "rotary_emb" not in tensor.name]
    writer = gguf.GGUFWriter(path, config["model_type"])
    try:
        writer.add_name(repo)
        _describe_layout(writer, config)
        _describe_tokenizer(writer, folder, config["vocab_size"])
        _describe_tensors(writer, tensors, config["num_hidden_layers"])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors, 1):
            writer.write_tensor_data(_data(tensor, config))
            progress(f"Converting {repo}", done, len(tensors))
    finally:
        writer.close()


def _describe_layout(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10_000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = _read(folder, "tokenizer.json")
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    listed = [tokens.get(number, (f"[PAD{number}]", gguf.TokenType.UNUSED)) for number in range(size)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(SPLITTERS[_splitting_steps(tokenizer)])
    writer.add_token_list([text for text, _ in listed])
    writer.add_token_types([kind for _, kind in listed])
    gguf.SpecialVocab(folder, load_merges=True, n_vocab=size).add_to_gguf(writer, quiet=True)


def _describe_tensors(writer: gguf.GGUFWriter, tensors: list[Tensor], layers: int) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise KeyError(tensor.name)
        if len(tensor.shape) == 1:
            writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), 4 * tensor.shape[0])
        else:
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, Q8_0)
            writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), Q8_0)


def _data(tensor: Tensor, config: dict[str, Any]) -> NDArray[Any]:
    data: NDArray[Any]
    if len(tensor.shape) == 1:
        data = tensor.rows(0, tensor.shape[0])
    else:
        starts = range(0, tensor.shape[0], ROWS_AT_ONCE)
        data = np.concatenate([gguf.quantize(tensor.rows(first, ROWS_AT_ONCE), Q8_0) for first in starts])
    if ".q_proj." in tensor.name or ".k_proj." in tensor.name:
        # Transformers rotates each head's first half against its second; llama.cpp rotates neighbours.
        order = np.arange(len(data)).reshape(-1, 2, _head_size(config) // 2).swapaxes(1, 2)
        data = data[order.ravel()]
    return data


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _splitting_steps(tokenizer: dict[str, Any]) -> tuple[str, ...]:
    return tuple(step.get("type", "") for step in _steps(tokenizer))


def _steps(tokenizer: dict[str, Any]) -> list[dict[str, Any]]:
    splitter = tokenizer.get("pre_tokenizer") or {}
    return list(splitter.get("pretokenizers", [splitter]))


def _is_shard(name: str) -> bool:
    return name.endswith(".safetensors") and "/" not in name


def _read(folder: Path, name: str) -> dict[str, Any]:
    return dict(json.loads((folder / name).read_bytes()))


def _unsupported(repo: str, why: str) -> ModelError:
    return ModelError(f"cannot convert {repo} ({why}): name a repository of GGUF files with --model")
