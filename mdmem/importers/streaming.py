"""The items of a JSON file of any size, one at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any

import ijson

from mdmem.errors import Refused

# What one item may take in memory, roughly: its text, and a share for each value.
MAX_ITEM_BYTES = 96 * 1024 * 1024
ITEMS_LOOKED_AT = 20  # to tell a file's format
_LONGEST_STRING = 32 * 1024 * 1024
_VALUE_BYTES = 100
_CHUNK = 256 * 1024
_WRAPPER = "conversations"
# JavaScript writes half an emoji where it has cut a string. The parser would give up on the whole file.
_SURROGATES = re.compile(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")

Events = Iterator[tuple[str, Any]]


class TooLarge:
    """Stands for an item that was skipped because of its size."""


class _Utf8:
    """Reads a stream in any Unicode encoding as valid UTF-8."""

    def __init__(self, stream: IO[bytes], head: bytes) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder(json.detect_encoding(head))("replace")
        self._pending = ""
        self.unparsed = 0  # bytes since the parser last finished a value

    def read(self, size: int) -> bytes:
        while size:
            data = self._stream.read(size)
            self.unparsed += len(data)
            if self.unparsed > _LONGEST_STRING:
                raise Refused(f"it has a single value of over {_LONGEST_STRING >> 20} MB")
            text = self._pending + self._decoder.decode(data, final=not data)
            cut = max(text.rfind(" "), text.rfind(",")) + 1 if data else len(text)  # never inside an escape
            text, self._pending = text[:cut], text[cut:]
            if text or not data:
                return _whole_characters(text).encode()
        return b""


def _whole_characters(text: str) -> str:
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _SURROGATES.sub(lambda match: "\ufffd" if match[1] else match[0], text)


def items(stream: IO[bytes], head: bytes) -> Iterator[Any]:
    """Yields the items of a list, or of `{"conversations": [...]}`. Any other value is one item."""
    source = _Utf8(stream, head)
    events = ijson.basic_parse(source, buf_size=_CHUNK, multiple_values=True, allow_comments=True)
    try:
        for event, value in events:
            if event == "start_array":
                yield from _list_items(events, source)
            elif event == "start_map":
                yield from _object_items(events, source)
            else:
                yield value
    except ijson.JSONError as error:
        fault = error.args[0].decode("utf-8", "replace") if isinstance(error.args[0], bytes) else str(error)
        raise Refused(f"its JSON is broken ({fault.splitlines()[0].strip(' .')}), so the rest was not read") from error


def _list_items(events: Events, source: _Utf8) -> Iterator[Any]:
    for event, value in events:
        if event == "end_array":
            return
        yield _build_value(event, value, events, source, MAX_ITEM_BYTES)[0]


def _object_items(events: Events, source: _Utf8) -> Iterator[Any]:
    whole: dict[str, Any] = {}
    wrapped, room = False, MAX_ITEM_BYTES
    for event, key in events:
        if event == "end_map":
            break
        event, value = next(events)
        if key == _WRAPPER and event == "start_array":
            wrapped = True
            yield from _list_items(events, source)
        elif room >= 0:
            whole[key], room = _build_value(event, value, events, source, room - len(key))
        else:
            _build_value(event, value, events, source, room)
    if not wrapped:
        yield whole if room >= 0 else TooLarge()


def _build_value(event: str, value: Any, events: Events, source: _Utf8, room: int) -> tuple[Any, int]:
    """Returns the value that begins with this event, and the room left. Unlike ijson's builder, it has a limit."""
    top: list[Any] = []
    parents: list[Any] = []
    inside: Any = top
    key = None
    while room >= 0:
        source.unparsed = 0
        if event == "map_key":
            key = value
            room -= len(key)
        elif event in ("end_map", "end_array"):
            inside = parents.pop()
        else:
            made = {} if event == "start_map" else [] if event == "start_array" else value
            room -= _VALUE_BYTES + (len(value) if event == "string" else 0)
            if type(inside) is list:
                inside.append(made)
            else:
                inside[key] = made
            if made is not value:
                parents.append(inside)
                inside = made
        if not parents:
            return top[0] if room >= 0 else TooLarge(), room
        event, value = next(events)
    depth = len(parents)
    while depth := depth + event.startswith("start") - event.startswith("end"):
        source.unparsed = 0
        event, _ = next(events)
    return TooLarge(), room
