"""What the coding agents' transcripts share: JSON lines, and content as a list of typed blocks."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from mdmem.importers import trust
from mdmem.importers.records import MEDIA, THINKING, TOOLS, UNREADABLE, Json, LeftOut, list_of, object_of, text_of

_TEXT = ("text", "input_text", "output_text")
_DECODER = json.JSONDecoder(strict=False)


def parsed(line: bytes) -> Json | None:
    try:
        value = _DECODER.decode(line.decode("utf-8", "replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def records(lines: Iterable[bytes], left_out: LeftOut) -> Iterator[Json]:
    """Yields the object on each line. A half-written line is counted, and is read next time if it is finished."""
    for line in lines:
        if (record := parsed(line)) is not None:
            yield record
        elif line.strip():
            left_out[UNREADABLE] += 1


def words(content: Any, left_out: LeftOut) -> str:
    """The text of a string, a block or a list of either."""
    found = []
    for block in content if isinstance(content, list) else [content or ""]:
        fields = object_of(block)
        kind = text_of(fields.get("type")).lower()
        if isinstance(block, str):
            found.append(block)
        elif "thinking" in kind or "reasoning" in kind or fields.get("thought"):
            left_out[THINKING] += 1
        elif kind in _TEXT or (not kind and "text" in fields):
            found.append(text_of(fields.get("text")))
        else:
            is_tool = "tool" in kind or "functionCall" in fields or "functionResponse" in fields
            left_out[TOOLS if is_tool else MEDIA] += 1
    return "\n\n".join(filter(None, found))


def fetching(content: Any) -> Iterator[str]:
    """The names of the tools called in `content` that read from outside the machine."""
    for block in map(object_of, list_of(content)):
        kind, name, arguments = text_of(block.get("type")), text_of(block.get("name")), block.get("input")
        if server := text_of(object_of(arguments).get("server") if name == "CallMcpTool" else block.get("server_name")):
            name = f"mcp__{server}"
        if kind.endswith("tool_use") and trust.fetches(name, arguments):
            yield name
