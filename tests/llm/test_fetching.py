"""Downloads and conversion, against a hub of the test's own that serves a model of a few kilobytes."""

import hashlib
import json
from pathlib import Path

import gguf
import numpy as np
import pytest

from mdmem.llm.embedded.hub import best_gguf
from mdmem.llm.embedded.weights import DEFAULT, FALLBACK, Weights
from tests.helpers import write
from tests.llm.conftest import HELLO
from tests.llm.helpers import run, serving
from tests.llm.test_failures import failure

QUERY = np.repeat(np.arange(32, dtype=np.float32), 32).reshape(32, 32)  # each row is filled with its number
CONFIG = {
    "model_type": "llama",
    "vocab_size": 4,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 4,
    "num_hidden_layers": 1,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
}


def safetensors_repo(**config):
    data = (QUERY.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(data)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    vocabulary = {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}
    return {
        "config.json": json.dumps(CONFIG | config).encode(),
        "tokenizer.json": json.dumps({"pre_tokenizer": {"type": "ByteLevel"}, "model": vocabulary}).encode(),
        "tokenizer_config.json": b'{"chat_template": "{{ messages }}"}',
        "model.safetensors": len(header).to_bytes(8, "little") + header + data,
    }


class Hub:
    def __init__(self):
        self.repos = {}
        self.paths = []
        self.absent = 404

    def answer(self, path, body):
        self.paths.append(path)
        owner, name, action, _, *file = [*path.removeprefix("/api/models")[1:].split("/"), "", ""]
        files = self.repos.get(f"{owner}/{name}")
        if files is None:
            return self.absent, {"error": "no"}, {}
        if not action:
            return 200, {"id": f"{owner}/{name}"}, {}
        if action == "tree":
            return (
                200,
                [{"type": "file", "path": file, "size": len(data), "oid": "0"} for file, data in files.items()],
                {},
            )
        data = files[file[0]]
        return 200, data, {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha256(data).hexdigest()}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub()
    with serving(hub.answer) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield hub


def fetch(name):
    """In a process of its own, because the hub's client reads its address on import."""
    code = f"""
        try:
            Model({name!r}, cache=Path("models"), notify=print, progress=print).fetch()
        except ModelError as error:
            print("error:", error)
    """
    return run(code).splitlines()


def test_the_default_states_its_size_then_downloads_once(hub):
    hub.repos[DEFAULT] = {"Qwen3-4B-Q8_0.gguf": b"large", "Qwen3-4B-Q4_K_M.gguf": b"x" * 2_000_000}
    lines = fetch("local")
    assert lines[0] == f"Downloading {DEFAULT} (2 MB), once"
    assert lines[-1] == f"Downloading {DEFAULT} 2000000 2000000"
    assert Weights("local", Path("models")).path().name == "Qwen3-4B-Q4_K_M.gguf"
    hub.paths.clear()
    assert (fetch("local"), hub.paths) == ([], [])


@pytest.mark.parametrize("status", [403, 404])
def test_a_default_that_is_not_served_falls_back_aloud_and_for_good(hub, status):
    hub.absent = status
    hub.repos[FALLBACK] = safetensors_repo()
    assert f"does not serve {DEFAULT}; using {FALLBACK}" in fetch("local")[0]
    assert "SmolLM3" in Weights("local", Path("models")).path().name
    hub.paths.clear()
    assert (fetch("local"), hub.paths) == ([], [])


def test_the_fallback_of_an_earlier_version_goes_on_working(hub):
    write(Path("models/local.fallback"), "")
    earlier = write(Path("models/HuggingFaceTB--SmolLM2-1.7B-Instruct.gguf"), "")
    assert (fetch("local"), Weights("local", Path("models")).path()) == ([], earlier)


def test_a_network_failure_is_no_reason_to_fall_back(hub, monkeypatch, nowhere):
    monkeypatch.setenv("HF_ENDPOINT", nowhere)
    (line,) = fetch("local")
    assert line.startswith(f"error: could not download {DEFAULT}")


def test_a_named_repository_never_falls_back(hub):
    (line,) = fetch("local/lab/absent")
    assert line.startswith("error: the model hub does not serve lab/absent")


def test_conversion_quantises_and_interleaves_each_head(hub):
    hub.repos["lab/tiny"] = safetensors_repo()
    assert fetch("local/lab/tiny")[-1] == "Converting lab/tiny 1 1"
    reader = gguf.GGUFReader("models/lab--tiny.gguf")
    (tensor,) = reader.tensors
    assert (tensor.name, tensor.tensor_type.name) == ("blk.0.attn_q.weight", "Q8_0")
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round()
    assert list(rows[:10]) == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12]
    assert reader.fields["tokenizer.chat_template"].contents() == "{{ messages }}"


@pytest.mark.parametrize(("digits", "converts"), [(r"\p{N}{1,3}", True), (r"\p{N}", False)])
def test_smollm3_converts_if_it_splits_as_llama_does(hub, digits, converts):
    files = hub.repos["lab/tiny"] = safetensors_repo(model_type="smollm3")
    steps = [{"type": "Split", "pattern": {"Regex": digits}}, {"type": "ByteLevel"}]
    tokenizer = json.loads(files["tokenizer.json"]) | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
    files["tokenizer.json"] = json.dumps(tokenizer).encode()
    assert fetch("local/lab/tiny")[-1].startswith("Converting" if converts else "error: cannot convert")
    if converts:
        fields = gguf.GGUFReader("models/lab--tiny.gguf").fields
        assert [fields[key].contents() for key in ("general.architecture", "tokenizer.ggml.pre")] == [
            "smollm3",
            "llama-bpe",
        ]


@pytest.mark.parametrize("config", [{"model_type": "gpt2"}, {"rope_scaling": {"rope_type": "llama3"}}])
def test_another_layout_is_refused_before_its_weights_are_fetched(hub, config):
    hub.repos["lab/tiny"] = safetensors_repo(**config)
    assert fetch("local/lab/tiny")[-1].startswith("error: cannot convert lab/tiny")
    assert not any(path.endswith(".safetensors") for path in hub.paths)


def test_a_conversion_that_fails_leaves_no_model(hub):
    files = hub.repos["lab/tiny"] = safetensors_repo()
    files["model.safetensors"] = files["model.safetensors"][:-100]
    assert "damaged" in fetch("local/lab/tiny")[-1]
    assert list(Path("models").glob("lab*")) == []


def test_a_split_gguf_is_taken_whole():
    parts = {"m-Q4_K_M-00001-of-00002.gguf": 5, "m-Q4_K_M-00002-of-00002.gguf": 3}
    assert best_gguf({"mmproj-Q4_K_M.gguf": 1, "m-F16.gguf": 30, **parts}) == parts


def test_a_reply_never_downloads(hub, make):
    model = make("local")
    line = failure(model.reply, HELLO, max_tokens=5)
    assert "run `mdmem config model local` on a terminal to download it" in line
    assert (model.embedded, model.has_tools, hub.paths) == (True, False, [])


@pytest.mark.parametrize("name", ["local/absent.gguf", "local/word", "local/a/b/c"])
def test_a_name_that_stands_for_nothing_names_the_flag(make, name):
    assert "--model" in failure(make(name).fetch)


def test_a_damaged_file_is_a_quiet_failure(make, capfd):
    Path("bad.gguf").write_text("not a model")
    assert "could not load" in failure(make("local/bad.gguf").reply, HELLO, max_tokens=5)
    assert capfd.readouterr() == ("", "")


def test_a_hosted_model_has_nothing_to_fetch(make, notices):
    make("openai/mine").fetch()
    assert (notices, Path("models").exists()) == ([], False)
