"""opencode's conversations: in its SQLite database, or as `opencode export` prints one."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mdmem.errors import Refused
from mdmem.importers import records, trust
from mdmem.importers.formats import blocks
from mdmem.importers.records import (
    Conversation,
    Declined,
    Json,
    LeftOut,
    Message,
    list_of,
    object_of,
    objects_of,
    text_of,
    time_of,
)

TOOL = "opencode"
DATABASE = "opencode.db"
_REFUSAL = (
    r"(?s)(?:Error: )?The user rejected permission to use this specific tool call with the following feedback: (.+)"
)


def is_a_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def is_an_export(item: Json) -> bool:
    return text_of(object_of(item.get("info")).get("id")).startswith("ses_") and "messages" in item


def in_database(
    path: Path, left_out: LeftOut, session: str = "", within: tuple[Path, ...] = ()
) -> Iterator[Conversation | Declined]:
    """Yields one session, those that took place `within` some folders, or all. The database is only read."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=2)) as database:
            query = "SELECT id, parent_id, directory, title, time_created, revert FROM session WHERE ?1 IN ('', id)"
            for id, parent, folder, title, created, revert in database.execute(query, (session,)).fetchall():
                if not within or any(map(Path(folder).is_relative_to, within)):
                    info = {"id": id, "parentID": parent, "directory": folder, "title": title, "revert": _json(revert)}
                    whole = {"info": info | {"time": {"created": created}}, "messages": _stored(database, id)}
                    yield from exported(whole, left_out)
    except sqlite3.Error as error:
        raise Refused(f"Cannot read {path} as opencode's database ({error}). Import an `opencode export`.") from error


def _json(written: object) -> Json:
    return blocks.parsed(text_of(written).encode("utf-8", "replace")) or {}


def _stored(database: sqlite3.Connection, session: str) -> list[Json]:
    parts: dict[str, list[Json]] = {}
    for message, data in database.execute(
        "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (session,)
    ):
        parts.setdefault(message, []).append(_json(data))
    rows = database.execute("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", (session,))
    return [{"info": _json(data) | {"id": id}, "parts": parts.get(id, [])} for id, data in rows]


def exported(item: Json, left_out: LeftOut) -> Iterator[Conversation | Declined]:
    info, listed = object_of(item.get("info")), objects_of(item.get("messages"))
    if info.get("parentID"):
        yield Declined(text_of(info.get("title")), records.SUBAGENT, TOOL)
        return
    ids, undone = (
        [object_of(entry.get("info")).get("id") for entry in listed],
        object_of(info.get("revert")).get("messageID"),
    )
    kept = listed[: ids.index(undone)] if undone and undone in ids else listed
    left_out[records.BRANCHES] += len(listed) - len(kept)
    messages = [message for entry in kept for message in _messages(entry, left_out)]
    # A fork copies its parent's messages under new ids. Known by its first one, it joins its parent.
    id = next((f"{message.time} {message.text}" for message in messages if message.text), text_of(info.get("id")))
    created = next((message.time for message in messages), None)
    yield Conversation(TOOL, id, messages, text_of(info.get("title")), created, text_of(info.get("directory")))


def _messages(entry: Json, left_out: LeftOut) -> Iterator[Message]:
    info = object_of(entry.get("info"))
    role, time = text_of(info.get("role")), time_of(object_of(info.get("time")).get("created"))
    for part in objects_of(entry.get("parts")):
        kind, tool, state = part.get("type"), text_of(part.get("tool")), object_of(part.get("state"))
        if kind == "text" and (part.get("synthetic") or info.get("summary") is True):
            left_out[records.INJECTED] += 1
        elif kind == "text" and role in ("user", "assistant"):
            yield Message(role, text_of(part.get("text")), time)
        elif kind == "tool":
            left_out[records.TOOLS] += 1
            yield from (Message(*said, time) for said in _theirs(tool, state))
            # Its own tools' names have no underscore but for one; a server's start with the server's name.
            is_outside = "_" in tool and tool != "apply_patch" and not tool.startswith(("mdmem_", "plan_"))
            if is_outside or trust.fetches(tool, state.get("input")):
                yield trust.fetched(tool, time)
        else:
            left_out[records.THINKING] += kind == "reasoning"
            left_out[records.MEDIA] += kind == "file"


def _theirs(tool: str, state: Json) -> Iterator[tuple[str, str]]:
    if tool == "question":
        questions = objects_of(object_of(state.get("input")).get("questions"))
        for question, answer in zip(questions, list_of(object_of(state.get("metadata")).get("answers")), strict=False):
            yield from blocks.exchange(question, [answer])
    elif "_" not in tool and (refusal := re.match(_REFUSAL, text_of(state.get("error")))):
        yield from (("assistant", f"(Asks to use {tool}, and is turned down.)"), ("user", refusal[1]))
