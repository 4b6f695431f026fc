"""Other tools' files, written by us from their documented shapes."""

import io
import json
import zipfile

from mdmem.formats import transcripts
from tests.helpers import write

TIME = "2026-02-01T09:00:00.000Z"
SECONDS = 1735689600
ROOT = "00000000-0000-4000-8000-000000000000"


def jsonl(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def dump(path, value):
    return write(path, json.dumps(value, indent=1))


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes | str) else json.dumps(content))
    return packed.getvalue()


def landed(store):
    return [transcripts.parse(file.stem, file.read_text("utf-8")) for file in sorted(store.glob("transcripts/*.md"))]


def turns(store):
    (transcript,) = landed(store)
    return transcript.turns


def said(store):
    return [turn.text for turn in turns(store)]


def text(words):
    return {"type": "text", "text": words}


def tool_use(name, **arguments):
    return {"type": "tool_use", "id": "t1", "name": name, "input": arguments}


def tool_result(words):
    return "user", [{"type": "tool_result", "tool_use_id": "t1", "content": words}]


def claude_code(*messages, session="s1"):
    """Each is a role, its content and perhaps more fields, and hangs from the one before."""
    return [
        {
            "parentUuid": f"u{at - 1}" if at else None,
            "isSidechain": False,
            "cwd": "/home/me/shop",
            "sessionId": session,
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": f"u{at}",
            "timestamp": TIME,
            **(more[0] if more else {}),
        }
        for at, (role, content, *more) in enumerate(messages)
    ]


def codex(*payloads, **meta):
    """Each is a record's type and its payload."""
    records = [("session_meta", {"id": "r1", "timestamp": TIME, "source": "cli", **meta}), *payloads]
    return [{"timestamp": TIME, "type": kind, "payload": payload} for kind, payload in records]


def event(kind, message):
    return "event_msg", {"type": f"{kind}_message", "message": message}


def chatgpt(*messages, id="c1", start=SECONDS, **more):
    """Each is the words of alternating speakers, or a message's own fields."""
    mapping = {"root": {"id": "root", "message": None, "parent": None}}
    parent = "root"
    for at, message in enumerate(messages):
        fields = {"content": parts(message)} if isinstance(message, str) else message
        role = {"role": fields.get("role", "assistant" if at % 2 else "user"), "name": fields.get("name")}
        node = f"{id}-{at}"
        whole = {"id": node, "author": role, "create_time": start + 60 * at, **fields}
        mapping[node], parent = {"id": node, "parent": parent, "message": whole}, node
    return {"id": id, "title": "Tea", "create_time": start, "current_node": parent, "mapping": mapping, **more}


def parts(*words):
    return {"content_type": "text", "parts": list(words)}


def claude(*messages, id="k1", **more):
    chat = []
    for at, message in enumerate(messages):
        fields = {"text": message, "content": [text(message)]} if isinstance(message, str) else message
        sender, time = "assistant" if at % 2 else "human", f"2026-02-01T09:{at:02}:00Z"
        parent = f"m{at - 1}" if at else ROOT
        chat.append({"uuid": f"m{at}", "sender": sender, "created_at": time, "parent_message_uuid": parent, **fields})
    return {"uuid": id, "name": "Kiln", "created_at": TIME, "chat_messages": chat, **more}
