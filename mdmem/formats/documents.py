"""A Markdown file: an optional header of fields, then a body."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mdmem.errors import Refused
from mdmem.formats import fields
from mdmem.text import dates

SUFFIXES = (".md", ".markdown")
FOLDERS = ("context/", "prompts/", "planning/")  # of a store: the documents that a person keeps with a model

# python-frontmatter's own boundary swallows blank lines, and citations need line numbers.
_BOUNDARY = re.compile(r"(?m)\A\s*---[^\S\n]*\n|^(?:---|\.\.\.)[^\S\n]*(?:\n|\Z)")


class Document(NamedTuple):
    fields: fields.Fields
    body: str
    first_line: int
    problem: str | None = None

    def date(self, path: str) -> str | None:
        """Returns the `created` or `date` field, else a date in the file's name."""
        written = fields.text_of(self.fields.get("created") or self.fields.get("date"))
        return dates.parse(written) or dates.find(path.rpartition("/")[2])


class _Split(NamedTuple):
    opening: str
    header: str
    closing: str
    body: str

    @property
    def first_line(self) -> int:
        return "".join(self[:3]).count("\n") + 1


def _split(text: str) -> _Split | None:
    opening = _BOUNDARY.match(text) if text[:64].lstrip().startswith("---") else None
    if not opening or not _BOUNDARY.search(text, opening.end()):
        return None
    from frontmatter.default_handlers import YAMLHandler

    header, body = YAMLHandler(fm_boundary=_BOUNDARY).split(text)
    return _Split(opening[0], header, text[opening.end() + len(header) : len(text) - len(body)], body)


def parse(text: str) -> Document:
    """Returns a file's fields and body. It never fails: a header that cannot be read stays in the body."""
    if not (parts := _split(text)):
        return Document({}, text, 1)
    try:
        return Document(fields.load("\n" * parts.opening.count("\n") + parts.header), parts.body, parts.first_line)
    except Refused as error:
        looks_like_fields = re.search(r"(?m)^[ \t]*\w[\w -]{0,100}:", parts.header)
        return Document({}, text, 1, str(error) if looks_like_fields else None)


def salvage(text: str) -> Document:
    """Like `parse`, but reads a broken header one field at a time, so that a bad line costs no note its id or lock."""
    document = parse(text)
    if not document.problem or not (parts := _split(text)):
        return document
    from textwrap import dedent

    header: fields.Fields = {}
    for entry in fields.split(dedent(parts.header[: fields.MAX_CHARACTERS])):
        try:
            header |= fields.load(entry)
        except Refused:
            key, _, value = entry.partition(":")
            header[key.strip().lower()] = value.strip()
    return Document(header, parts.body, parts.first_line, document.problem)


def render(header: Mapping[str, Any], body: str) -> str:
    return f"---\n{fields.dump(header)}---\n{body.rstrip()}\n"


def with_fields(text: str, changes: Mapping[str, Any]) -> str:
    """Returns `text` with these fields set, and every other line as it was."""
    parts, document = _split(text), parse(text)
    if parts and (document.first_line > 1 or document.problem):
        return "".join(parts._replace(header=fields.edit(parts.header, changes)))
    return f"---\n{fields.dump(changes)}---\n{text}"


def with_body(text: str, body: str) -> str:
    """Returns a file with another body and its header unchanged."""
    return f"{text.removesuffix(salvage(text).body)}{body.strip()}\n"


def is_markdown(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def is_conflict_copy(name: str) -> bool:
    """True for the copies that Syncthing, Obsidian Sync, Dropbox and Nextcloud leave beside a file in conflict."""
    name = name.lower()
    return ".sync-conflict-" in name or "conflicted copy" in name
