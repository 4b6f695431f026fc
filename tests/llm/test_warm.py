"""The process that keeps litellm loaded between commands."""

import os
import signal
import socket
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from mdmem.llm import warm
from tests.helpers import MDMEM, mdmem
from tests.scripted import KEY

pytestmark = pytest.mark.skipif(not warm.IS_POSSIBLE, reason="Linux only")


def keeper():
    with suppress(ConnectionRefusedError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(warm._address())
        return struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    return None


@pytest.fixture(autouse=True)
def our_own_keeper(memory, server, monkeypatch, tmp_path):
    monkeypatch.delenv("MDMEM_KEEP_WARM")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))  # a part of its address
    for name, value in server.env().items():
        monkeypatch.setenv(name, value)
    yield
    if started := keeper():
        os.kill(started, signal.SIGTERM)


def test_one_process_serves_each_command_with_that_commands_key(server, monkeypatch):
    server.say("One.")
    assert mdmem("chat", "Hello").stdout == "One.\n"
    started = keeper()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-made-up-key")
    server.call("recall", query="kiln")
    server.say("Two.")
    assert mdmem("chat", "Hello").stdout == "Two.\n"
    assert [headers["Authorization"] for headers in server.headers[:2]] == [
        f"Bearer {KEY}",
        "Bearer sk-another-made-up-key",
    ]
    assert started and keeper() == started and b"sk-" not in Path(f"/proc/{started}/environ").read_bytes()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")  # litellm reads this once, so the process must be a new one
    server.fail(401)
    assert "OPENAI_API_KEY" in mdmem("chat", "Hello", code=4).stderr and keeper() != started


def test_ending_the_command_ends_its_request(server):
    server.say("word " * 2000, delay=0.05)
    with subprocess.Popen([*MDMEM, "chat", "Hello"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as command:
        while not server.requests and command.poll() is None:
            server.hung_up.wait(0.05)
        command.kill()
    assert server.hung_up.wait(60)


def test_it_can_be_turned_off_and_a_library_never_starts_it(memory, server):
    server.otherwise = lambda _: "Hello."
    memory.chat("Hello")
    memory.config("keep_warm", "off")
    assert (mdmem("chat", "Hello").stdout, keeper()) == ("Hello.\n", None)


def test_it_ends_when_idle():
    code = "import socket; from mdmem.llm import keeper as k; k.IDLE_SECONDS = 0.1; k._load = int\n"
    code += "k.serve(socket.create_server(('127.0.0.1', 0)), b'1')"
    subprocess.run([MDMEM[0], "-c", code], timeout=60, check=True)


def test_a_process_in_another_sandbox_is_not_dealt_with(monkeypatch):
    ours, _theirs = socket.socketpair()
    with ours, _theirs:
        assert warm.is_like_us(ours)
        standings = iter([["NoNewPrivs: 1"], ["NoNewPrivs: 0"]])
        with monkeypatch.context() as patch:
            patch.setattr(warm, "standing", lambda _: next(standings))
            assert not warm.is_like_us(ours)
