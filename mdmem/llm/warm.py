"""Asking through a process that has litellm loaded already. `keeper.py` is that process.

It listens on an abstract socket, which is no file and goes with it. Each side deals only with a process of the same
user in the same sandbox. Whatever fails before a request is taken, the caller makes that request itself.
"""

import errno
import json
import os
import re
import select
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from mdmem import errors
from mdmem.errors import ModelError, Notify
from mdmem.llm.messages import Reply, ToolCall

IS_POSSIBLE = sys.platform == "linux"
# All of the environment that the process starts with. A key reaches only the fork that makes one request.
_READ_AT_IMPORT = r"(?i)LITELLM_(?!.*KEY)\w+|\w+_PROXY|SSL_\w+|\w+_CA_BUNDLE|PYTHON\w+|LD_LIBRARY_PATH"
READY = b"!"
_PATIENCE = 60  # seconds for the process to take a request
_MOMENT = 0.2


class Job(NamedTuple):
    model: str
    api_base: str | None
    cache: str
    window: int | None
    arguments: dict[str, Any]
    is_streamed: bool


def standing(pid: int) -> list[str]:
    """Returns what a process may do: its user, groups, namespaces and confinement."""
    status = Path(f"/proc/{pid}/status").read_text()
    spaces = [os.readlink(f"/proc/{pid}/ns/{name}") for name in ("mnt", "net", "user", "pid")]
    return [*re.findall(r"(?m)^(?:Uid|Gid|Groups|CapEff|NoNewPrivs|Seccomp\w*):.*", status), *spaces]


def is_like_us(connection: socket.socket) -> bool:
    pid, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    with suppress(OSError):
        return bool(user == os.geteuid() and standing(pid) == standing(os.getpid()))
    return False


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.fullmatch(_READ_AT_IMPORT, name)}


def _address() -> str:
    """Returns the one name for this user, sandbox and login, so that there is never a second process."""
    return (
        f"\0mdmem-{sha256(ascii([standing(os.getpid()), os.environ.get('XDG_RUNTIME_DIR')]).encode()).hexdigest()[:32]}"
    )


def _version() -> str:
    """Returns a digest of all that the process has loaded. One that has another gives way to a new one."""
    litellm = find_spec("litellm")
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path((litellm and litellm.origin) or __file__)]
    stamps = [(str(file), file.stat().st_mtime_ns) for file in files]
    return sha256(ascii([sys.executable, stamps, sorted(_environment().items())]).encode()).hexdigest()


def start() -> bool:
    """Starts the process unless it runs, and returns whether one does."""
    try:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(_address())  # only one of several callers can
            # Listening is left to the process: a caller is told the id of whoever listens.
            command = [sys.executable, "-P", "-m", "mdmem.llm.keeper", str(listener.fileno()), _version()]
            quiet = subprocess.DEVNULL
            options: dict[str, Any] = {"stdin": quiet, "stdout": quiet, "stderr": quiet, "start_new_session": True}
            return not subprocess.call(command, env=_environment(), cwd="/", pass_fds=[listener.fileno()], **options)
    except OSError as error:
        return error.errno == errno.EADDRINUSE


def send(connection: socket.socket, kind: str, value: object = None) -> None:
    connection.sendall(json.dumps([kind, value], default=lambda item: item.model_dump()).encode() + b"\n")


def _events(connection: socket.socket) -> Iterator[tuple[str, Any]]:
    """Yields what arrives, and "quiet" whenever nothing has for a moment."""
    rest = b""
    while True:
        if not select.select([connection], [], [], _MOMENT)[0]:
            yield "quiet", None
        elif more := _received(connection):
            *lines, rest = (rest + more).split(b"\n")
            yield from map(json.loads, lines)
        else:
            return


def _received(connection: socket.socket) -> bytes:
    with suppress(ConnectionError):
        return connection.recv(1 << 16)
    return b""


def _taken(job: Job, refused: set[str]) -> socket.socket | None:
    """Returns a connection on which the job has been taken. The second try meets a new process, if the first ended."""
    for _ in range(2):
        with suppress(OSError), ExitStack() as closing:
            connection = closing.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(_PATIENCE)
            if not start():
                return None
            connection.connect(_address())
            if not is_like_us(connection):
                return None
            connection.sendall(_version().encode())
            if connection.recv(1) == READY:
                send(connection, "job", [job, sorted(refused), dict(os.environ), os.getcwd()])
                closing.pop_all()
                return connection
    return None


def ask(
    job: Job,
    refused: set[str],
    on_text: Callable[[str], None] | None,
    on_wait: Callable[[], None] | None,
    notify: Notify,
) -> Reply | None:
    """Returns the reply, or None if nothing was sent to the model. To leave is to stop the request."""
    if not (connection := _taken(job, refused)):
        return None
    with connection:
        for kind, value in _events(connection):
            if kind == "reply":
                refused.update(value.pop("refused"))
                return Reply(**value | {"tool_calls": tuple(ToolCall(**call) for call in value["tool_calls"])})
            if kind == "failed":
                raise getattr(errors, value[0], ModelError)(value[1])
            if kind == "notice":
                notify(value)
            elif kind == "text" and on_text:
                on_text(value)
            elif on_wait:
                on_wait()
    raise ModelError(f"The process that asked {job.model} was ended. Try again, or `mdmem config keep_warm off`.")
