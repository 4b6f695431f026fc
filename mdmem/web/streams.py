"""Server-sent events, from threads that block to pages that listen."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from starlette.responses import StreamingResponse

_QUIET_SECONDS = 15  # a write is what shows that a page has gone without saying so
_BETWEEN_SECONDS = 0.04


class HungUp(Exception):
    """Raised into work that no page waits for any more. In a model's stream, this closes it."""


class Stream:
    """A queue of events for one page. It is made on the event loop, and fed from any thread."""

    def __init__(self) -> None:
        self.ended = False
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()

    def send(self, kind: str, value: Any = None) -> None:
        """Queues an event. A `value` that is a function is called only if no later one of its kind is waiting."""
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._queue.put_nowait, (kind, value))

    def report(self, kind: str, value: Any) -> None:
        """Like `send`, but raises `HungUp` if the stream has ended. Call it where the work may stop."""
        self.check()
        self.send(kind, value)

    def check(self) -> None:
        if self.ended:
            raise HungUp

    def end(self) -> None:
        self.ended = True
        self.send("end")

    def response(self, afterwards: Callable[[], None] = lambda: None) -> StreamingResponse:
        return StreamingResponse(self._events(afterwards), media_type="text/event-stream")

    async def _events(self, afterwards: Callable[[], None]) -> AsyncIterator[str]:
        try:
            while True:
                waiting = await self._waiting()
                latest = {kind: at for at, (kind, _) in enumerate(waiting)}
                for at, (kind, value) in enumerate(waiting):
                    if not callable(value) or at == latest[kind]:
                        yield f"data: {json.dumps({'kind': kind, 'value': value() if callable(value) else value})}\n\n"
                    if kind == "end":
                        return
                await asyncio.sleep(_BETWEEN_SECONDS)
        finally:
            self.ended = True
            afterwards()

    async def _waiting(self) -> list[tuple[str, Any]]:
        try:
            async with asyncio.timeout(_QUIET_SECONDS):
                first = await self._queue.get()
        except TimeoutError:
            return [("quiet", None)]
        return [first, *(self._queue.get_nowait() for _ in range(self._queue.qsize()))]
