"""Listening on a port, and ending promptly."""

import errno
import ipaddress
import os
import secrets
import socket

import uvicorn

from mdmem import disk
from mdmem.errors import UsageError
from mdmem.web import app
from mdmem.web.desk import Desk
from mdmem.web.guard import Guard

_GRACE_SECONDS = 2  # for a save that is under way


class Server(uvicorn.Server):
    """The page's server. It listens as soon as it is made, so its address can be given out before it runs."""

    def __init__(self, desk: Desk, host: str, port: int) -> None:
        self._desk = desk
        self._socket = _listening(host, port)
        bound, port = self._socket.getsockname()[:2]
        interface, token = ipaddress.ip_address(bound), secrets.token_urlsafe(24)
        name = ("::1" if interface.version == 6 else "127.0.0.1") if interface.is_unspecified else host
        self.address = f"http://{f'[{name}]' if ':' in name else name}:{port}/?token={token}"
        self.is_private = interface.is_loopback
        self.is_everywhere = interface.is_unspecified
        config = uvicorn.Config(
            Guard(app.create(desk, token), token, host),
            ws="none",
            lifespan="off",
            access_log=False,  # every path has the token in it
            log_level="error" if os.environ.get("MDMEM_DEBUG") else "critical",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        with self._socket:
            self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._desk.hang_up()  # or uvicorn would wait for streams that never end
        await super().shutdown(sockets)


def _listening(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(f"Port {port} is in use. Give another with --port, or 0 for any free one.") from error
        cause = disk.cause(error).partition(" (while")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}. Check --host and --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms for an ACK
    return listener
