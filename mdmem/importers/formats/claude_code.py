"""Claude Code's transcripts. Most records of type `user` are not the person."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mdmem.importers import records, trust
from mdmem.importers.formats import blocks
from mdmem.importers.records import (
    Conversation,
    Declined,
    Json,
    LeftOut,
    Message,
    Skipped,
    object_of,
    objects_of,
    text_of,
    time_of,
)

TOOL = "claude-code"

_NOT_TYPED = re.compile(
    r"\s*(?:<command-(?:name|message)>|<local-command-|<bash-|<task-notification>|\[Request interrupted"
    r"|\w+(?::\w+)? hook (?:feedback|success|additional context|blocking error)"
    r"|Caveat: The messages below were generated|This session is being continued from a previous conversation)"
)
_COMMAND = re.compile(r"(?s)\s*<command-(?:name|message)>.*?<command-args>(.*)</command-args>")
_REFUSAL = re.compile(r"(?s)The user doesn't want to proceed with this tool use\..{0,300}?the user said:\s*(.+)")
_MAY_HAVE_THEIR_WORDS = (b'"answers"', b'"userFeedback"', b"the user said:", b'"textBesideOwnRows"')
_ASIDE = "aside "  # starts the id of words that were given some other way than as a prompt
_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
_UUID = re.compile(rb'"uuid": ?"([^"]+)"')
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}


class _Thread(NamedTuple):
    """A message and all that came before it."""

    message: Message
    before: "_Thread | None"
    prompts: int


def recognises(record: Json) -> bool:
    has_ids = "sessionId" in record or "uuid" in record or "parentUuid" in record
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict) and has_ids


def is_preamble(record: Json) -> bool:
    """True for a record that a transcript can have before anyone has spoken."""
    return "parentUuid" in record or record.get("type") in ("file-history-snapshot", "queue-operation", "summary")


def read(name: str, lines: Iterable[bytes], left_out: LeftOut) -> Conversation | Skipped:
    """Reads a transcript in file order, since parallel tool calls and compaction both break the chain of parents.

    Only a prompt that hangs from an earlier record turns back: that is a rewind.
    """
    thread: _Thread | None = None
    at: dict[str, _Thread | None] = {}
    first, title, folder, total, delegated = None, "", "", 0, False
    tools: dict[str, str] = {}  # the name of each call, by its id
    is_a_sequel = False
    for record in blocks.records(_without_results(lines, left_out), left_out):
        uuid = text_of(record.get("uuid"))
        if uuid in at:  # written again by a resume
            continue
        if uuid and len(record) == 1:  # a tool's result
            at[uuid] = thread
            continue
        title = text_of(record.get(_TITLES.get(text_of(record.get("type")), ""))) or title
        folder, delegated = folder or text_of(record.get("cwd")), delegated or bool(record.get("isSidechain"))
        is_a_sequel |= (
            record.get("subtype") == "compact_boundary" and text_of(record.get("logicalParentUuid")) not in at
        )
        for message in [*_asides(record, tools), *_messages(record, left_out)]:
            earlier, is_prompt = at.get(text_of(record.get("parentUuid")), thread), _is_prompt(message)
            if is_prompt and record.get("type") == "user" and _prompts(earlier) != _prompts(thread):
                thread = earlier
            thread = _Thread(message, thread, _prompts(thread) + is_prompt)
            first, total = first or (message if message.text and not message.id.startswith(_ASIDE) else None), total + 1
        if uuid:
            at[uuid] = thread
    if not first and delegated:
        return Declined(name, records.SUBAGENT, TOOL)
    messages = []
    while thread:
        messages.append(thread.message)
        thread = thread.before
    left_out[records.BRANCHES] += total - len(messages)
    # A fork repeats its parent's records under a new session id. Known by its first message, it joins its parent.
    id, created = (f"{first.id} {first.text}", first.time) if first else (name, None)
    return Conversation(
        TOOL, id, blocks.without_switches(messages[::-1], left_out, _ASIDE), title, created, folder, is_a_sequel
    )


def _is_prompt(message: Message) -> bool:
    """True for a message that a person can rewind to. One that is all the program's own tags is not."""
    if message.role != "user" or (message.id.startswith(_ASIDE) and not message.text.startswith("/")):
        return False
    return not message.text.lstrip().startswith("<") or any(trust.spoken(message, LeftOut())[1::3])


def _asides(record: Json, tools: dict[str, str]) -> Iterator[Message]:
    """Yields what the person said after a slash command, in answer to a question, or in turning a tool down."""
    content, time = object_of(record.get("message")).get("content"), time_of(record.get("timestamp"))
    said, result = [], object_of(record.get("toolUseResult"))
    for block in objects_of(content):
        tool = tools.get(text_of(block.get("tool_use_id")), "")
        if block.get("type") == "tool_use":
            tools[text_of(block.get("id"))] = text_of(block.get("name"))
        elif tool == "AskUserQuestion" and object_of(result.get("answers")):
            said += _answers(result)
        elif block.get("type") == "tool_result" and (reason := _reason(record, block, tool)):
            said += [("assistant", f"(Asks to use {tool or 'a tool'}, and is turned down.)"), ("user", reason)]
    if (
        record.get("type") == "user"
        and not record.get("isMeta")
        and (typed := _COMMAND.match(words := blocks.words(content, LeftOut())))
    ):
        name = re.search(r"<command-name>/?([^<]*)", words)
        said += [("user", f"/{name[1] if name else ''} {typed[1].strip()}")] if typed[1].strip() else []
    for number, (role, words) in enumerate(said if not record.get("isSidechain") else ()):
        yield Message(role, words, time, f"{_ASIDE}{text_of(record.get('uuid'))} {number}")


def _answers(result: Json) -> list[tuple[str, str]]:
    asked = {text_of(question.get("question")): question for question in objects_of(result.get("questions"))}
    said = []
    for question, answer in object_of(result.get("answers")).items():
        remark = object_of(object_of(result.get("annotations")).get(question)).get("notes")
        said += blocks.exchange({"question": question, **asked.get(question, {})}, [answer, remark])
    return said


def _reason(record: Json, block: Json, tool: str) -> str:
    """Another program's tool could return the same words as a refusal, so there only the record's own field counts."""
    if feedback := text_of(record.get("userFeedback")):
        return feedback if block.get("is_error") else ""
    refusal = _REFUSAL.match(blocks.words(block.get("content"), LeftOut())) if block.get("is_error") else None
    return refusal[1] if refusal and not tool.startswith("mcp") else ""


def _prompts(thread: _Thread | None) -> int:
    return thread.prompts if thread else 0


def _without_results(lines: Iterable[bytes], left_out: LeftOut) -> Iterator[bytes]:
    """Yields the lines with each tool result cut down to its ids: results are most of the file."""
    # Inside a string these quotes are escaped, so message text cannot match.
    for line in lines:
        if (
            b'"tool_result"' in line
            and b'"tool_use"' not in line
            and b'"tool_use_id"' in line
            and not any(sign in line for sign in _MAY_HAVE_THEIR_WORDS)
        ):
            left_out[records.TOOLS] += 1
            yield from (b'{"uuid": "%b"}' % id for id in _UUID.findall(line))
        else:
            yield line


def _messages(record: Json, left_out: LeftOut) -> Iterator[Message]:
    kind, uuid, message = record.get("type"), text_of(record.get("uuid")), object_of(record.get("message"))
    if kind == "progress":  # a subagent at work: what it fetches reaches the main conversation in its report
        message = object_of(object_of(object_of(record.get("data")).get("message")).get("message"))
    text = ""
    if kind == "attachment":
        attachment = object_of(record.get("attachment"))
        queued = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
        kind, text = "user", blocks.words(attachment.get("prompt"), left_out) if queued else ""
        left_out[records.INJECTED] += not queued
    elif kind in ("user", "assistant"):
        text = blocks.words(message.get("content"), left_out)
    if text and _is_generated(record, message, text):
        left_out[records.INJECTED] += 1
    elif text:
        yield Message(str(kind), text, time_of(record.get("timestamp")), uuid and f"{uuid} {len(text)}")
    for tool in blocks.fetching(message.get("content")):
        yield trust.fetched(tool, time_of(record.get("timestamp")), uuid)


def _is_generated(record: Json, message: Json, text: str) -> bool:
    if record.get("isSidechain") or any(record.get(flag) for flag in _FLAGS) or message.get("model") == "<synthetic>":
        return True
    return record.get("type") != "assistant" and bool(_NOT_TYPED.match(text))
