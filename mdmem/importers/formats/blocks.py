"""What the coding agents' transcripts share: JSON lines, and content as a list of typed blocks."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mdmem.importers import trust
from mdmem.importers.records import (
    INJECTED,
    MEDIA,
    THINKING,
    TOOLS,
    UNREADABLE,
    Json,
    LeftOut,
    Message,
    list_of,
    object_of,
    text_of,
)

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


def exchange(question: Json, answers: list[Any]) -> list[tuple[str, str]]:
    """Returns an agent's question with its options, and the person's answer, each with its role."""
    options = [text_of(object_of(option).get("label") or option) for option in list_of(question.get("options"))]
    asked = "\n- ".join([text_of(question.get("question") or question.get("title")), *options])
    chosen = [text_of(part) for answer in answers for part in list_of(answer) or [answer]]
    return [("assistant", asked), ("user", ". ".join(filter(None, chosen)))] if any(chosen) else []


def without_switches(messages: list[Message], left_out: LeftOut, mark: str = "") -> list[Message]:
    """Drops slash commands such as `/model opus`: they have a word or two, and the model does not answer them.

    `mark` starts the id of each command, where the agent tells them from a message that opens with a path.
    """

    def is_a_switch(at: int, message: Message) -> bool:
        is_answered = [message.role for message in messages[at + 1 : at + 2]] == ["assistant"]
        words = message.text.strip()
        is_speech = (is_answered and " " in words) if message.id.startswith(mark) else (is_answered or " " in words)
        return message.role == "user" and bool(re.fullmatch(r"/[\w:-]+(?: +[!-~]+){0,2}", words)) and not is_speech

    kept = [message for at, message in enumerate(messages) if not is_a_switch(at, message)]
    left_out[INJECTED] += len(messages) - len(kept)
    return kept
