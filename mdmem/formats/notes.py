"""The note format: one fact per file."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mdmem.errors import UsageError
from mdmem.formats import documents, fields
from mdmem.text import dates, one_line, wikilinks
from mdmem.text.compare import comparison_key

TYPES = ("preference", "decision", "project", "reference", "lesson")
FOLDERS = ("memory/", "archive/", "inbox/")
MAX_CHARACTERS = 4000

_INLINE_TAG = r"(?<!\S)#([^\W\d][\w/-]*)"
_WORDS = ("type", "source", "confidence", "durability", "id")
_TEXTS = ("author", "agent", "session", "quote", "retired")
_LISTS = ("tags", "entities", "supersedes", "files", "overrides", "cues", "exchange")
_FLAGS = ("pinned", "locked")
_CHECKERS = ("model", "words", "person")
MOST_CUES, _LONGEST_CUE = 8, 80
CUES_MEANING = "A few short phrases that name future tasks in which the note matters, in words that it lacks"
# The order in which a header is written.
_HEADER = (
    *("id", "type", "created", "source", "author", "agent", "confidence", "durability", "expires", "tags"),
    *("entities", "files", "cues", "supersedes", "overrides", "pinned", "locked", "session", "turn", "exchange"),
    *("quote", "checked", "corrected", "proposed", "retired"),
)
# A header that was never closed, lies under another, or has fences or colons that an editor has changed.
_STRAY_HEADER = rf"(?i)\s*[-–—+]+\s*\n\s*(?:{'|'.join(_HEADER)}|title|date)\s*[:=：]"
Values = dict[str, Any]
_SHORTEST_ID = len("mem_") + 4


@dataclass(frozen=True)
class Proposal:
    """What accepting a held note would do, and why it was held."""

    op: str
    targets: tuple[str, ...]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Note:
    """A fact. `state` is "live", "held" (in the inbox) or "dead"; `extra` has the fields that are not ours."""

    id: str
    text: str
    scope: str
    path: str = ""
    state: str = "live"
    type: str = "project"
    created: str | None = None
    source: str = "manual"
    author: str | None = None
    agent: str | None = None
    confidence: str = "high"
    durability: str = "durable"
    expires: str | None = None
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    pinned: bool = False
    locked: bool = False
    session: str | None = None
    turn: int | None = None
    quote: str | None = None
    proposed: Proposal | None = None
    retired: str | None = None
    extra: dict[str, Any] = field(default_factory=dict, hash=False)
    cues: tuple[str, ...] = ()  # tasks in which it matters; searched, and never sent to a model
    exchange: tuple[str, ...] = ()  # the earlier turns that give `quote` its sense, each as "role: words"
    checked: str | None = None  # by "model", "words" or "person"
    corrected: bool = False  # a person has reworded it, so `quote` is only what it was first learned from


def new_id() -> str:
    return f"mem_{os.urandom(5).hex()}"


def full_id(spelling: str) -> str:
    return "mem_" + spelling.strip().strip("[]" + fields.QUOTES).lower().removeprefix("mem_")


def is_note(path: str) -> bool:
    name = path.rpartition("/")[2]
    return path.startswith(FOLDERS) and documents.is_markdown(name) and not documents.is_conflict_copy(name)


def values(document: documents.Document, path: str) -> dict[str, Any]:
    """Returns a note's fields as plain values, which can be cached. Whatever is missing is left out."""
    header = document.fields
    found: dict[str, Any] = {key: (fields.text_of(header.get(key)) or "").lower() for key in _WORDS}
    found |= {key: fields.text_of(header.get(key)) for key in _TEXTS}
    found |= {key: fields.list_of(header.get(key)) for key in _LISTS if key in header}
    found |= {key: fields.flag_of(header.get(key)) for key in _FLAGS}
    for key in found.keys() & {"supersedes", "overrides"}:
        found[key] = tuple(map(full_id, " ".join(found[key]).split()))
    turn = fields.text_of(header.get("turn")) or ""
    found |= {
        "id": full_id(found["id"]) if found["id"] else _id_from(path),
        "type": _type(found["type"], path),
        "text": document.body.strip(),
        "created": document.date(path),
        "expires": (dates.parse(fields.text_of(header.get("expires"))) or "")[:10],
        "tags": tags_of(found.get("tags")),
        "turn": int(turn) if turn.isdecimal() and len(turn) < 10 else None,
        "proposed": _proposal(header.get("proposed")),
        "checked": header.get("checked") in _CHECKERS and header["checked"],
        "corrected": fields.flag_of(header.get("corrected")),
    }
    # A person's own field may have the name of one that we added later.
    theirs = [key for key in ("checked", "corrected") if not found[key]]
    found["extra"] = {key: value for key, value in header.items() if key not in _HEADER or key in theirs}
    return {key: value for key, value in found.items() if value or key == "text"}


def retyped(before: str, after: str) -> str:
    """Returns an edited file as the same note: it keeps the old header if it has lost it, else at least the id."""
    old, new = documents.salvage(before), documents.salvage(after)
    if not new.fields and not new.problem and after.strip() and not re.match(_STRAY_HEADER, after[:200]):
        return before.removesuffix(old.body) + new.body.strip() + "\n" if old.fields else after
    is_nameless = new.fields and "id" in old.fields and not new.fields.get("id")
    return documents.with_fields(after, {"id": old.fields["id"]}) if is_nameless else after


def problem(document: documents.Document) -> str | None:
    """Returns what keeps a note from being read as its writer meant it, or None."""
    for key in ("created", "date", "expires"):
        written = fields.text_of(document.fields.get(key))
        if written and not dates.parse(written):
            return f"`{key}: {written[:40]}` is no date that reads one way; write it as YYYY-MM-DD"
    for key in _FLAGS:
        if not fields.is_flag(document.fields.get(key)):
            return f"`{key}` must be true or false, and is read as false"
    if not document.problem and re.match(_STRAY_HEADER, document.body[:200]):
        return "its fields are read as text; write them as `key: value` between two lines of --- at the top"
    if "\ufffd" in document.body:
        return "some of its characters could not be read (\ufffd); correct them and save it as UTF-8"
    return document.problem


def tags_of(value: Any) -> tuple[str, ...]:
    words = (tag for item in fields.list_of(value) for tag in re.split(r"\s+(?=#)", item))
    return tuple(dict.fromkeys(filter(None, ("-".join(tag.lstrip("#").lower().split()) for tag in words))))


def cues_of(phrases: Iterable[str]) -> tuple[str, ...]:
    """Returns cues as a note keeps them: a few, each short and on one line."""
    return tuple(dict.fromkeys(filter(None, (one_line(phrase, _LONGEST_CUE) for phrase in phrases))))[:MOST_CUES]


def given_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Returns the tags of an option or a plan, where a single value may list several."""
    listed = list(tags)
    return tags_of(listed[0] if len(listed) == 1 else listed)


def all_tags(header_tags: Any, body: str) -> tuple[str, ...]:
    """Returns the tags of a file: those in its header, then each #tag in its body."""
    inline = re.findall(_INLINE_TAG, wikilinks.without_code(body)) if "#" in body else []
    return tags_of([*tags_of(header_tags), *inline]) if inline or header_tags else ()


def has_tags(own: Iterable[str], wanted: Iterable[str]) -> bool:
    """True if every wanted tag is among `own`, itself or as the parent of a nested one such as ops/deploy."""
    return all(any(f"{tag}/".startswith(f"{parent}/") for tag in own) for parent in wanted)


def checked_type(type: str | None) -> str:
    """Returns a type in lower case, or "" for none. An unknown type is a usage error."""
    if type and type.lower() not in TYPES:
        raise UsageError(f"`{type}` is not a type. Use one of: {', '.join(TYPES)}.")
    return (type or "").lower()


def with_same_text(text: str, notes: Iterable[Note]) -> Note | None:
    """Returns the first of `notes` whose text equals `text`, apart from case, spacing and end punctuation."""
    wanted = comparison_key(text)
    longest = max(wanted.split() or [""], key=len)  # rules most notes out for a tenth of the work
    likely = (note for note in notes if longest in note.text.lower() or not note.text.isascii())
    return next((note for note in likely if comparison_key(note.text) == wanted), None)


def _type(written: str, path: str) -> str:
    folder = path.split("/")[1].lower()
    return next((name for name in (written, folder) if name.removesuffix("s") in TYPES), "project").removesuffix("s")


def _id_from(path: str) -> str:
    from hashlib import sha256

    # Without the top folder, so that moving a bare file to archive/ by hand keeps its id.
    name = unicodedata.normalize("NFC", path.partition("/")[2])
    return f"mem_{sha256(name.encode('utf-8', 'replace')).hexdigest()[:10]}"


def _proposal(value: Any) -> tuple[str, tuple[str, ...], str] | None:
    if not isinstance(value, dict):
        return None
    targets = tuple(map(full_id, fields.list_of(value.get("targets"))))
    return (fields.text_of(value.get("op")) or "add").lower(), targets, fields.text_of(value.get("reason")) or ""


def render(note: Note) -> str:
    header = {key: getattr(note, key) for key in _HEADER}
    if note.proposed:
        header["proposed"] = proposal_fields(note.proposed)
    return documents.render(header | note.extra, note.text)


def proposal_fields(proposal: Proposal) -> dict[str, Any]:
    return {"op": proposal.op, "targets": list(proposal.targets), "reason": proposal.reason}


def file_name(note: Note) -> str:
    return f"{slug(note.text) or 'note'}-{slug(note.id.removeprefix('mem_'))[:6]}.md"


def slug(text: str, length: int = 40) -> str:
    """Returns `text` as a file name: in lower case and free of accents, so it is the same on every file system."""
    # Only Latin letters lose their marks: in other scripts those make another letter.
    letters = re.sub(r"(?<=[a-z])[\u0300-\u036f]+|'", "", unicodedata.normalize("NFKD", text[:200]).lower())
    spaced = "".join(c if unicodedata.category(c)[0] in "LNM" and c != "\ufe0f" else " " for c in letters)
    encoding = sys.getfilesystemencoding()  # that of an old locale cannot spell every script
    name = "-".join(unicodedata.normalize("NFC", spaced).encode(encoding, "ignore").decode(encoding).split())
    return name if len(name) <= length else name[: length + 1].rpartition("-")[0] or name[:length]


def has_several_facts(note: Note) -> bool:
    """True if a note has several items or paragraphs. Retiring it for one changed fact would lose the rest."""
    return len(re.findall(r"(?m)^\s*(?:[-*+]|\d+[.)])\s+\S|(?:\A|\n\n)(?![#\s*+-])\S", note.text)) > 1


def rivals(live: Iterable[tuple[str, Iterable[str]]]) -> dict[str, list[str]]:
    """Returns the successors of each note that was replaced more than once, as when two machines do it.

    `live` has each live note's id and what it supersedes.
    """
    successors: dict[str, list[str]] = {}
    for id, targets in live:
        for target in targets:
            successors.setdefault(target, []).append(id)
    return {target: sorted(ids) for target, ids in successors.items() if len(set(ids)) > 1}


class Liveness:
    def __init__(self, notes: Iterable[tuple[str, Values]], as_of: str | None = None) -> None:
        """Takes one store's notes, each with its path. Only those that supersede another matter."""
        self._as_of = as_of
        self._day = as_of or dates.today()
        self.superseded = {
            target
            for path, note in notes
            if "supersedes" in note and not path.startswith("inbox/") and self._existed(note)
            for target in note["supersedes"]
            if target != note["id"] and len(target) >= _SHORTEST_ID
        }
        self._lengths = {len(target) for target in self.superseded}  # a person may write only an id's start

    def _existed(self, note: Values) -> bool:
        return not self._as_of or note.get("created", "")[:10] <= self._as_of

    def state(self, path: str, note: Values) -> str:
        if not path.startswith("memory/"):
            if path.startswith("inbox/"):
                return "held"
            if path.startswith("archive/") and not self._retired_later(note):
                return "dead"
        for length in self._lengths:
            if note["id"][:length] in self.superseded:
                return "dead"
        expired = "expires" in note and note["expires"] < self._day
        return "dead" if expired or (self._as_of and not self._existed(note)) else "live"

    def _retired_later(self, note: Values) -> bool:
        """True if a note was retired after `as_of`. One that still has its proposal was never believed, so is not."""
        day = dates.find(note.get("retired", "")) if self._as_of and "proposed" not in note else None
        return bool(day and day > self._day)
