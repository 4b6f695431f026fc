"""One request through litellm, and its answer."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from mdmem.llm import loading
from mdmem.llm.failures import GARBLED, Failure, Kind, diagnose
from mdmem.llm.messages import Reply, ToolCall
from mdmem.llm.providers import facts
from mdmem.text import thinking

MOMENT = 0.2  # seconds
_END = object()


def whole(request: dict[str, Any], deadline: float) -> Any:
    """Returns an unstreamed response by the deadline."""
    # On a thread: litellm's timeout is for each read, so keep-alive bytes would block a plain call for ever.
    response: Future[Any] = Future()

    def ask() -> None:
        try:
            response.set_result(loading.litellm().completion(**request))
        except Exception as error:
            response.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    with _diagnosed(deadline):
        return response.result(timeout=deadline - time.monotonic())


def streamed(
    request: dict[str, Any], deadline: float, on_text: Callable[[str], None], on_wait: Callable[[float], None]
) -> Any:
    """Returns a streamed response, put together. `on_wait` is told often for how many seconds nothing has come."""
    chunks, heard = [], time.monotonic()
    with closing(_Stream(request)) as stream:
        while (chunk := stream.next(deadline)) is not _END:
            if chunk is not None:
                chunks.append(chunk)
                heard = time.monotonic()
            if chunk is not None and chunk.choices and (text := chunk.choices[0].delta.content):
                on_text(text)
            on_wait(time.monotonic() - heard)
    endings = (getattr(choice, "provider_specific_fields", None) for chunk in chunks for choice in chunk.choices)
    if any(GARBLED.fullmatch(str(ending.get("native_finish_reason"))) for ending in endings if ending):
        raise Failure(Kind.GARBLED)  # litellm calls it "stop"
    with _diagnosed(deadline):
        response = loading.litellm().stream_chunk_builder(chunks, messages=request["messages"])
    if details := [part for chunk in chunks if chunk.choices for part in _reasoning_details(chunk.choices[0].delta)]:
        response.choices[0].message.reasoning_details = details  # litellm leaves them in the pieces
    return response


def to_reply(response: Any, cost: float | None, after_a_tool: bool) -> Reply:
    """After a tool's result, a model that has said all that it had to say may end its turn with no words."""
    if not response or not response.choices:
        raise Failure(Kind.EMPTY)
    message, finish = response.choices[0].message, response.choices[0].finish_reason
    calls = tuple(
        ToolCall(call.id, call.function.name or "", call.function.arguments or "{}")
        for call in message.tool_calls or ()
    )
    text = thinking.answer(message.content or "")
    if finish == "content_filter":
        raise Failure(Kind.FILTERED)
    if not text.strip() and not calls and not (after_a_tool and finish == "stop"):
        raise Failure(Kind.SPENT if finish == "length" else Kind.EMPTY)
    thoughts = {
        name: value
        for name in ("thinking_blocks", "reasoning_content", "reasoning_items")
        if (value := getattr(message, name, None))
    }
    if details := _reasoning_details(message):
        thoughts["reasoning_details"] = details
    usage = response.usage
    return Reply(
        text,
        calls,
        usage.prompt_tokens,
        usage.completion_tokens,
        cost,
        finish == "length",
        thoughts,
        _first_word(response),
    )


def _reasoning_details(message: Any) -> list[Any]:
    """Returns OpenRouter's record of the thinking, in a message or a piece of one. Gemini needs it sent back."""
    fields = getattr(message, "provider_specific_fields", None) or {}
    return list(getattr(message, "reasoning_details", None) or fields.get("reasoning_details") or ())


def _first_word(response: Any) -> dict[str, float]:
    tokens = getattr(getattr(response.choices[0], "logprobs", None), "content", None)
    odds: dict[str, float] = {}
    for token in tokens[0].top_logprobs if tokens else ():
        word = token.token.strip().lower()
        odds[word] = odds.get(word, 0) + math.exp(token.logprob)
    return odds


def price(response: Any, model: str) -> float | None:
    try:
        cost = float(loading.litellm().completion_cost(response, model=model))
    except Exception:  # a bare Exception is how litellm says that it has no price
        return None
    return cost if cost or facts(model).get("input_cost_per_token") == 0 else None  # and so is 0, for a new model


class _Stream:
    """A stream that is read on a thread, so that its reader can leave even while the server says nothing."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._arrived: SimpleQueue[Any] = SimpleQueue()
        self._opened: Future[Any] = Future()
        self._is_left = self._is_flowing = False
        threading.Thread(target=self._read, args=(request,), daemon=True).start()

    def _read(self, request: dict[str, Any]) -> None:
        try:
            stream = loading.litellm().completion(**request, stream=True)
            self._opened.set_result(stream)
            while not self._is_left and (chunk := next(stream, None)) is not None:
                self._is_flowing = True
                self._arrived.put(chunk)
            # The last chunk says "stop" even when the connection just ended. These record what really arrived.
            is_whole = stream.received_finish_reason or stream.intermittent_finish_reason
            self._arrived.put(_END if is_whole else Failure(Kind.BROKEN))
        except Exception as error:
            self._arrived.put(error)
        if self._opened.done():
            _hang_up(self._opened)

    def next(self, deadline: float) -> Any:
        """Returns a chunk, `_END`, or None if nothing has come for a moment."""
        with _diagnosed(deadline), suppress(Empty):
            if time.monotonic() >= deadline:
                raise TimeoutError
            if isinstance(chunk := self._arrived.get(timeout=MOMENT), Exception):
                raise chunk
            return chunk
        return None

    def close(self) -> None:
        self._is_left = True
        if not self._is_flowing:  # else the reader hangs up: closing under a read can leave the socket open
            self._opened.add_done_callback(_hang_up)


def _hang_up(opened: Future[Any]) -> None:
    with suppress(Exception):  # the reading thread may be in the middle of it, and then ends at its next chunk
        opened.result().close()


@contextmanager
def _diagnosed(deadline: float) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # litellm lets through errors of openai, httpx and its own parsers
        if time.monotonic() >= deadline:
            raise Failure(Kind.TIMEOUT) from None
        raise error if isinstance(error, Failure) else diagnose(error) from None
