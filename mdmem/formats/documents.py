"""A Markdown file: an optional header of fields, then a body."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mdmem.errors import Refused
from mdmem.formats import fields
from mdmem.text import dates

SUFFIXES = (".md", ".markdown")

# Not python-frontmatter's splitter: that one swallows blank lines, and citations need line numbers.
_HEADER = r"\A(\s*---[^\S\n]*\n)((?:.*\n)*?)((?:---|\.\.\.)[^\S\n]*(?:\n|\Z))"
_LOOKED_AT = 1024 * 1024


class Document(NamedTuple):
    fields: fields.Fields
    body: str
    first_line: int
    problem: str | None = None

    def date(self, path: str) -> str | None:
        """Its `created` or `date` field, else a date in its name."""
        written = fields.text_of(self.fields.get("created") or self.fields.get("date"))
        return dates.parse(written) or dates.find(path.rpartition("/")[2])


def parse(text: str) -> Document:
    """Never fails and never drops text: a header that cannot be read stays in the body."""
    match = _match(text)
    if not match:
        return Document({}, text, 1)
    try:
        header = fields.load("\n" * match[1].count("\n") + match[2])
    except Refused as error:
        looks_like_fields = re.search(r"(?m)^[ \t]*\w[\w -]{0,100}:", match[2])
        return Document({}, text, 1, str(error)) if looks_like_fields else Document({}, text, 1)
    return Document(header, text[match.end() :], match[0].count("\n") + 1)


def salvage(text: str) -> Document:
    """Like `parse`, but takes what it can from a broken header, one field at a time.

    One bad line must not cost a note its id, or make a locked note unlocked.
    """
    document, match = parse(text), _match(text)
    if not document.problem or not match:
        return document
    from textwrap import dedent

    header: fields.Fields = {}
    for entry in re.split(r"\n(?=\w)", dedent(match[2][: fields.MAX_CHARACTERS])):
        try:
            header |= fields.load(entry)
        except Refused:
            key, _, value = entry.partition(":")
            header[key.strip().lower()] = value.strip()
    return Document(header, text[match.end() :], match[0].count("\n") + 1, document.problem)


def _match(text: str) -> re.Match[str] | None:
    return re.match(_HEADER, text[:_LOOKED_AT]) if text[:64].lstrip().startswith("---") else None


def render(header: Mapping[str, Any], body: str) -> str:
    return f"---\n{fields.dump(header)}---\n{body.rstrip()}\n"


def with_fields(text: str, changes: Mapping[str, Any]) -> str:
    """`text` with these fields set, and every other line as it was."""
    match, document = _match(text), parse(text)
    if match and (document.first_line > 1 or document.problem):
        return match[1] + fields.edit(match[2], changes) + match[3] + text[match.end() :]
    return f"---\n{fields.dump(changes)}---\n{text}"


def is_markdown(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def is_conflict_copy(name: str) -> bool:
    """What Syncthing, Obsidian Sync, Dropbox and Nextcloud leave beside a file."""
    name = name.lower()
    return ".sync-conflict-" in name or "conflicted copy" in name
