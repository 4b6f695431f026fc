"""Telling open pages that something has changed. Files are polled only while a page listens."""

import threading
import time
from collections.abc import Callable

from starlette.responses import StreamingResponse

from mdmem.web.streams import Stream

_SHORTEST_REST = 0.2  # seconds
_REST_PER_LOOK = 6  # so polling takes a seventh of one core at most


class Live:
    def __init__(self, changes: Callable[[], bool], failed: Callable[[Exception], None]) -> None:
        self._changes = changes
        self._failed = failed
        self._pages: frozenset[Stream] = frozenset()  # replaced whole, since the polling thread reads it
        self._wanted = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._poll, name="watch files", daemon=True)
        self._thread.start()

    def listen(self) -> StreamingResponse:
        stream = Stream()
        self._pages |= {stream}
        self._wanted.set()
        return stream.response(lambda: self._leave(stream))

    def _leave(self, stream: Stream) -> None:
        self._pages -= {stream}
        if not self._pages and not self._closed.is_set():
            self._wanted.clear()

    def notify(self, message: str) -> None:
        for page in self._pages:
            page.send("notice", message)

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        for page in self._pages:
            page.end()

    def _poll(self) -> None:
        known: frozenset[Stream] = frozenset()
        failure, cost = "", 0.0
        while self._wanted.wait() and not self._closed.is_set():
            pages, start = self._pages, time.thread_time()
            try:
                changed, failure = self._changes(), ""
            except Exception as error:  # such as a setting that is half typed; the next look may succeed
                if failure != str(error):
                    self._failed(error)
                changed, failure = False, str(error)
            # A page that has just come may have missed a change since it loaded.
            for page in pages if changed else pages - known:
                page.send("changed")
            known = pages
            cost = min(time.thread_time() - start, 2 * cost + 0.01)  # indexing once is no reason to rest long
            self._closed.wait(max(_SHORTEST_REST, _REST_PER_LOOK * cost))
