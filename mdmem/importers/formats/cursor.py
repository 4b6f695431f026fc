"""Cursor's agent transcripts. They have no ids, and a time only inside some prompts."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from mdmem.importers import records, trust
from mdmem.importers.formats import blocks
from mdmem.importers.records import Conversation, Declined, Json, LeftOut, Message, Skipped, object_of, time_of
from mdmem.text import dates

TOOL = "cursor"


def recognises(record: Json) -> bool:
    return record.get("role") in ("user", "assistant") and "content" in object_of(record.get("message"))


def read(name: str, lines: Iterable[bytes], left_out: LeftOut) -> Conversation | Skipped:
    path = PurePath(name)
    if path.parent.name == "subagents":  # nothing inside the file says so
        return Declined(name, records.SUBAGENT, TOOL)
    messages = []
    for record in filter(recognises, blocks.records(lines, left_out)):
        content = record["message"]["content"]
        text = blocks.words(content, left_out)
        if record["role"] == "user":
            typed = text.rpartition("<user_query>")[2].partition("</user_query>")[0]
            messages.append(Message("user", re.sub(r"<timestamp>[^<]*</timestamp>", "", typed), _time(text)))
        else:
            messages.append(Message("assistant", text.rstrip().removesuffix("[REDACTED]")))
            messages += [trust.fetched(tool, None) for tool in blocks.fetching(content)]
    return Conversation(TOOL, path.stem, messages)


def _time(prompt: str) -> str | None:
    """Returns a prompt's time, from a <timestamp> such as `Tuesday, Jul 21, 2026, 3:05 PM (UTC+2)`."""
    written = re.search(r"<timestamp>([^<]{1,80})</timestamp>", prompt)
    day = dates.parse(re.sub(r"\(.*", "", written[1])) if written else None
    clock = re.search(r"(\d\d?):(\d\d) ?([AP]M)?(?: \(UTC([+-]\d\d?)?(:\d\d)?\))?", written[1]) if written else None
    if not day or not clock or len(day) > 10:
        return time_of(day)
    hour = int(clock[1]) % 12 + 12 * (clock[3] == "PM") if clock[3] else int(clock[1])
    offset = f"{int(clock[4] or 0):+03}{clock[5] or ':00'}" if "UTC" in clock[0] else ""
    return time_of(f"{day}T{hour:02}:{clock[2]}{offset}")
