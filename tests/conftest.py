"""Every test gets a home of its own, no keys, and no way to reach the person's git settings or Ollama."""

import os
import signal
import socket
from pathlib import Path

import pytest

from mdmem import Memory
from tests.helpers import make_repository
from tests.scripted import ScriptedServer

# Downloaded models are kept between runs, outside the temporary homes.
MODEL_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
_PRIVATE = (
    "_API_KEY",
    "_API_BASE",
    "_BASE_URL",
    "_AUTH_TOKEN",
    "EDITOR",
    "VISUAL",
    "NO_COLOR",
    "_CONFIG_DIR",
    "CODEX_HOME",
)


def pytest_configure():
    # A run in the background inherits an ignored Ctrl-C, and would pass that on to the programs under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def nowhere():
    """An address of our own at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, nowhere):
    person = tmp_path / "home"
    person.mkdir()
    (person / ".gitconfig").write_text("[user]\n\tname = Test Person\n\temail = test@example.invalid\n")
    for name in list(os.environ):
        if name.startswith(("MDMEM_", "GIT_", "XDG_", "CLAUDE_")) or name.endswith(_PRIVATE):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(person))
    monkeypatch.setenv("USERPROFILE", str(person))
    monkeypatch.setenv("MDMEM_HOME", str(person / ".mdmem"))
    monkeypatch.setenv("MDMEM_KEEP_WARM", "off")  # or tests would share a process, and leave it running
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)
    monkeypatch.setenv("OLLAMA_HOST", nowhere)
    monkeypatch.chdir(tmp_path)
    return person / ".mdmem"


@pytest.fixture(autouse=True)
def extras(request, monkeypatch):
    """In this process, mdmem is as it is without onnxruntime, unless a test is marked for it."""
    if not request.node.get_closest_marker("semantic"):
        monkeypatch.setattr("mdmem.index.embeddings.installed", lambda: False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A git repository with one commit and no store yet. It is the working folder."""
    folder = make_repository(tmp_path / "shop")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def notices():
    return []


@pytest.fixture
def memory(project, notices):
    with Memory.open(project, notify=notices.append) as opened:
        opened.init()
        yield opened


@pytest.fixture
def store(memory, project):
    return project / ".mdmem"


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def model(server, monkeypatch):
    """The scripted server, set as the model in the OpenAI wire format."""
    for name, value in server.env("openai").items():
        monkeypatch.setenv(name, value)
    return server
