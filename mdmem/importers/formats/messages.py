"""A plain JSON list of `role` and `content` messages, as most model APIs take them."""

from collections.abc import Iterable, Iterator
from typing import Any

from mdmem import disk
from mdmem.errors import Refused
from mdmem.importers import records, trust
from mdmem.importers.formats import blocks
from mdmem.importers.records import Json, LeftOut, Message, list_of, object_of, objects_of, text_of, time_of

TOOL = "json"

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}
_TIMES = ("timestamp", "time", "created_at", "create_time", "created", "date")


def is_message(item: Json) -> bool:
    item = _lower(item)
    return isinstance(item.get("role"), str) and ("content" in item or "parts" in item)


def is_wrapped(item: Json) -> bool:
    return any(map(is_message, objects_of(item.get("messages"))[:5]))


def unwrap(item: Json, left_out: LeftOut) -> Iterator[records.Record]:
    yield read(list_of(item["messages"]), _time(item), left_out)._replace(title=text_of(item.get("title")))


def read(items: Iterable[Any], saved: str | None, left_out: LeftOut) -> records.Conversation:
    """Reads a list of messages as one conversation. If they have no times, it dates from `saved`."""
    messages: list[Message] = []
    room = disk.MAX_FILE_BYTES
    for item in items:
        for message in _messages(_lower(object_of(item)), left_out):
            messages.append(message)
            room -= len(message.text) + 40
        if room < 0:
            raise Refused(f"it is one conversation of over {disk.MAX_FILE_BYTES >> 20} MB; split it")
    created = next((message.time for message in messages if message.time), saved)
    return records.Conversation(TOOL, "", messages, "", created)


def _messages(item: Json, left_out: LeftOut) -> Iterator[Message]:
    written, content = text_of(item.get("role")).strip().lower(), item.get("content") or item.get("parts")
    answered = any(block.get("type") == "tool_result" or "functionResponse" in block for block in objects_of(content))
    if written in ("tool", "function") or answered:  # nothing says that it was a local one
        left_out[records.TOOLS] += not answered
        yield trust.fetched(text_of(item.get("name")) or "tool", _time(item))
    if written in _ROLES:
        yield Message(_ROLES[written], blocks.words(content, left_out), _time(item))
    elif written in ("system", "developer"):
        left_out[records.INJECTED] += 1
    elif written not in ("tool", "function"):
        left_out["messages of an unknown role"] += 1


def _lower(item: Json) -> Json:
    return {key.strip().lower(): value for key, value in item.items()}


def _time(item: Json) -> str | None:
    return next(filter(None, (time_of(item.get(key)) for key in _TIMES)), None)
