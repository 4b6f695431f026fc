"""The parts of a request, in the shape that litellm takes."""

import json
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from mdmem.llm.messages import Message, Tool


def conversation(messages: Sequence[Message], *, tools: bool, cached: bool) -> list[Message]:
    """Returns the messages as they are to be sent. They are copied, because litellm edits what it is given."""
    copied = deepcopy(list(messages))
    if not tools:
        copied = _without_tool_messages(copied)
    if cached:  # Claude caches only up to a mark: the system message, and the history as far as its last reply
        replies = [at for at, message in enumerate(copied) if message["role"] == "assistant" and message["content"]]
        for at in [0] * (copied[0]["role"] == "system") + replies[-1:]:
            copied[at] = _cached(copied[at])
    return copied


def tool_list(tools: Sequence[Tool]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": deepcopy(vars(tool))} for tool in tools]


def json_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": deepcopy(schema)}}


def grammar(choices: Sequence[str]) -> str:
    return "root ::= " + " | ".join(json.dumps(word, ensure_ascii=False) for word in choices)


def _cached(message: Message) -> Message:
    text = message["content"]
    if not text or not isinstance(text, str):
        return message
    return {**message, "content": [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]}


def _without_tool_messages(messages: list[Message]) -> list[Message]:
    """Drops tool calls and turns results into plain text: providers refuse both in a request with no tools."""
    calls: dict[str, str] = {}
    plain: list[Message] = []
    for message in messages:
        if message.get("tool_calls"):
            for call in message["tool_calls"]:
                calls[call["id"]] = "{name}({arguments})".format_map(call["function"])
            if message.get("content"):
                plain.append({"role": "assistant", "content": message["content"]})
        elif message["role"] == "tool":
            call = calls.get(message["tool_call_id"], "a tool")
            result = f"Your call of {call} returned this data:\n{message['content']}"
            plain.append({"role": "user", "content": result})
        else:
            plain.append(message)
    return plain
