"""What recall is asked, and what it answers."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from mdmem.errors import UsageError
from mdmem.formats import notes
from mdmem.index.records import File, Passage
from mdmem.text import dates, periods


class Filter(NamedTuple):
    """Which files may answer."""

    since: str = ""
    until: str = ""
    type: str = ""
    tags: tuple[str, ...] = ()
    as_of: str = ""

    def admits(self, file: File) -> bool:
        if file.date > (self.as_of or "9") and not file.note:
            return False
        if (self.since or self.until) and not (file.date and self.since <= file.date <= (self.until or "9")):
            return False
        if self.type and not (file.note and file.note["type"] == self.type):
            return False
        return notes.has_tags(file.tags, self.tags)


def filter_of(
    since: str | None, until: str | None, as_of: str | None, type: str | None, tags: tuple[str, ...]
) -> Filter:
    wanted_type = notes.checked_type(type)
    return Filter(_day(since, 0), _day(until, 1), wanted_type, notes.given_tags(tags), _day(as_of, 1))


def _day(written: str | None, end: int) -> str:
    """Returns the first day (`end` 0) or the last (1) of a date, a month, a year, or words such as "last week"."""
    if not written:
        return ""
    if day := dates.parse(written):
        return day[:10]
    period = periods.find(written, date.today())
    if not period or written.strip().lower() not in (period.words, str(period.first.year)):
        raise UsageError(f"`{written}` is not a date. Write it as YYYY-MM-DD, or in words such as `last week`.")
    return (period.first, period.last)[end].isoformat()


class Loaded(NamedTuple):
    """What the model has in front of it already, and so is not sent again."""

    notes: frozenset[str] = frozenset()
    text: str = ""
    session: str = ""
    from_turn: int = 0  # the first turn of `session` that the model still has

    def has_turn(self, file: File, passage: Passage) -> bool:
        """True if the passage is in a turn of this conversation that is still in the model's window."""
        return file.kind == "transcript" and file.session == self.session and passage.turn >= self.from_turn

    def has(self, file: File, passage: Passage) -> bool:
        if (file.note and file.note["id"] in self.notes) or self.has_turn(file, passage):
            return True
        return len(passage.text) > 15 and passage.text in self.text


class Request(NamedTuple):
    query: str
    budget: int
    gate: bool = True
    filter: Filter = Filter()
    everywhere: bool = False
    untrusted: bool = False
    keyword: bool = False
    explain: bool = False
    counted: bool = True  # in the ledger
    watched: bool = False  # a watcher has just brought the indexes up to date, so no file is looked at
    commits: bool = True  # the project's git history is searched too
    typing: bool = False  # the last word may be only the start of one
    # In a conversation:
    loaded: Loaded | None = None
    unasked: bool = False  # nobody looked it up: it is offered beside a message, so silence is a good answer
    earlier: str = ""  # the message before this one, which a follow-up leans on
    file_budget: int = 0  # what tier 3 may take, if more than `budget`


@dataclass(frozen=True)
class Hit:
    """A recalled passage. `citation` is its path as the model sees it; `marks` are warnings such as "untrusted".

    `section` names the headings that it stands under, as in "Production > Database".
    """

    path: str
    scope: str
    id: str | None
    lines: tuple[int, int]
    date: str | None
    text: str
    score: float
    tier: int
    citation: str
    marks: tuple[str, ...] = ()
    signals: dict[str, float] | None = None
    section: str = ""


@dataclass(frozen=True)
class PastCommit:
    """A recalled commit of the project's own history. `text` is its message, and `paths` the first that it touched."""

    id: str
    date: str
    text: str
    paths: tuple[str, ...]
    score: float
    citation: str
    marks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recall:
    """The answer to a request. `hits` are best first, `text` is how a model is given them, and `tokens` its size.

    `reason` is why the gate stopped, and `semantic` whether embeddings took part. `notes` has the ids
    of the notes that answer, be they among the hits or loaded already. `commits` count in `text` and `tokens`.
    """

    query: str
    tier: int
    weak: bool
    tokens: int
    budget: int
    hits: tuple[Hit, ...]
    text: str
    reason: str
    semantic: bool
    notes: tuple[str, ...]
    commits: tuple[PastCommit, ...] = ()
