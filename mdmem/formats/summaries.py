"""The summary of a conversation, as it is written in sessions/ and in the handoff."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from mdmem.formats import documents, fields
from mdmem.text import one_line
from mdmem.text.compare import comparison_key

HEADINGS = {
    "done": "Done",
    "verified": "Verified",
    "broke": "Broke",
    "blocked": "Blocked",
    "next": "Next",
    "avoid": "Do not touch",
}
FOLDER = "sessions"


class Summary(NamedTuple):
    done: tuple[str, ...] = ()
    verified: tuple[str, ...] = ()
    broke: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()
    next: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()  # what must not be touched

    def then(self, later: "Summary") -> "Summary":
        """Returns this summary joined with that of a later piece. Only the latest next steps are kept."""
        lists = (tuple(dict.fromkeys(old + new)) for old, new in zip(self, later, strict=True))
        return Summary._make(lists)._replace(next=later.next or self.next)


def through_of(text: str) -> int:
    written = fields.text_of(documents.salvage(text).fields.get("through")) or ""
    return int(written) if written.isdecimal() else 0


def parse(text: str) -> Summary:
    found: dict[str, list[str]] = {heading: [] for heading in HEADINGS.values()}
    items: list[str] = []
    for line in documents.salvage(text).body.split("\n"):
        if line.startswith("#"):
            items = found.get(line.strip("# "), [])
        elif line.startswith("- "):
            items.append(line[2:].strip())
    return Summary._make(map(tuple, found.values()))


def render(summary: Summary, level: str = "##", order: Iterable[str] = HEADINGS) -> str:
    return "\n\n".join(
        "\n".join([f"{level} {HEADINGS[kind]}", *(f"- {one_line(item)}" for item in items)])
        for kind in order
        if (items := getattr(summary, kind))
    )


def sentence_key(sentence: str) -> str:
    """Returns how a summary's header names a sentence of its transcript, without having its words."""
    return f"{zlib.crc32(comparison_key(sentence).encode('utf-8', 'replace')):08x}"


def path_of(session: str) -> str:
    return f"{FOLDER}/{session}.md"
