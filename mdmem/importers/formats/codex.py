"""Codex CLI's rollouts. The dialogue is in the events; `response_item` repeats it among injected text."""

import re
from collections.abc import Iterable, Iterator

from mdmem.importers import records, trust
from mdmem.importers.formats import blocks
from mdmem.importers.records import (
    Conversation,
    Declined,
    Json,
    LeftOut,
    Message,
    Skipped,
    list_of,
    object_of,
    objects_of,
    text_of,
    time_of,
)

TOOL = "codex"

_ROLES = {"user_message": "user", "UserMessage": "user", "agent_message": "assistant", "AgentMessage": "assistant"}
_RESULT = re.compile(rb'"type": ?"(?:\w+_call_output|exec_command_end)"')
_NOT_TYPED = re.compile(r"\s*(?:# AGENTS\.md|<(?:environment_context|user_instructions|permissions|skill)\b)")
_REQUEST = "## My request for Codex:"  # the editor extension puts open files and the selection before this


def recognises(record: Json) -> bool:
    wrapped = record.get("type") in ("session_meta", "event_msg", "response_item") and "payload" in record
    return wrapped or record.get("record_type") == "state" or {"id", "timestamp", "instructions"} <= record.keys()


def read(name: str, lines: Iterable[bytes], left_out: LeftOut) -> Conversation | Skipped:
    meta: Json = {}
    events: list[Message] = []
    questions: dict[str, Json] = {}  # by the id of the call that asked them
    items: list[Message] = []  # the only dialogue in the oldest files
    for record in blocks.records(_without_results(lines, left_out), left_out):
        payload, time = object_of(record.get("payload", record)), time_of(record.get("timestamp"))
        if record.get("type") == "session_meta" or ("id" in record and "type" not in record):
            if "subagent" in object_of(payload.get("source")):
                return Declined(name, records.SUBAGENT, TOOL)
            meta = {"timestamp": record.get("timestamp"), **payload}  # in a fork, the parent's comes last
            continue
        if payload.get("type") == "item_completed":
            payload = object_of(payload.get("item"))
        kind = text_of(payload.get("type"))
        if kind in _ROLES and record.get("type") == "response_item":  # a subagent's report
            left_out[records.INJECTED] += 1
        elif kind == "function_call" and payload.get("name") == "request_user_input":
            questions[text_of(payload.get("call_id"))] = _json_in(payload.get("arguments"))
        elif kind.endswith("_call_output"):
            left_out[records.TOOLS] += 1
            asked = questions.get(text_of(payload.get("call_id")), {})
            events += (Message(*said, time) for said in _answers(asked, _json_in(payload.get("output"))))
        elif kind in _ROLES:
            said = blocks.words(payload.get("message") or payload.get("content"), left_out)
            text = _typed(said) if _ROLES[kind] == "user" else said
            _append_unless_repeat(events, Message(_ROLES[kind], text, time))
        elif kind == "message":
            items += _item(payload, time, left_out)
        elif kind == "thread_rolled_back":
            left_out[records.BRANCHES] += _roll_back(events, payload.get("num_turns"))
        elif tool := _fetching_tool(kind, payload):
            for messages in (events, items):
                messages.append(trust.fetched(tool, time))
        left_out[records.THINKING] += kind == "reasoning"
    messages = events if any(event.text for event in events) else items
    opening = f"{messages[0].time}{messages[0].text}" if messages else ""
    id = text_of(meta.get("forked_from_id") or meta.get("id")) or opening
    return Conversation(TOOL, id, messages, "", time_of(meta.get("timestamp")), text_of(meta.get("cwd")))


def _json_in(written: object) -> Json:
    return blocks.parsed(text_of(written).encode("utf-8", "replace")) or {}


def _typed(said: str) -> str:
    """Returns the person's words in a message. An answer to a question comes as JSON, in an envelope."""
    if not (envelope := re.fullmatch(r"(?s)\s*<(send_user_message_question_reply)>(.*)</\1>\s*", said)):
        return said.rpartition(_REQUEST)[2]
    replies = objects_of(_json_in(f'{{"replies": {envelope[2]}}}').get("replies"))
    return "\n".join(text_of(reply.get("answer")) for reply in replies) or said


def _answers(asked: Json, result: Json) -> Iterator[tuple[str, str]]:
    for question in objects_of(asked.get("questions")):
        given = list_of(object_of(object_of(result.get("answers")).get(text_of(question.get("id")))).get("answers"))
        yield from blocks.exchange(question, [text_of(answer).removeprefix("user_note: ") for answer in given])


def _without_results(lines: Iterable[bytes], left_out: LeftOut) -> Iterator[bytes]:
    for line in lines:
        if _RESULT.search(line, 0, 200) and b"answers" not in line[:1000]:
            left_out[records.TOOLS] += 1
        else:
            yield line


def _append_unless_repeat(events: list[Message], message: Message) -> None:
    """Appends a message unless it repeats the last, as in a file written across Codex's change of event types."""
    if not events or events[-1][:2] != message[:2]:
        events.append(message)


def _item(payload: Json, time: str | None, left_out: LeftOut) -> list[Message]:
    role, text = text_of(payload.get("role")), blocks.words(payload.get("content"), LeftOut())
    if role == "assistant" or (role == "user" and not _NOT_TYPED.match(text)):
        return [Message(role, text, time)]
    left_out[records.INJECTED] += 1
    return []


def _roll_back(events: list[Message], turns: object) -> int:
    prompts = [at for at, message in enumerate(events) if message.role == "user"]
    if not isinstance(turns, int) or turns < 1 or not prompts:
        return 0
    start = prompts[-min(turns, len(prompts))]
    dropped = len(events) - start
    del events[start:]
    return dropped


def _fetching_tool(kind: str, payload: Json) -> str | None:
    if kind.replace("_", "").lower().startswith("websearch"):
        return "web search"
    name = text_of(payload.get("namespace")) + text_of(payload.get("name"))
    if server := text_of(object_of(payload.get("invocation", payload)).get("server")):
        name = f"mcp__{server}"
    elif "__" in name and not name.startswith("mcp"):  # the older spelling, server__tool
        name = f"mcp__{name}"
    elif name == "apply_patch" or not (kind.endswith("_call") or kind == "CommandExecution"):
        return None
    written = payload.get("arguments") or payload.get("input") or payload.get("action") or payload
    arguments = (blocks.parsed(written.encode("utf-8", "replace")) or written) if isinstance(written, str) else written
    return (name or "shell") if trust.fetches(name, arguments) else None
