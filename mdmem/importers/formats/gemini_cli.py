"""Gemini CLI's chats: one JSON object, or JSON lines that are replayed, since later ones amend earlier ones."""

import re
from collections.abc import Iterable, Iterator

from mdmem.importers import records, trust
from mdmem.importers.formats import blocks
from mdmem.importers.records import Json, LeftOut, Message, list_of, object_of, objects_of, text_of, time_of

TOOL = "gemini-cli"

_REFERENCED = "--- Content from referenced files ---"  # what an @path in the prompt was expanded to


def recognises(record: Json) -> bool:
    return "sessionId" in record and ("projectHash" in record or "startTime" in record or "messages" in record)


def read(name: str, lines: Iterable[bytes], left_out: LeftOut) -> records.Conversation | records.Skipped:
    return replay(name, blocks.records(lines, left_out), left_out)


def replay(name: str, entries: Iterable[Json], left_out: LeftOut) -> records.Conversation | records.Skipped:
    meta: Json = {}
    said: dict[str, Json] = {}
    for record in entries:
        if "$rewindTo" in record:
            while text_of(record["$rewindTo"]) in said:
                said.popitem()
                left_out[records.BRANCHES] += 1
        elif "$patch" in record:
            _patch(said, object_of(record["$patch"]))
        elif "type" in record:
            said[text_of(record.get("id")) or str(len(said))] = record
        else:
            # A new list of messages follows compression. What it leaves out was said all the same.
            meta |= object_of(record.get("$set", record))
            for message in objects_of(meta.pop("messages", None)):
                said[text_of(message.get("id")) or str(len(said))] = message
    if meta.get("kind") == "subagent":
        return records.Declined(name, records.SUBAGENT, TOOL)
    messages = [message for record in said.values() for message in _messages(record, left_out)]
    id, title = text_of(meta.get("sessionId")), text_of(meta.get("summary"))
    return records.Conversation(TOOL, id, messages, title, time_of(meta.get("startTime")))


def _patch(said: dict[str, Json], patch: Json) -> None:
    for update in [patch, *objects_of(patch.get("updates"))]:
        said.get(text_of(update.get("id")), {}).update(update)
    for id in list_of(patch.get("removeIds")):
        said.pop(text_of(id), None)


def _messages(record: Json, left_out: LeftOut) -> Iterator[Message]:
    kind, id, time = record.get("type"), text_of(record.get("id")), time_of(record.get("timestamp"))
    if kind == "user":
        text = blocks.words(record.get("displayContent") or record.get("content"), left_out).partition(_REFERENCED)[0]
        if re.match(r"\s*(?:/[a-z-]+(?:\s|$)|<state_snapshot>|System: |This is the Gemini CLI\.)", text):
            left_out[records.INJECTED] += 1
        else:
            yield Message("user", text, time, id)
    elif kind == "gemini":
        yield Message("assistant", blocks.words(record.get("content"), left_out), time, id)
        for call in objects_of(record.get("toolCalls")):
            left_out[records.TOOLS] += 1
            server = re.search(r"\((.+) MCP Server\)", text_of(call.get("displayName"))[:200])
            tool = f"mcp__{server[1]}" if server else text_of(call.get("name"))
            if trust.fetches(tool, call.get("args")):
                yield trust.fetched(tool, time, id)
    else:
        left_out[records.INJECTED] += 1
