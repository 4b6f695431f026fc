"""What a briefing is drawn from: the period that it covers, the notes and pages, and the form of its lines."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import NamedTuple

from mdmem import text
from mdmem.errors import Refused, UsageError
from mdmem.formats import documents, fields
from mdmem.formats.notes import Note
from mdmem.recall import facts, frame
from mdmem.recall.facts import Fact
from mdmem.recall.pages import Page, Pages
from mdmem.recall.request import filter_of
from mdmem.recall.startup import in_force
from mdmem.store import catalog, history
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.text import dates, one_line

FOLDER = "briefings"
FIRST_DAYS = 7
REST_DAYS = 30  # before a note gets another second look
_LONGEST = 240


class Saved(NamedTuple):
    """The header of a briefing that was written."""

    created: str
    seen: tuple[str, ...]  # the commit of each store
    second_look: tuple[str, ...]


class _Baseline(NamedTuple):
    then: dict[str, str]  # each path's blob
    blobs_then: set[str]
    committed: dict[str, str]
    now: dict[str, catalog.Entry]


class Period:
    """The time that a briefing covers. Stores are compared with the commits that the last one saw, else by dates.

    A note is dated when it was said, which may be long before consolidation, review or sync brings it.
    """

    def __init__(self, workspace: Workspace, since: str | None) -> None:
        saved = _saved(workspace)
        last = saved[0] if saved and since is None else None
        self.start = last.created if last else _first_day(since)
        self.moment = dates.moment_of(self.start)
        self.day = date.fromtimestamp(self.moment).isoformat()
        self.resting = {id for past in saved if dates.days_since(past.created) < REST_DAYS for id in past.second_look}
        self._baselines = _baselines(workspace, last.seen) if last else {}

    def brought(self, store: Store, path: str, when: str | None) -> bool:
        """Whether the file at the absolute `path` is new. `when` is the date that it gives itself."""
        baseline, name = self._baselines.get(store), store.relative(path)
        if not baseline:
            return self._includes(when) if when else self.touched(path)
        if name in baseline.then or name not in baseline.now or baseline.now[name].blob in baseline.blobs_then:
            return False
        return name in baseline.committed or self.touched(path)  # some files are never committed

    def altered(self, store: Store, path: str) -> bool:
        baseline, name = self._baselines.get(store), store.relative(path)
        if not baseline or name not in baseline.then or name not in baseline.now:
            return False
        return baseline.now[name].blob not in (None, baseline.then[name])

    def touched(self, path: str) -> bool:
        """True if the file was saved in the period. A future time is a wrong clock's, and would be news every day."""
        return self.moment <= modified(path) <= datetime.now().timestamp() + 60

    def _includes(self, when: str) -> bool:
        """True if `when` is in the period. It compares whole seconds, as notes have: better told twice than never."""
        return when >= self.day if len(when) <= len(self.day) else dates.moment_of(when) >= int(self.moment)


def modified(path: str) -> float:
    with suppress(OSError):
        return os.stat(path).st_mtime
    return 0.0


def _first_day(since: str | None) -> str:
    if since is None:
        day = date.today() - timedelta(FIRST_DAYS)
    elif not since.strip():
        raise UsageError("Give --since a date, such as 2026-07-02.")
    else:
        day = max(date.fromisoformat(filter_of(since, None, None, None, ()).since), date(1971, 1, 1))
    if day > date.today():
        raise UsageError(f"{day} is yet to come. Give --since a day that has begun.")
    return dates.stamp(datetime.combine(day, time()))


def _saved(workspace: Workspace) -> list[Saved]:
    """Returns the person's saved briefings, newest first. A teammate's, and other files in that folder, are skipped."""
    store, found = workspace.nearest, []
    for name in store.names(FOLDER):
        try:
            header = documents.salvage(store.read(f"{FOLDER}/{name}.md")).fields
        except Refused as error:
            workspace.warn(str(error))
            continue
        created = fields.text_of(header.get("created")) or ""
        is_past = 0 < dates.moment_of(created) <= datetime.now().timestamp()
        if is_past and "since" in header and workspace.is_person(fields.text_of(header.get("author"))):
            created = datetime.fromisoformat(created).isoformat()
            found.append(Saved(created, fields.list_of(header.get("seen")), fields.list_of(header.get("second_look"))))
    return sorted(found, key=lambda saved: dates.moment_of(saved.created), reverse=True)


def heads(workspace: Workspace) -> list[str]:
    with history.repositories(workspace) as gits:
        return [head for git in gits.values() if (head := git.head())]


def _baselines(workspace: Workspace, seen: tuple[str, ...]) -> dict[Store, _Baseline]:
    """Returns each store's files at its `seen` commit and now, unless a purge has rewritten that commit away."""
    found = {}
    with history.repositories(workspace) as gits:
        for store, git in gits.items():
            for commit in seen:
                if len(commit) == 40 and not commit.strip("0123456789abcdef") and git.has(commit):
                    then = git.files(commit)
                    found[store] = _Baseline(then, set(then.values()), git.files(git.head()), catalog.scan(store))
    return found


@dataclass(frozen=True)
class Item:
    """A briefing line. `citations` are note ids and files as recall cites them. `shared`: it is about that store."""

    text: str
    reason: str
    citations: tuple[str, ...]
    date: str | None
    shared: bool


def item(words: str, reason: str, *sources: Note | Page | str, date: str | None = None) -> Item:
    cited = [ref.id if isinstance(ref, Note) else ref if isinstance(ref, str) else ref.citation for ref in sources]
    has_shared_note = any(isinstance(ref, Note) and ref.scope == "shared" for ref in sources)
    return Item(
        text=frame.defused(one_line(words)),
        reason=frame.defused(one_line(reason)),
        citations=tuple(frame.defused(one_line(citation)) for citation in cited),
        date=date[:10] if date else None,
        shared=has_shared_note or any(citation.startswith("shared:") for citation in cited),
    )


def excerpt(words: str) -> str:
    """Shortens to whole sentences: half of one may say the opposite, and a purge would miss it in a saved copy."""
    if len(words) <= _LONGEST:
        return words
    sentences, kept = text.sentences(words), 1
    while kept < len(sentences) and sum(map(len, sentences[: kept + 1])) <= _LONGEST:
        kept += 1
    return one_line(" ".join(sentences[:kept]), 4 * _LONGEST) + (" …" if kept < len(sentences) else "")


def words_of(note: Note) -> str:
    return "(A note from outside text; `mdmem show` has it.)" if note.source == "untrusted" else excerpt(note.text)


class Material:
    """The notes and pages that a briefing reports on. With `alone`, only the nearest store's and its own mounts'."""

    def __init__(self, workspace: Workspace, period: Period, alone: bool) -> None:
        self.workspace = workspace
        self.period = period
        self.alone = alone
        self.stores = [workspace.nearest] if alone else workspace.stores
        self.known = workspace.notes()
        self.in_force = in_force(self.known)
        scopes = {store.scope for store in self.stores}
        self.notes = [note for note in self.known if note.scope in scopes]
        self.live = [note for note in self.in_force if note.scope in scopes]

    @cached_property
    def pages(self) -> Pages:
        return Pages(self.workspace)

    @cached_property
    def _dead(self) -> list[Fact]:
        alive = {note.id for note in self.in_force}
        return [Fact.of(vars(note)) for note in self.known if note.id not in alive]

    def without_dead(self, words: str, session: str = "") -> str:
        """Returns the words less the sentences that a dead or held note came from, or that repeat one."""
        return facts.without(self._dead, words, session or "-")  # "" is the session of a hand-written note
