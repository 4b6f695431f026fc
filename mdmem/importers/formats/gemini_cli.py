"""Gemini CLI's chats: one JSON object, or JSON lines that are replayed, since later ones amend earlier ones."""

import re
from collections.abc import Iterable, Iterator

from mdmem.importers import records, trust
from mdmem.importers.formats import blocks
from mdmem.importers.records import Json, LeftOut, Message, list_of, object_of, objects_of, text_of, time_of

TOOL = "gemini-cli"

_MADE_UP = "Got it. Thanks for the additional context"
_FEEDBACK = r"(?s)Plan rejected\. User feedback: (.+?)(?:\n\nThe plan is stored at|\Z)"
_REFERENCED = "--- Content from referenced files ---"  # what an @path in the prompt was expanded to


def recognises(record: Json) -> bool:
    return "sessionId" in record and ("projectHash" in record or "startTime" in record or "messages" in record)


def read(name: str, lines: Iterable[bytes], left_out: LeftOut) -> records.Conversation | records.Skipped:
    return replay(name, blocks.records(lines, left_out), left_out)


def replay(name: str, entries: Iterable[Json], left_out: LeftOut) -> records.Conversation | records.Skipped:
    meta: Json = {}
    history = _History(left_out)
    for record in entries:
        if "$rewindTo" in record:
            history.rewind(text_of(record["$rewindTo"]))
        elif "$patch" in record:
            history.patch(object_of(record["$patch"]))
        elif "type" in record:
            history.add(record)
        else:
            # A new list of messages follows compression. What it leaves out was said all the same.
            meta |= object_of(record.get("$set", record))
            listed = objects_of(meta.pop("messages", None))
            for message in listed:
                history.add(message)
            history.is_compressing &= not listed
    if meta.get("kind") == "subagent":
        return records.Declined(name, records.SUBAGENT, TOOL)
    messages = [message for record in history.said.values() for message in _messages(record, left_out)]
    id, title = text_of(meta.get("sessionId")), text_of(meta.get("summary"))
    return records.Conversation(
        TOOL, id, blocks.without_switches(messages, left_out), title, time_of(meta.get("startTime"))
    )


class _History:
    """The records by id. Compression writes a summary, a made-up reply and the last turns again, under new ids."""

    def __init__(self, left_out: LeftOut) -> None:
        self.said: dict[str, Json] = {}
        self.is_compressing = False
        self._left_out = left_out
        self._copies: set[str] = set()

    def add(self, record: Json) -> None:
        id, words = text_of(record.get("id")) or str(len(self.said)), _words(record)
        if id not in self.said and id not in self._copies:
            if record.get("type") == "user" and words.lstrip().startswith("<state_snapshot>"):
                self.is_compressing = True
            elif self.is_compressing and (words.startswith(_MADE_UP) or words in map(_words, self.said.values())):
                self._copies.add(id)
                self._left_out[records.INJECTED] += 1
        if id not in self._copies:
            self.said[id] = record

    def rewind(self, id: str) -> None:
        while id in self.said:
            self.said.popitem()
            self._left_out[records.BRANCHES] += 1

    def patch(self, patch: Json) -> None:
        for update in [patch, *objects_of(patch.get("updates"))]:
            self.said.get(text_of(update.get("id")), {}).update(update)
        removed = list_of(patch.get("removeIds"))
        for id in () if self.is_compressing else removed:
            # A resume drops each prompt that a hook added to, though the person said it and was answered.
            if not _words(self.said.get(text_of(id), {})).startswith("<hook_context>"):
                self.said.pop(text_of(id), None)
        self.is_compressing &= not removed


def _words(record: Json) -> str:
    return blocks.words(record.get("content"), LeftOut())


def _answers(call: Json) -> Iterator[tuple[str, str]]:
    result = object_of(
        object_of(next(iter(objects_of(call.get("result"))), {}).get("functionResponse")).get("response")
    )
    output = text_of(result.get("output") or result.get("error"))
    if call.get("name") == "ask_user":
        given = object_of((blocks.parsed(output.encode("utf-8", "replace")) or {}).get("answers"))
        for at, question in enumerate(objects_of(object_of(call.get("args")).get("questions"))):
            yield from blocks.exchange(question, [given.get(str(at))])
    elif call.get("name") == "exit_plan_mode" and (feedback := re.match(_FEEDBACK, output)):
        yield "user", feedback[1]


def _messages(record: Json, left_out: LeftOut) -> Iterator[Message]:
    kind, id, time = record.get("type"), text_of(record.get("id")), time_of(record.get("timestamp"))
    if kind == "user":
        text = blocks.words(record.get("displayContent") or record.get("content"), left_out).partition(_REFERENCED)[0]
        if re.match(r"\s*(?:<state_snapshot>|System: |This is the Gemini CLI\.)", text):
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
            for number, said in enumerate(_answers(call)):
                yield Message(*said, time, f"{id} {text_of(call.get('id'))} {number}")
    else:
        left_out[records.INJECTED] += 1
