"""What every request must get past: the token, then Host and Origin. Every response gets the same strict headers."""

import ipaddress
from hmac import compare_digest
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types markdown"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    """Refuses requests without the token, or from another host or origin.

    The token is in the query of the page itself, and starts the path of all that the page loads.
    It is in no cookie, since a browser sends those to every port of a host.
    """

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app = app
        self._token = token.encode()
        self._host = host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_strictly(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message.get("headers", ()), *_HEADERS]}
            await send(message)

        path, headers = self._path_behind_token(scope), Headers(scope=scope)
        app: ASGIApp = self._app
        if path is None:
            app = PlainTextResponse("Open the whole address that `mdmem ui` printed, with its token.\n", 401)
        elif not self._is_our_name(host := headers.get("host", "")):
            app = PlainTextResponse("This is not a name that `mdmem ui` answers to. Give it with --host.\n", 403)
        elif headers.get("origin", f"http://{host}") != f"http://{host}":
            app = PlainTextResponse("Only mdmem's own page may ask this.\n", 403)
        await app({**scope, "path": path}, receive, send_strictly)

    def _path_behind_token(self, scope: Scope) -> str | None:
        first, _, rest = scope["path"].removeprefix("/").partition("/")
        if scope["path"] == "/":
            first = parse_qs(scope["query_string"].decode("latin-1")).get("token", [""])[0]
        return f"/{rest}" if compare_digest(first.encode("utf-8", "replace"), self._token) else None

    def _is_our_name(self, host: str) -> bool:
        """True if we answer to `host`. On every interface any numeric address will do: rebinding needs a name."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in (self._host, "localhost"):
                return True
            asked, bound = ipaddress.ip_address(name), ipaddress.ip_address(self._host)
        except ValueError:
            return False
        return bound.is_unspecified or asked == bound
