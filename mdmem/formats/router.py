"""`MEMORY.md`, one line per live note, and the maps that take over when that grows too long."""

import os
import re
from collections import Counter
from itertools import chain
from operator import attrgetter
from pathlib import Path
from urllib.parse import quote

from mdmem.formats import notes, sections
from mdmem.formats.notes import Note
from mdmem.text import one_line, secrets

FILE = "MEMORY.md"
MAPS = "maps/"
MAX_LINES = 200  # what coding agents load of such a file
_SCAFFOLD_LINES = 10
_NEWEST = 130
_FEWEST = 20
_TOPICS = 25
_PAGE = 200
_HEADINGS = {
    "preference": "Preferences",
    "decision": "Decisions",
    "project": "Project",
    "reference": "References",
    "lesson": "Lessons",
}
_OURS = rf"- \[.*\]\((\.\./)?(memory|maps)/.*\)|## ({'|'.join(_HEADINGS.values())}|All [\d,]+ notes, by topic)|\s*"


def is_generated(path: str) -> bool:
    return path == FILE or path.startswith(MAPS)


def generate(root: Path, current: str, live: list[Note]) -> dict[str, str]:
    """Returns the marked section of each generated file, by path. `current` is MEMORY.md as it stands."""
    live = sorted(live, key=lambda note: (note.created or "", note.id))
    room = MAX_LINES - max(_SCAFFOLD_LINES, rewrite(current, "").count("\n")) - 2 * len(_HEADINGS)
    if len(live) <= max(room, _FEWEST):
        return {FILE: _by_type(root, live)}
    files, links = {}, []
    for topic, members in _topics(live).items():
        pages = [members[start : start + _PAGE] for start in range(0, len(members), _PAGE)]
        paths = [f"{MAPS}{topic}{f'.{number}' if number > 1 else ''}.md" for number in range(1, len(pages) + 1)]
        for path, page in zip(paths, pages, strict=True):
            files[path] = _lines(root, page, "../")
        later = "".join(f", [{number}]({quote(path)})" for number, path in enumerate(paths[1:], 2))
        links.append(f"- [{topic}: {len(members)}]({quote(paths[0])}){later}")
    count = max(_FEWEST, min(_NEWEST, room - len(links) - 2))
    shown = set(sorted(range(len(live)), key=[note.pinned for note in live].__getitem__)[-count:])
    newest = _by_type(root, [live[at] for at in sorted(shown)])
    return files | {FILE: "\n".join([newest, "", f"## All {len(live):,} notes, by topic", *links])}


def rewrite(text: str, section: str) -> str:
    typed = [line for line in sections.read(text).split("\n") if not re.fullmatch(_OURS, line)]
    return sections.replace(text, section, keep="\n".join(typed))


def own_lines(text: str) -> list[str]:
    """Returns the lines of a generated file that a person wrote."""
    before, _, after = sections.split(rewrite(text, ""))
    return [*before.strip().splitlines(), *after.strip().splitlines()]


def _topics(live: list[Note]) -> dict[str, list[Note]]:
    """Groups the notes by topic: a note's first much-used tag, or else its type."""
    counts = Counter(chain.from_iterable(map(attrgetter("tags"), live)))
    ranked = sorted(counts, key=lambda tag: (-counts[tag], tag))[:_TOPICS]
    common = {tag: notes.slug(tag) for tag in ranked if counts[tag] >= 5 and notes.slug(tag)}
    topics: dict[str, list[Note]] = {}
    for note in live:
        topic = next(filter(None, map(common.get, note.tags)), note.type)
        topics.setdefault(topic, []).append(note)
    return dict(sorted(topics.items()))


def _by_type(root: Path, live: list[Note]) -> str:
    groups = {heading: [note for note in live if note.type == type] for type, heading in _HEADINGS.items()}
    return "\n\n".join(f"## {heading}\n{_lines(root, group)}" for heading, group in groups.items() if group)


def _title(note: Note) -> str:
    """`not_secret` holds only in a note's own file. Redacting the finished line would break its link."""
    return secrets.redact(note.text) if "not_secret" in note.extra else note.text


def _lines(root: Path, members: list[Note], up: str = "") -> str:
    """Returns a link line per note. Every write does this for every note, so all are escaped at once."""
    start = len(str(root)) + 1
    texts = "\0".join([one_line(_title(note), 140) for note in members])  # no text or path contains a NUL
    paths = "\0".join([note.path[start:] for note in members]).replace(os.sep, "/")
    texts = texts.replace("[", "\\[").replace("]", "\\]").replace("<", "\\<")
    paths = paths.replace(" ", "%20").replace("(", "%28").replace(")", "%29").replace("\n", "%0A")
    rows = zip(texts.split("\0"), paths.split("\0"), strict=True)
    return "\n".join([f"- [{text}]({up}{path})" for text, path in rows])
