"""What every format is read into, and tolerant access to JSON that no vendor has promised the shape of."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from mdmem.formats.transcripts import Attachment
from mdmem.text import dates

Json = dict[str, Any]
# What is not dialogue, counted by kind.
LeftOut = Counter[str]

TOOLS = "tool calls and results"
THINKING = "reasoning"
INJECTED = "system and injected text"
BRANCHES = "messages on other branches"
MEDIA = "images and other files"
UNREADABLE = "unreadable lines"

SUBAGENT = "it is a subagent's transcript, in which you do not speak"


class Message(NamedTuple):
    """One message. `id` is the same in every export; without one, a message is identified by its words."""

    role: str
    text: str
    time: str | None = None
    id: str = ""
    attachments: tuple[Attachment, ...] = ()


class Conversation(NamedTuple):
    """One conversation. Without an `id`, it is identified by its messages."""

    tool: str
    id: str
    messages: list[Message]
    title: str = ""
    created: str | None = None
    folder: str = ""  # where a coding agent was working
    is_a_sequel: bool = False  # its file starts part of the way in, so its start may have been kept from another


class Fact(NamedTuple):
    tool: str
    text: str
    created: str | None = None
    type: str = ""
    tags: tuple[str, ...] = ()
    doubt: str = ""  # why it must wait for review
    origin: str = ""  # a file that contains this fact alone, so that its next version replaces this one
    project: str = ""  # the id of the project that it is about


class Project(NamedTuple):
    tool: str
    id: str
    name: str


class Document(NamedTuple):
    tool: str
    folder: str
    name: str
    text: str
    id: str
    created: str | None = None
    is_kept_up: bool = False  # its tool goes on editing it, so a new version takes the place of the last


@dataclass(frozen=True)
class Skipped:
    what: str
    reason: str


@dataclass(frozen=True)
class Declined(Skipped):
    """Something that was recognised as `tool`'s, and skipped because it does not belong in memory."""

    tool: str


Record = Conversation | Fact | Document | Skipped


def digest(*parts: str, length: int = 10) -> str:
    return sha256("\0".join(parts).encode("utf-8", "replace")).hexdigest()[:length]


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def object_of(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def objects_of(value: Any) -> list[Json]:
    return [item for item in list_of(value) if isinstance(item, dict)]


def time_of(value: Any) -> str | None:
    """Returns ISO 8601, or seconds or milliseconds since 1970, as a local time stamp. None for anything else."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
            moment = datetime.fromisoformat(value.strip())
        else:
            seconds = float(value)
            moment = datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds)
        return dates.stamp(moment) if 1971 < moment.year < 2200 else None
    except (TypeError, ValueError, OverflowError, OSError):
        return None
