"""ChatGPT's export: each conversation is a tree of nodes, of which one path is visible."""

import re
from collections.abc import Iterator

from mdmem.formats.transcripts import Attachment
from mdmem.importers import records, trust
from mdmem.importers.formats import lists
from mdmem.importers.records import Json, LeftOut, Message, list_of, object_of, objects_of, text_of, time_of
from mdmem.text import dates

TOOL = "chatgpt"
MAYBE_DELETED = "ChatGPT saved it once, and you may have deleted it there since"

_LOCAL_TOOLS = ("bio", "python", "dalle", "canmore", "image_gen", "container", "automations")
_CITATION = re.compile("【[^【】†]{0,80}†[^【】]{0,200}】|\ue200\\w*cite[^\ue200\ue201]{0,500}\ue201")
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]{0,80}", ?"([^"]{0,200})"[^\ue200\ue201]{0,500}\ue201')
_WIDGET = re.compile("\ue200[^\ue200\ue201]{0,2000}\ue201|[\ue200-\ue206]")


def recognises(item: Json) -> bool:
    has_id = "id" in item or "conversation_id" in item
    return isinstance(item.get("mapping"), dict) or (
        "title" in item and ("current_node" in item or (has_id and "create_time" in item))
    )


def read(item: Json, left_out: LeftOut) -> Iterator[records.Record]:
    id, title = text_of(item.get("conversation_id") or item.get("id")), text_of(item.get("title"))
    what, mapping = f"ChatGPT conversation “{title or id}”", object_of(item.get("mapping"))
    if item.get("is_do_not_remember") or not mapping:
        reason = "you told ChatGPT not to remember it" if mapping else "it has no messages (no `mapping`)"
        yield records.Declined(what, reason, TOOL)
        return
    nodes = {key: node for key, node in mapping.items() if isinstance(node, dict)}
    visible = _visible(nodes, text_of(item.get("current_node")))
    left_out[records.BRANCHES] += sum(bool(node.get("message")) for node in nodes.values()) - len(visible)
    created = time_of(item.get("create_time"))
    messages = [part for key, message in visible for part in _messages(key, message, left_out)]
    yield records.Conversation(TOOL, id or f"{title} {created} {next(iter(mapping))}", messages, title, created)
    for _, message in visible:
        yield from _memories(message, created)


def _visible(nodes: dict[str, Json], key: str) -> list[tuple[str, Json]]:
    def written(key: str) -> float:
        return dates.moment_of(time_of(object_of(nodes[key].get("message")).get("create_time")))

    parents = {text_of(child): key for key, node in nodes.items() for child in list_of(node.get("children"))}
    parents |= {key: node["parent"] for key, node in nodes.items() if text_of(node.get("parent"))}
    if key not in nodes:
        inner = set(parents.values())
        key = max([key for key in reversed(nodes) if key not in inner] or nodes, key=written, default="")
    path: dict[str, None] = {}
    while key in nodes and key not in path:
        path[key] = None
        key = parents.get(key, "")
    keys = reversed(path) if parents else sorted(nodes, key=written)
    return [(key, message) for key in keys if (message := object_of(nodes[key].get("message")))]


def _messages(key: str, message: Json, left_out: LeftOut) -> Iterator[Message]:
    author, content, metadata = (object_of(message.get(name)) for name in ("author", "content", "metadata"))
    role, kind, time = author.get("role"), text_of(content.get("content_type")), time_of(message.get("create_time"))
    recipient = text_of(message.get("recipient")) or "all"
    if role == "tool" or recipient != "all" or kind.startswith(("tether", "sonic")):
        left_out[records.TOOLS] += 1
        tool = (text_of(author.get("name")) or "tool") if recipient == "all" else recipient
        if not tool.startswith(_LOCAL_TOOLS):
            yield trust.fetched(tool, time, key)
    elif kind in ("thoughts", "reasoning_recap"):
        left_out[records.THINKING] += 1
    elif role not in ("user", "assistant") or kind.endswith("_context") or _is_hidden(metadata):
        left_out[records.INJECTED] += 1
    elif role == "user":
        names = (text_of(file.get("name")) for file in objects_of(metadata.get("attachments")))
        yield Message("user", _words(content, left_out), time, key, tuple(Attachment(name, "") for name in names))
    else:
        text, citations = _CITATION.subn("", _words(content, left_out))
        if citations or metadata.get("citations") or metadata.get("search_result_groups"):
            yield trust.fetched("cited sources", time, key)
        yield Message("assistant", text if text.isascii() else _WIDGET.sub("", _ENTITY.sub(r"\1", text)), time, key)


def _is_hidden(metadata: Json) -> bool:
    return bool(metadata.get("is_visually_hidden_from_conversation") or metadata.get("is_user_system_message"))


def _words(content: Json, left_out: LeftOut) -> str:
    parts = list_of(content.get("parts"))
    texts = [part if isinstance(part, str) else text_of(object_of(part).get("text")) for part in parts]
    media = (not text and not isinstance(part, str) for part, text in zip(parts, texts, strict=True))
    left_out[records.MEDIA] += sum(media)
    left_out[records.TOOLS] += "parts" not in content and bool(content)
    return "\n".join(filter(None, texts))


def _memories(message: Json, created: str | None) -> Iterator[records.Fact]:
    """Yields the facts that a message writes to `bio`, or lists in an older export's snapshot."""
    # Neither says whether a memory was kept, so each is doubted.
    content = object_of(message.get("content"))
    written = text_of(content.get("model_set_context"))
    if message.get("recipient") == "bio":
        written = _words(content, LeftOut()) or text_of(content.get("text"))
    for fact in lists.read(written, TOOL) if written else ():
        if isinstance(fact, records.Fact) and not re.match(r"(?i)(?:please )?(?:forget|remove|delete)\b", fact.text):
            time = fact.created or time_of(message.get("create_time")) or created
            yield fact._replace(created=time, doubt=MAYBE_DELETED)
