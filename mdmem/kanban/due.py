"""The day by which a card is due, as the Kanban, Tasks and Dataview plugins write it, or in plain words."""

import re
from calendar import day_name

from mdmem.text import dates

_TIME = r" ?@@\{[^}]*\}"
_MARKED = r"(?<!@)@\{([^}]*)\}|@\[\[([^\]]*)\]\]|📅\ufe0f? ?(\d{4}-\d\d-\d\d)|\[due::([^\]]*)\]"
_MONTH = rf"(?:{'|'.join(f'{month[:3]}(?:{month[3:]})?' for month in dates.MONTHS)})"
_NUMBER = r"\d\d?(?:st|nd|rd|th)?"
_DAY = (
    rf"\d{{4}}-\d\d-\d\d|(?:{_NUMBER} {_MONTH}|{_MONTH} {_NUMBER})(?:,? \d{{4}})?|today|tomorrow"
    rf"|(?:(?:this|next) )?(?:{'|'.join(day_name)})"
)
_PLAIN = rf"(?i)[ ,(–—-]*\b(?:(?:due|by|on|for|until|before):? ){{0,2}}(?:{_DAY})(?:[ ,(]+(?:{_DAY}))?[).]*\s*$"


def of(words: str) -> str | None:
    """Returns the day as YYYY-MM-DD, if the card has one that reads only one way."""
    marked = ("".join(groups) for groups in re.findall(_MARKED, words))
    plain = re.findall(r"(?i)(?:\b(?:due|by|for):? |\()(?:\w+day,? )?(\d{4}-\d\d-\d\d)", words)
    return next((day[:10] for day in map(dates.parse, [*marked, *plain]) if day), None)


def without(words: str) -> str:
    """Returns a card's words without its due day. Another day in them, as in "the invoice for 2026-11-30", stays."""
    bare = re.sub(f"{_TIME}|{_MARKED}", "", words).strip()
    ending = re.search(_PLAIN, bare)
    is_another_day = ending and bare != words.strip() and re.search(r"\d", ending[0]) and of(ending[0]) != of(words)
    return (bare if is_another_day or not ending else bare[: ending.start()]) or words


def moved(words: str, day: str) -> str:
    """Returns a card's line with another due day, written where and as the old one was."""
    if old := of(words):
        return words.replace(old, day) if old in words else re.sub(_MARKED, f"@{{{day}}}", words, count=1)
    return f"{words} @{{{day}}}"
