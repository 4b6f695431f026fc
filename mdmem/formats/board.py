"""The board, in the format of Obsidian's Kanban plugin. It is edited line by line, so all else stays as it was."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

PATH = "planning/kanban.md"
INBOX, DONE = "Inbox", "Done"
STALE = "stale"

_NEW = (
    f"---\n\nkanban-plugin: board\n\n---\n\n## {INBOX}\n\n\n## Next\n\n\n## Doing\n\n\n## {DONE}\n\n**Complete**\n\n\n"
    '%% kanban:settings\n```\n{"kanban-plugin":"board"}\n```\n%%\n'
)
_LINE = r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+"
_FIRST_LINE = re.compile(
    r"(?P<bullet>[ \t]*(?:[-*+]|\d+[.)])[ \t]*)(?:\[(?P<tick>.)\](?=\s|\Z))?"
    r"(?P<words>[^\r\n]*?)(?P<end>(?:[ \t]\^(?P<id>[A-Za-z0-9-]+))?[ \t]*[\r\n]*)"
)


@dataclass(eq=False)
class Lane:
    title: str  # without its limit
    limit: int | None
    top: int  # the line after its heading, or after the mark of a lane that ticks its cards
    is_archive: bool
    mark: str = ""
    entries: list["Entry"] = field(default_factory=list)

    @property
    def is_named_done(self) -> bool:
        return re.sub(r"[\W_]", "", self.title).lower() == DONE.lower()

    @property
    def completes(self) -> bool:
        """True if the lane ticks its cards. The mark is translated, so any bold line over ticked cards counts."""
        return self.mark == "Complete" or (bool(self.mark) and all(entry.ticked for entry in self.entries))


@dataclass(eq=False)
class Entry:
    """A card as it is written."""

    lane: Lane
    start: int
    lines: list[str]

    @property
    def _parts(self) -> re.Match[str]:
        match = _FIRST_LINE.fullmatch(self.lines[0])
        assert match  # the parser found a list item on this line
        return match

    @property
    def block_id(self) -> str | None:
        return self._parts["id"]

    @property
    def ticked(self) -> bool:
        return self._parts["tick"] in ("x", "X", "-")

    @property
    def words(self) -> str:
        """The card's text, all lines of it, without the box and the id."""
        return "\n".join(line.strip() for line in [self._parts["words"], *self.lines[1:]]).strip()


class BoardFile:
    """A board's lines. Adding, moving or removing a card outdates the lanes and entries that were read before."""

    def __init__(self, data: bytes | None) -> None:
        text = data.decode() if data and data.strip() else _NEW
        self._lines: list[str] = re.findall(_LINE, text)
        self._newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        self._read = text

    @property
    def text(self) -> str:
        return "".join(self._lines)

    @property
    def changed(self) -> bool:
        return self.text != self._read

    @cached_property
    def lanes(self) -> list[Lane]:
        return list(_lanes(self._lines))

    @property
    def entries(self) -> list[Entry]:
        return [entry for lane in self.lanes for entry in lane.entries]

    @property
    def cards(self) -> dict[str, Entry]:
        """The cards, keyed by what stays when one is moved: its id, else its words."""
        found: dict[str, Entry] = {}
        for entry in self.entries:
            key = entry.block_id or without_tag(entry.words, STALE)
            while key in found:
                key += "\n"
            found[key] = entry
        return found

    @property
    def frame(self) -> str:
        """The board's text without its cards."""
        cards = {entry.start + at for entry in self.entries for at in range(len(entry.lines))}
        return "".join(line for at, line in enumerate(self._lines) if at not in cards)

    @property
    def strays(self) -> int:
        """How many tasks stand above the first lane, and so are in none."""
        above = _body(self._lines)[: self.lanes[0].top if self.lanes else None]
        return sum(bool(re.match(r"[-*+] \[.\] ", line)) for line in above)

    def place(self, title: str, lines: list[str], instead_of: Entry | None = None) -> None:
        """Puts a card from another board into the lane with this title, which is made if need be."""
        if instead_of:
            self.remove(instead_of)
        if instead_of and instead_of.lane.title == title:
            return self._insert(instead_of.start, [line.rstrip("\r\n") + self._newline for line in lines])
        if all(lane.title != title for lane in self.lanes):
            self.add_lane(title)
        return self._append(next((lane for lane in self.lanes if lane.title == title), self.lanes[0]), list(lines))

    def add_lane(self, title: str) -> None:
        """Adds a lane before all the others."""
        body = _body(self._lines)
        tokens = (token.map for token in _parser().parse("".join(body)) if token.type in ("heading_open", "hr"))
        at = next((span[0] for span in tokens if span), len(body))
        self._insert(at, [self._newline, f"## {title}{self._newline}", self._newline])

    def add(self, lane: Lane, words: str, id: str) -> None:
        self._append(lane, [f"- [{'x' if lane.completes else ' '}] {words} ^{id}"])

    def remove(self, entry: Entry) -> None:
        del self._lines[entry.start : entry.start + len(entry.lines)]
        self.__dict__.pop("lanes", None)

    def move(self, entry: Entry, lane: Lane) -> None:
        if lane is not entry.lane:
            position = self.lanes.index(lane)
            self.remove(entry)
            self._append(self.lanes[position], list(entry.lines))

    def tick(self, entry: Entry, ticked: bool) -> None:
        if entry.ticked != ticked:
            parts, box = entry._parts, "[x]" if ticked else "[ ]"
            before = parts["bullet"] if parts["bullet"][-1] in " \t" else parts["bullet"] + " "
            self._set(entry, 0, before + box + ("" if parts["tick"] else " ") + parts["words"] + parts["end"])

    def tag(self, entry: Entry, tag: str) -> None:
        if not has_tag(entry.words, tag):
            line, at = entry.lines[0], entry._parts.start("end")
            self._set(entry, 0, f"{line[:at]} #{tag}{line[at:]}")

    def reword(self, entry: Entry, words: str) -> None:
        """Replaces the words of a card's first line."""
        start, end = entry._parts.span("words")
        self._set(entry, 0, f"{entry.lines[0][:start]}{' ' * bool(entry._parts['tick'])}{words}{entry.lines[0][end:]}")

    def untag(self, entry: Entry, tag: str) -> None:
        for at, line in enumerate(entry.lines):
            self._set(entry, at, without_tag(line, tag))

    def _set(self, entry: Entry, at: int, line: str) -> None:
        entry.lines[at] = self._lines[entry.start + at] = line

    def _append(self, lane: Lane, lines: list[str]) -> None:
        lines[-1] += "" if lines[-1].endswith(("\n", "\r")) else self._newline
        if lane.entries:
            # Another kind of bullet would start a second list, which the plugin drops.
            last, own = lane.entries[-1], Entry(lane, 0, lines)._parts["bullet"]
            bullet = last._parts["bullet"].rstrip() + " "
            lines[0] = bullet + lines[0][len(own) :]
            if len(bullet) > len(own):
                lines[1:] = [" " * (len(bullet) - len(own)) + line for line in lines[1:]]
            return self._insert(last.start + len(last.lines), lines)
        at = lane.top + (not lane.mark and self._is_blank(lane.top))
        # What follows with no blank line between would become a part of the card.
        return self._insert(at, lines + [self._newline] * (at < len(self._lines) and not self._is_blank(at)))

    def _is_blank(self, at: int) -> bool:
        return at < len(self._lines) and not self._lines[at].strip()

    def _insert(self, at: int, lines: list[str]) -> None:
        if at and not self._lines[at - 1].endswith(("\n", "\r")):
            self._lines[at - 1] += self._newline
        self._lines[at:at] = lines
        self.__dict__.pop("lanes", None)


def has_tag(words: str, tag: str) -> bool:
    return without_tag(words, tag) != words


def without_tag(words: str, tag: str) -> str:
    return re.sub(rf"(?i)(?:^|[ \t])#{tag}(?![\w/-])", "", words) if "#" in words else words


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def _body(lines: list[str]) -> list[str]:
    """Returns the lines up to the plugin's settings, with the header blanked so that each line keeps its number."""
    bare = [line.strip().removeprefix("\ufeff") for line in lines]
    start = bare.index("---", 1) + 1 if bare[0] == "---" and "---" in bare[1:] else 0
    end = max((at for at, line in enumerate(lines) if line.startswith("%% kanban:settings")), default=len(lines))
    return ["\n"] * start + [line.rstrip("\r\n").removeprefix("\ufeff") + "\n" for line in lines[start:end]]


def _lanes(lines: list[str]) -> Iterator[Lane]:
    tokens = _parser().parse("".join(_body(lines)))
    starts = [at for at, token in enumerate(tokens) if token.type == "heading_open" and not token.level]
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False):
        written, before = tokens[start + 1].content, tokens[start - 1]
        limited = re.fullmatch(r"(.*?)\s*\((\d{1,9})\)", written)
        # The word is translated too. The rule that the plugin draws, before the last heading, is not.
        is_archive = before.type == "hr" and (written == "Archive" or (before.markup[0] == "*" and end == len(tokens)))
        title, limit = (limited[1], int(limited[2]) or None) if limited else (written, None)
        lane = Lane(title, limit, _span(tokens[start])[1], is_archive)
        _fill(lane, tokens[start + 3 : end], lines)
        yield lane


def _fill(lane: Lane, tokens: "list[Token]", lines: list[str]) -> None:
    """Gives a lane its mark and its cards, which are the items of every list under its heading."""
    for token in tokens:
        if token.type == "list_item_open" and token.level == 1:
            start, end = _span(token)
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            lane.entries.append(Entry(lane, start, lines[start:end]))
        elif token.level == 1 and not lane.entries and re.fullmatch(r"\*\*[^*\n]+\*\*", token.content):
            lane.mark, lane.top = token.content.strip("*"), _span(token)[1]


def _span(token: "Token") -> tuple[int, int]:
    start, end = token.map or (0, 0)
    return start, end
