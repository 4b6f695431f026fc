"""The process that keeps litellm loaded. It forks for each request, so it never holds a message or a key itself."""

import json
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

IDLE_SECONDS = 300


def serve(listener: socket.socket, version: bytes) -> None:
    from mdmem.llm import warm

    listener.settimeout(IDLE_SECONDS)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no fork is waited for
    _load()
    with suppress(TimeoutError):
        while True:
            with listener.accept()[0] as connection:
                wanted = _wanted_version(connection, len(version)) if warm.is_like_us(connection) else b""
                if wanted and wanted != version:
                    listener.close()  # before the connection, so that its caller finds the name free
                    return
                if wanted and not os.fork():
                    listener.close()
                    _in_fork(connection)


def _wanted_version(connection: socket.socket, length: int) -> bytes:
    with suppress(OSError):
        if select.select([connection], [], [], 5)[0]:
            return connection.recv(length)
    return b""


def _load() -> None:
    import gc
    from importlib import import_module

    from mdmem.llm import loading

    gc.disable()
    loading.litellm()
    for name in loading.AT_FIRST_REQUEST:
        with suppress(ImportError):
            import_module(name)
    gc.freeze()


def _in_fork(connection: socket.socket) -> NoReturn:
    from mdmem.errors import MdmemError
    from mdmem.llm import warm

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        connection.sendall(warm.READY)
        _answer(connection)
    except Exception as error:
        said = str(error) if isinstance(error, MdmemError) else f"This is a bug in mdmem ({error!r})."
        warm.send(connection, "failed", [type(error).__name__, said])
    finally:
        os._exit(0)


def _answer(connection: socket.socket) -> None:
    from dataclasses import asdict

    from mdmem.llm import Model, loading, warm

    with connection.makefile("rb") as lines:
        _, (fields, options, environment, folder) = json.loads(lines.readline())
    job, refused, send = warm.Job(*fields), set(options), partial(warm.send, connection)
    os.environ.update(environment | loading.ENVIRONMENT)
    os.chdir(folder)
    threading.Thread(target=_end_with, args=(connection,), daemon=True).start()
    notify = partial(send, "notice")
    model = Model(
        job.model,
        api_base=job.api_base,
        cache=Path(job.cache),
        window=job.window,
        notify=notify,
        progress=lambda *_: None,
    )
    reply = model.exchange(job.arguments, refused, partial(send, "text") if job.is_streamed else None)
    send("reply", asdict(reply) | {"refused": sorted(refused)})


def _end_with(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)
    os._exit(0)


if __name__ == "__main__":
    bound = socket.socket(fileno=int(sys.argv[1]))
    listening, tell = os.pipe()
    if os.fork():  # whoever started us waits only until we listen, and is not our parent
        os.close(tell)
        os._exit(0 if os.read(listening, 1) else 1)
    bound.listen(64)
    os.write(tell, b"!")
    serve(bound, sys.argv[2].encode())
