"""One request through litellm, and its answer."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any

from mdmem.llm import loading
from mdmem.llm.failures import Failure, Kind, diagnose
from mdmem.llm.messages import Reply, ToolCall
from mdmem.text import thinking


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


def streamed(request: dict[str, Any], deadline: float, on_text: Callable[[str], None]) -> Any:
    chunks = []
    with closing(_chunks(request, deadline)) as stream:
        for chunk in stream:
            chunks.append(chunk)
            if chunk.choices and (text := chunk.choices[0].delta.content):
                on_text(text)
    with _diagnosed(deadline):
        return loading.litellm().stream_chunk_builder(chunks, messages=request["messages"])


def to_reply(response: Any, cost: float | None) -> Reply:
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
    if not text.strip() and not calls:
        raise Failure(Kind.SPENT if finish == "length" else Kind.EMPTY)
    thoughts = {
        name: value
        for name in ("thinking_blocks", "reasoning_content", "reasoning_items")
        if (value := getattr(message, name, None))
    }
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


def _first_word(response: Any) -> dict[str, float]:
    tokens = getattr(getattr(response.choices[0], "logprobs", None), "content", None)
    odds: dict[str, float] = {}
    for token in tokens[0].top_logprobs if tokens else ():
        word = token.token.strip().lower()
        odds[word] = odds.get(word, 0) + math.exp(token.logprob)
    return odds


def price(response: Any, model: str) -> float | None:
    try:
        return float(loading.litellm().completion_cost(response, model=model))
    except Exception:  # a bare Exception is how litellm says that it has no price
        return None


def _chunks(request: dict[str, Any], deadline: float) -> Generator[Any, None, None]:
    """Yields a stream's chunks. As a generator, it never takes what the consumer raises for the model's failure."""
    with _diagnosed(deadline):
        stream = loading.litellm().completion(**request, stream=True)
        watchdog = threading.Timer(deadline - time.monotonic(), stream.close)
        watchdog.daemon = True
        try:
            watchdog.start()
            yield from iter(lambda: next(stream, None), None)
        finally:
            watchdog.cancel()
            stream.close()
        # The last chunk says "stop" even when the connection just ended. These record what really arrived.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise Failure(Kind.BROKEN)


@contextmanager
def _diagnosed(deadline: float) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # litellm lets through errors of openai, httpx and its own parsers
        if time.monotonic() >= deadline:
            raise Failure(Kind.TIMEOUT) from None
        raise error if isinstance(error, Failure) else diagnose(error) from None
