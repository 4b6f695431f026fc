"""Claude Code's memory folder: `MEMORY.md`, and beside it a file for each memory."""

import re
from collections.abc import Iterator
from typing import Any

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import documents, fields, notes
from mdmem.importers.formats import lists
from mdmem.importers.formats.claude_code import TOOL
from mdmem.importers.records import Document, Fact, Record, Skipped, object_of, time_of

_INDEX = "MEMORY.md"
_FOLDER = "claude-code-memory"
_MOST_ITEMS = 12
_LONGEST_TOPIC = 100  # characters
_STRAY = "it is not in a memory folder; if it is your own memory, import it by itself"
_TYPES = {"user": "preference", "feedback": "preference", "project": "project", "reference": "reference"}
_POINTER = re.compile(r"(?m)^[^\[\n]{0,40}\[[^\]\n]{0,200}\]\((?:\./)?([^)/\n]{1,200}\.md)\).*$")


def is_typed(text: str) -> bool:
    header = _header(documents.salvage(text))
    return fields.text_of(header.get("type")) in _TYPES and ("name" in header or "description" in header)


def _header(document: documents.Document) -> dict[str, Any]:
    return document.fields | object_of(document.fields.get("metadata"))


class Folders:
    """Collects Markdown files until all are seen, since one with no header is a memory only by its neighbours."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, tuple[str, str | None]]] = {}
        self._room = disk.MAX_FILE_BYTES

    def add(self, name: str, text: str, time: str | None) -> None:
        self._room -= len(text)
        if self._room < 0:
            raise Refused("there is too much Markdown here for a memory folder; name that folder alone")
        folder, _, file = name.rpartition("/")
        self._folders.setdefault(folder, {})[file] = (text, time)

    def records(self, otherwise: str) -> Iterator[Record]:
        for folder, files in self._folders.items():
            index = files.get(_INDEX, ("", None))[0]
            named = folder.rpartition("/")[2] == "memory"
            indexed = index and (named or not files.keys().isdisjoint(_POINTER.findall(index)))
            is_memory = indexed or ((named or _INDEX in files) and any(is_typed(text) for text, _ in files.values()))
            for name, (text, time) in files.items():
                if not is_memory:
                    yield Skipped(f"{folder}/{name}", _STRAY if is_typed(text) else otherwise)
                elif name == _INDEX:
                    own = _POINTER.sub(lambda line: "" if line[1] in self._folders[folder] else line[0], text)  # noqa: B023
                    yield from _of_index(documents.salvage(own).body, time)
                else:
                    yield from facts(name, text, time)


def _is_a_page(body: str, is_one_memory: bool = False) -> bool:
    """True if its lines take their sense from each other: it has code, a table, sections, or a list under something."""
    untitled = re.sub(r"\A\s*# .*", "", body)
    structure = r"(?m)^\s*(?:```|~~~|\|.*\||#+ )|^[ \t]+(?:[-*+]|\d+[.)]) |^\d+[.)] "
    structure += "" if is_one_memory else r"|:\**\s*\n\s*[-*+] "
    items = len(re.findall(r"(?m)^[-*+] ", body))
    return bool(re.search(structure, untitled)) or items > _MOST_ITEMS or len(body) > notes.MAX_CHARACTERS // 2


def _of_index(body: str, time: str | None) -> Iterator[Fact | Document]:
    """Yields what an index says beside its links. A heading over nothing but links says nothing."""
    sections = re.split(r"(?m)^(?=#+ )", body)
    own = "".join(section for section in sections if re.sub(r"\A#+ .*", "", section).strip())
    if _is_a_page(own):
        yield Document(TOOL, _FOLDER, "Memory", own, _INDEX, time, is_kept_up=True)
    else:
        yield from (fact._replace(created=fact.created or time) for fact in lists.prose(own, TOOL))


def facts(name: str, text: str, time: str | None) -> Iterator[Fact | Document]:
    """Yields a memory file as one fact, as the items of a plain list, or else whole."""
    document = documents.salvage(text)
    header = {key: fields.text_of(value) or "" for key, value in _header(document).items()}
    body = document.body.strip() or header.get("description", "")
    type, created = _TYPES.get(header.get("type", ""), ""), time_of(header.get("modified")) or time
    topic = re.sub(r"[-_]+", " ", header.get("name") or name.rpartition("/")[2].rpartition(".")[0]).capitalize()
    lines = [line for line in re.sub(r"\A# .*", "", body).split("\n") if line.strip()]
    is_a_list = len(lines) > 1 and all(re.match(r"[-*+] ", line) for line in lines)
    is_a_rule = bool(type and lines) and not lines[0].rstrip("* ").endswith(":") and not is_a_list
    about = header.get("description", "").strip().rstrip(".")  # it may say how the items are meant
    is_whole = len(about) > _LONGEST_TOPIC if is_a_list else not type and len(lines) > 1
    if body and (is_whole or _is_a_page(body, is_a_rule)):
        whole = f"{about}.\n\n{body}\n" if about not in body else f"{body}\n"
        yield Document(TOOL, _FOLDER, topic, whole, name.rpartition("/")[2], created, is_kept_up=True)
    elif type and body and not is_a_list:
        # A rule with its "Why" and "How to apply" is one fact. Names repeat across projects; sessions do not.
        origin = header.get("originsessionid") and f"{header['originsessionid']} {name}"
        yield Fact(TOOL, re.sub(r"\n\s*\n", "\n", body), created, type, origin=origin or "")
    else:
        title = re.match(r"# (.*)", body)
        found = lists.prose(body, TOOL, ", ".join(filter(None, [title and title[1], about * is_a_list])) or topic)
        yield from (fact._replace(type=type, created=fact.created or created) for fact in found)
