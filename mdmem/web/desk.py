"""What the routes share: the open memory, work in progress, and the form of an answer."""

import json
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Body, Depends, Request, Response

from mdmem.chat.conversation import Conversation
from mdmem.errors import MdmemError, Notify
from mdmem.formats.notes import Note
from mdmem.memory import Memory
from mdmem.recall.request import Hit
from mdmem.text import secrets
from mdmem.web import markup
from mdmem.web.asking import Questions
from mdmem.web.live import Live
from mdmem.web.streams import HungUp, Stream

if TYPE_CHECKING:
    from mdmem.consolidate.preview import Preview

# Where the core's notices go: into the answer to the request, or the stream of the work, that caused them.
_listener: ContextVar[list[str] | Stream | None] = ContextVar("listener", default=None)
_LAST_WORDS_SECONDS = 1.0


@dataclass
class Talk:
    """A conversation that is open. A transcript does not say what each turn recalled, so `answers` does, by turn."""

    conversation: Conversation
    answers: dict[int, dict[str, Any]] = field(default_factory=dict)
    turn: threading.Lock = field(default_factory=threading.Lock)


class Desk:
    def __init__(self, path: str, model: str | None, api_base: str | None, notify: Notify) -> None:
        """Opens the memory. `notify` gets the notices that no request has caused."""
        self._terminal = notify
        self.warnings: list[str] = []  # from opening, such as of a store that is here and not accepted
        self._tell_pages: Notify = self.warnings.append
        self.memory = Memory.open(
            path, model=model, api_base=api_base, surface="ui", notify=self._notify, progress=self._progress
        )
        self.files = self.memory.files()
        self.live = Live(self.files.changes, lambda error: self._notify(failure(error)["error"]))
        self._tell_pages = self.live.notify
        self.talks: dict[str, Talk] = {}
        self.previews: dict[str, Preview] = {}
        self.questions = Questions()
        self._working: dict[threading.Thread, Stream] = {}

    def _notify(self, message: str) -> None:
        listener = _listener.get()
        if isinstance(listener, Stream):
            listener.send("notice", message)
        elif listener is not None:
            listener.append(message)
        else:
            self._terminal(message)
            self._tell_pages(message)

    def _progress(self, what: str, done: int, total: int) -> None:
        if isinstance(listener := _listener.get(), Stream):
            listener.report("progress", {"what": what, "done": done, "total": total})

    def answer(self, result: object = None) -> Response:
        return as_json({"result": self.plain(result)})

    def plain(self, value: Any) -> Any:
        """Returns a result as plain JSON values, without paths: the page knows a file only by its citation."""
        if is_dataclass(value):
            shown = {key: item for key, item in vars(value).items() if key not in ("path", "extra")}
            if isinstance(value, Note):
                shown["citation"] = self.files.citation(value)
            if isinstance(value, Hit):
                shown["text"] = markup.excerpt(value.text)
            return self.plain(shown)
        if isinstance(value, dict):
            return {key: self.plain(item) for key, item in value.items()}
        return list(map(self.plain, value)) if isinstance(value, list | tuple) else value

    def work(self, job: Callable[[Stream], object]) -> Response:
        """Streams a job that waits on a model, from a thread that cannot keep the server from ending."""
        stream = Stream()

        def run() -> None:
            _listener.set(stream)
            try:
                stream.send("result", self.plain(job(stream)))
            except HungUp:
                pass
            except Exception as error:
                stream.send("failed", failure(error))
            finally:
                stream.end()
                del self._working[thread]

        thread = threading.Thread(target=run, daemon=True)
        self._working[thread] = stream
        thread.start()
        return stream.response()

    def hang_up(self) -> None:
        self.live.close()
        for stream in list(self._working.values()):
            stream.end()

    def close(self) -> None:
        """Ends all work and closes the memory. A reply that was cut short gets a moment to reach its transcript."""
        self.hang_up()
        deadline = time.monotonic() + _LAST_WORDS_SECONDS
        for thread in list(self._working):
            thread.join(max(deadline - time.monotonic(), 0))
        self.memory.close()


def failure(error: Exception) -> dict[str, str]:
    expected = isinstance(error, MdmemError)
    words = str(error) if expected else f"This is a bug in mdmem ({type(error).__name__}: {error})."
    return {"error": secrets.redact(words), "kind": type(error).__name__ if expected else "Bug"}


def as_json(content: dict[str, Any], status: int = 200) -> Response:
    listener = _listener.get()
    notices = listener if isinstance(listener, list) else []
    return Response(json.dumps(content | {"notices": notices}), status, media_type="application/json")


async def _for_request(request: Request) -> Desk:
    _listener.set([])
    desk: Desk = request.app.state.desk
    return desk


AtDesk = Annotated[Desk, Depends(_for_request)]
# Fields of a request's JSON.
Text = Annotated[str, Body(embed=True)]
MaybeText = Annotated[str | None, Body(embed=True)]
Flag = Annotated[bool, Body(embed=True)]
