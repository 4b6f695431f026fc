"""Memories as text: a pasted list, or Markdown that another tool's model kept."""

import re
from collections.abc import Iterator

from mdmem.formats import notes
from mdmem.importers.records import Fact, Skipped
from mdmem.text import dates, words

TOOL = "pasted"

_BULLET = re.compile(r"(\s*)(?:[-*+•·▪◦‣–—]|\d{1,4}[.)])\s+(?:\[[ xX]\] )?")
_DATED = re.compile(r"\[([^\[\]]{4,30})\][\s.:–—-]*|((?:19|20)\d\d-\d\d-\d\d)\s?[:–—-]\s*")
_UNDATED = r"(?i)(?:date )?(?:unknown|not available|unavailable)(?: date)?|no date|stated"
_HEADING = re.compile(r"#{1,6}\s+(.*)|\*\*([^*]{1,60}?):?\*\*:?|\*([^*\s][^*]{0,60})\*")
_NOTHING = re.compile(r"[\W_]*|```\w*|<!--.*-->")
_ABBREVIATED = re.compile(r"\b(?:St|Mt|Ft|Mrs?|Ms|Prof|Rev|Gen|Capt|Sr|Jr|No|approx|incl|[A-Z])\.$")
_PRONOUN = re.compile(r"(?:Its?|They|Their|She|Her?|His|This|That|These|Those|Both)\b(?!-)")
_ROOM_FOR_A_TOPIC = 100  # characters
_SHORT_LEAD = 4  # words: "Allergies:" belongs to its items, "Here is what I remember about you:" does not


def is_a_list(text: str) -> bool:
    lines = [line for line in text.split("\n") if not _NOTHING.fullmatch(line.strip()) and not line[0].isspace()]
    lines = [line for line in lines if not _HEADING.fullmatch(line.strip()) and not line.rstrip().endswith(":")]
    return bool(lines) and sum(map(_is_item, lines)) >= 0.8 * len(lines)


def read(text: str, tool: str = TOOL) -> Iterator[Fact | Skipped]:
    """Yields a fact for each line. Where most lines are list items, the rest is skipped as the model's talk."""
    entries = list(_entries(text, wrapped=False))
    marked = 2 * sum(is_item for _, _, is_item in entries) >= len(entries)
    for entry, heading, is_item in entries:
        if is_item or not marked:
            yield _fact(tool, entry, heading)
        else:
            yield Skipped(f"“{entry}”", "it is not an item of the list")


def prose(text: str, tool: str, topic: str = "") -> Iterator[Fact]:
    """Yields a fact for each list item, and for each sentence of a paragraph."""
    for entry, heading, is_item in _entries(text, wrapped=True):
        for sentence in [entry] if is_item else _statements(entry):
            fact = _fact(tool, sentence, heading)
            yield fact._replace(text=f"{topic}: {fact.text}") if topic.lower() not in fact.text.lower() else fact


def _statements(paragraph: str) -> list[str]:
    """Splits a paragraph into sentences. A fragment, or one that opens with a pronoun, stays with the one before."""
    found: list[str] = []
    for sentence in words.sentences(paragraph):
        is_fragment = sentence[0].islower() or (" " not in sentence and sentence.endswith("."))
        needs_previous = found and (is_fragment or _PRONOUN.match(sentence) or _ABBREVIATED.search(found[-1]))
        if needs_previous and len(found[-1]) + len(sentence) < notes.MAX_CHARACTERS - _ROOM_FOR_A_TOPIC:
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found


def _is_item(line: str) -> bool:
    return bool(_BULLET.match(line) or _split_date(line.strip())[0] != line.strip())


def _entries(text: str, wrapped: bool) -> Iterator[tuple[str, str, bool]]:
    """Yields each entry's words, the heading over it, and whether it is marked as an item."""
    heading, lead, listing = "", "", False
    for block in _blocks(text, wrapped):
        is_item = _is_item(block[0])
        entry = " ".join(_BULLET.sub("", line, 1) if _BULLET.match(line) else line for line in block)
        entry = " ".join(entry.split())
        if not is_item and (found := _HEADING.fullmatch(entry)):
            heading, lead = found[1] or found[2] or found[3], ""
        elif not is_item and entry.endswith((":", "：")):
            lead = entry if wrapped or len(entry.split()) <= _SHORT_LEAD else ""
        else:
            lead, rest = "" if listing and not is_item else lead, _split_date(entry)[0]
            yield f"{entry.removesuffix(rest)}{lead} {rest}".strip() if lead else entry, heading, is_item
            lead = lead if is_item else ""
        listing = is_item


def _blocks(text: str, wrapped: bool) -> Iterator[list[str]]:
    """Yields each entry's lines: an item with what is indented under it, or the lines of a wrapped paragraph."""
    block: list[str] = []
    for line in text.expandtabs(4).split("\n"):
        if _NOTHING.fullmatch(line.strip()):
            yield from [block] if block else ()
            block = []
            continue
        under = block and _is_item(block[0]) and _indent(line) > _indent(block[0]) + 1
        may_wrap = block and wrapped and not _is_item(line)
        runs_on = may_wrap and not _HEADING.fullmatch(block[0].strip()) and not _HEADING.fullmatch(line.strip())
        if block and not under and not runs_on:
            yield block
            block = []
        block.append(line)
    yield from [block] if block else ()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _split_date(entry: str) -> tuple[str, str | None]:
    """Returns an entry without its leading `[2024-05-02] -`, and that day. An ambiguous date stays in the text."""
    found = _DATED.match(entry)
    written = (found[1] or found[2]) if found else ""
    day = dates.parse(written)
    return (entry[found.end() :], day) if found and (day or re.fullmatch(_UNDATED, written)) else (entry, None)


def _fact(tool: str, entry: str, heading: str) -> Fact:
    text, day = _split_date(entry)
    return Fact(tool, text, day, tags=(heading.replace(",", " "),) if 0 < len(heading) <= 40 else ())
