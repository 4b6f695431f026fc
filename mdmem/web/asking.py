"""Asking the page about a change, from the thread of a reply that waits for the answer."""

import os
from queue import Empty, SimpleQueue

from mdmem.chat.authoring import Proposed
from mdmem.errors import NotFound
from mdmem.web.streams import Stream

_MOMENT = 0.2  # seconds between looks at whether the page is still there


class Questions:
    def __init__(self) -> None:
        self._open: dict[str, SimpleQueue[str | None]] = {}

    def ask(self, stream: Stream, change: Proposed) -> str | None:
        key = os.urandom(8).hex()
        answer = self._open[key] = SimpleQueue()
        try:
            stream.report("asking", {"key": key, **vars(change)})
            while True:
                try:
                    return answer.get(timeout=_MOMENT)
                except Empty:
                    stream.check()
        finally:
            del self._open[key]

    def answer(self, key: str, text: str | None) -> None:
        if not (waiting := self._open.get(key)):
            raise NotFound("That reply has ended. A document that it proposed waits in Review.")
        waiting.put(text)
