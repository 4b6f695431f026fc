"""Claude.ai's export: conversations, projects and memory."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from mdmem.formats import documents
from mdmem.formats.transcripts import Attachment
from mdmem.importers import records, trust
from mdmem.importers.formats import blocks, lists
from mdmem.importers.records import Conversation, Json, LeftOut, Message, object_of, objects_of, text_of, time_of

TOOL = "claude"

_ROLES = {"human": "user", "assistant": "assistant"}
_LOCAL_TOOLS = ("artifacts", "repl", "create_file", "str_replace", "view", "present_files", "memory_user_edits")
_PLACEHOLDER = re.compile(r"(?:```\n?)?This block is not supported on your current device yet\.(?:\n?```)?")


def is_conversation(item: Json) -> bool:
    return "chat_messages" in item


def is_project(item: Json) -> bool:
    return "uuid" in item and ("docs" in item or "prompt_template" in item)


def is_memory(item: Json) -> bool:
    return not {"conversations_memory", "project_memories", "memory_files"}.isdisjoint(item)


def conversation(item: Json, left_out: LeftOut) -> Iterator[records.Record]:
    everything = objects_of(item.get("chat_messages"))
    visible = _visible(everything)
    left_out[records.BRANCHES] += len(everything) - len(visible)
    messages = [part for message in visible for part in _messages(message, left_out)]
    title, created = text_of(item.get("name")), time_of(item.get("created_at"))
    id = text_of(item.get("uuid")) or f"{title} {item.get('created_at')} {messages[0].text if messages else ''}"
    yield Conversation(TOOL, id, messages, title, created)


def _visible(messages: list[Json]) -> list[Json]:
    """Returns the messages of the branch that was written last, since nothing marks the visible one."""
    places = {text_of(message.get("uuid")): at for at, message in enumerate(messages)}
    path: dict[int, None] = {}
    at = len(messages) - 1
    while at >= 0 and at not in path:
        path[at] = None
        parent = text_of(messages[at].get("parent_message_uuid"))
        # Older exports name no parents, and a parent can be missing: then it is the message before.
        at = -1 if parent.startswith("00000000-") else places.get(parent or "-", at - 1)
    if all(text_of(message.get("parent_message_uuid")).startswith("00000000-") for message in messages):
        return messages  # a reply always has a parent, so these say nothing
    return [messages[at] for at in reversed(path)]


def _messages(message: Json, left_out: LeftOut) -> Iterator[Message]:
    role, id = _ROLES.get(text_of(message.get("sender"))), text_of(message.get("uuid"))
    time, content = time_of(message.get("created_at")), objects_of(message.get("content"))
    if not role:
        left_out[records.INJECTED] += 1
        return
    text = blocks.words(content, left_out) if content else text_of(message.get("text"))
    text, unnamed_tools = _PLACEHOLDER.subn("", text)
    tools = [text_of(block.get("name")) for block in content if _reads_outside(block)] + ["tool"] * bool(unnamed_tools)
    for tool in dict.fromkeys(tools):
        yield trust.fetched(tool, time, id)
    files = {text_of(file.get("file_name")): "" for file in objects_of(message.get("files"))}
    attached = [
        Attachment(text_of(file.get("file_name")) or "pasted", text_of(file.get("extracted_content")))
        for file in objects_of(message.get("attachments"))
    ]
    attached += [Attachment(name, "") for name in files if all(name != attachment.name for attachment in attached)]
    yield Message(role, text, time, id, tuple(attached))


def _reads_outside(block: Json) -> bool:
    if block.get("type") != "tool_use" or block.get("name") in _LOCAL_TOOLS:
        return False
    return block.get("name") != "bash_tool" or trust.fetches("bash", block.get("input"))


def project(item: Json, left_out: LeftOut) -> Iterator[records.Record | records.Project]:
    name, id, created = text_of(item.get("name")), text_of(item.get("uuid")), time_of(item.get("created_at"))
    yield records.Project(TOOL, id, name)
    if item.get("is_starter_project"):
        yield records.Declined(f"Claude project “{name}”", "it is Claude's own example", TOOL)
        return
    about = "\n\n".join(filter(None, (text_of(item.get(key)).strip() for key in ("description", "prompt_template"))))
    if about:
        yield records.Document(TOOL, name, "About this project", about, id, created)
    for file in objects_of(item.get("docs")):
        title, time = text_of(file.get("filename")), time_of(file.get("created_at")) or created
        yield records.Document(TOOL, name, title, text_of(file.get("content")), text_of(file.get("uuid")) or id, time)


def memory(item: Json, left_out: LeftOut) -> Iterator[records.Record]:
    yield from lists.prose(text_of(item.get("conversations_memory")), TOOL)
    for id, written in object_of(item.get("project_memories")).items():
        for fact in lists.prose(text_of(written), TOOL):
            yield fact._replace(tags=(*fact.tags, f"project-{id[:8]}"), project=id)
    for file in objects_of(item.get("memory_files")):
        topic = re.sub(r"[-_]+", " ", PurePosixPath(text_of(file.get("path"))).stem).capitalize()
        for fact in lists.prose(documents.salvage(text_of(file.get("content"))).body, TOOL, topic):
            yield fact._replace(created=fact.created or time_of(file.get("updated_at")))
