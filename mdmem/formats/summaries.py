"""The summary of a conversation, as it is written in sessions/ and in the handoff."""

from typing import NamedTuple

from mdmem.formats import documents, fields
from mdmem.text import one_line

HEADINGS = {"done": "Done", "verified": "Verified", "broke": "Broke", "blocked": "Blocked", "next": "Next"}
FOLDER = "sessions"


class Summary(NamedTuple):
    done: tuple[str, ...] = ()
    verified: tuple[str, ...] = ()
    broke: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()
    next: tuple[str, ...] = ()

    def then(self, later: "Summary") -> "Summary":
        """Returns this summary joined with that of a later piece. Only the latest next steps are kept."""
        lists = (tuple(dict.fromkeys(old + new)) for old, new in zip(self[:4], later[:4], strict=True))
        return Summary._make([*lists, later.next or self.next])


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


def render(summary: Summary, level: str = "##") -> str:
    return "\n\n".join(
        "\n".join([f"{level} {heading}", *(f"- {one_line(item)}" for item in items)])
        for heading, items in zip(HEADINGS.values(), summary, strict=True)
        if items
    )


def path_of(session: str) -> str:
    return f"{FOLDER}/{session}.md"
