"""Claude Code's memory folder: `MEMORY.md`, and beside it a file for each memory."""

import re
from collections.abc import Iterator
from typing import Any

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import documents, fields, notes
from mdmem.importers.formats import lists
from mdmem.importers.formats.claude_code import TOOL
from mdmem.importers.records import Fact, Record, Skipped, object_of, time_of

_INDEX = "MEMORY.md"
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
                    yield from (_dated(fact, time) for fact in lists.prose(documents.salvage(own).body, TOOL))
                else:
                    yield from facts(name, text, time)


def facts(name: str, text: str, time: str | None) -> Iterator[Fact]:
    return (_dated(fact, time) for fact in _facts(name, text))


def _dated(fact: Fact, time: str | None) -> Fact:
    return fact._replace(created=fact.created or time)


def _facts(name: str, text: str) -> Iterator[Fact]:
    document = documents.salvage(text)
    header = {key: fields.text_of(value) or "" for key, value in _header(document).items()}
    body = document.body.strip() or header.get("description", "")
    type, created = _TYPES.get(header.get("type", ""), ""), time_of(header.get("modified"))
    is_a_list = len(re.findall(r"(?m)^(?:[-*+]|\d+[.)]|#+) ", body)) > 1
    if type and body and not is_a_list and len(body) <= notes.MAX_CHARACTERS:
        # A rule with its "Why" and "How to apply" is one fact. Names repeat across projects; sessions do not.
        origin = header.get("originsessionid") and f"{header['originsessionid']} {name}"
        yield Fact(TOOL, re.sub(r"\n\s*\n", "\n", body), created, type, origin=origin or "")
        return
    topic = re.sub(r"[-_]+", " ", header.get("name") or name.rpartition(".")[0]).capitalize()
    for fact in lists.prose(body, TOOL, topic):
        yield fact._replace(type=type, created=fact.created or created)
