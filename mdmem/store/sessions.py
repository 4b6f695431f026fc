"""The conversations of a store: reading and extending their transcripts, and which of them are pending."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from mdmem import disk
from mdmem.errors import NotFound, Refused, UsageError
from mdmem.formats import documents, fields, summaries, transcripts
from mdmem.formats.transcripts import Transcript, Turn
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.text import dates, one_line, secrets

_CACHE_VERSION = 1


@dataclass(frozen=True)
class Session:
    """A conversation. It is pending while it has turns after `through`."""

    session: str
    scope: str
    created: str | None
    agent: str | None
    title: str
    turns: int
    through: int
    imported: bool

    @property
    def pending(self) -> bool:
        return self.turns > self.through


def through(store: Store, session: str) -> int:
    """Returns the number of the last turn that consolidation has read."""
    return summaries.through_of(store.read(summaries.path_of(session)))


def sessions_of(workspace: Workspace, store: Store) -> list[Session]:
    """Returns a store's conversations, oldest first. An import leaves thousands, so only changed ones are read."""
    cached, now = disk.load_cache(store.cache / "sessions", _CACHE_VERSION) or {}, time.time_ns()
    summary_files = _signatures(workspace, store, summaries.FOLDER)
    found, kept = [], {}
    for name, signature in _signatures(workspace, store, transcripts.FOLDER).items():
        files = (signature, summary_files.get(name))
        try:
            old = cached.get(name)
            values = old[1] if old and old[0] == files else _values(store, name)
        except (OSError, Refused) as error:
            workspace.warn(f"Skipped conversation {name}: {disk.cause(error)}.")
            continue
        found.append(Session(name, store.scope, *values))
        if all(disk.settled(file, now) for file in files if file):
            kept[name] = (files, values)
    if kept != cached:
        disk.save_cache(store.cache / "sessions", _CACHE_VERSION, kept)
    return sorted(found, key=lambda session: (dates.moment_of(session.created), session.session))


def _signatures(workspace: Workspace, store: Store, folder: str) -> dict[str, disk.Signature]:
    def unreadable(_: str, error: OSError) -> None:
        workspace.warn(f"Skipped {store.root / folder}: {disk.cause(error)}.")

    path = disk.inside(store.root, folder)
    files = dict(disk.walk(path, lambda _: False, unreadable)).get("", {}) if path else {}
    return {
        name[:-3]: signature
        for name, signature in files.items()
        if name.endswith(".md") and name[0] != "." and not documents.is_conflict_copy(name)
    }


def _values(store: Store, name: str) -> tuple[Any, ...]:
    """Returns the values of a Session's fields, from `created` on."""
    text = as_written(store, name)
    start = transcripts.parse(name, text[: transcripts.first_heading(text) + 4000])
    title = fields.text_of(start.header.get("title")) or next((turn.text for turn in start.turns if turn.text), "")
    return (
        dates.parse(fields.text_of(start.header.get("created"))),
        fields.text_of(start.header.get("agent")),
        one_line(secrets.redact(title[:500]), 80),
        transcripts.last_turn(text),
        through(store, name),
        "imported" in start.header,
    )


def latest(workspace: Workspace, agent: str) -> str | None:
    """Returns the name of the conversation with this agent that was last spoken in."""
    store = workspace.nearest
    names = [session.session for session in sessions_of(workspace, store) if session.agent in (agent, None)]
    return max(names, key=lambda name: (store.root / transcripts.path_of(name)).stat().st_mtime_ns, default=None)


def find(workspace: Workspace, spelling: str) -> tuple[Store, str]:
    """Returns a conversation's store and name, given that name or a unique start or end of it."""
    known = [(store, name) for store in workspace.stores for name in store.names(transcripts.FOLDER)]
    start_or_end = f"^{re.escape(spelling)}|-{re.escape(spelling)}$"
    found = [entry for entry in known if entry[1] == spelling]
    found = found or [entry for entry in known if re.search(start_or_end, entry[1])]
    if not found:
        raise NotFound(f"There is no conversation {spelling}. They are in {workspace.nearest.root / 'transcripts'}.")
    if len(found) > 1:
        raise UsageError(f"{spelling} could be {found[0][1]} or {found[1][1]}. Give more of the name.")
    return found[0]


def read(store: Store, session: str) -> Transcript:
    return transcripts.parse(session, store.read(transcripts.path_of(session)))


def append(store: Store, session: str, turns: Iterable[Turn], header: Mapping[str, Any], replacing: int = 0) -> int:
    """Add turns, all or none, and return the last one's number. `header` is used if the file is new.

    They take the place of the turn `replacing` and of those after it.
    """
    with locked(store, session):
        before = as_written(store, session)
        text = transcripts.extended(
            transcripts.before_turn(before, replacing) if replacing else before, session, turns, header
        )
        save(store, session, text)
    return transcripts.last_turn(text)


@contextmanager
def locked(store: Store, session: str) -> Iterator[None]:
    """Lock the store's transcripts, for the time from reading one until it is saved."""
    with disk.writable(store.root / transcripts.path_of(session)), store.transcripts_locked():
        yield


def as_written(store: Store, session: str) -> str:
    return disk.decode(store.read_bytes(transcripts.path_of(session)) or b"")


def save(store: Store, session: str, text: str, *, durable: bool = True) -> None:
    """Write a transcript and its backup, under `locked`. `text` is what `transcripts.extended` returned."""
    file, data = disk.inside(store.root, transcripts.path_of(session)), text.encode("utf-8", "replace")
    if not file:
        raise Refused(f"{store.root / transcripts.FOLDER} is a link. Make it a folder.")
    if len(data) > disk.MAX_FILE_BYTES:
        raise Refused(f"Conversation {session} has reached {disk.MAX_FILE_BYTES >> 20} MB. Start a new one.")
    disk.write(file, data, durable=durable)
    if backup := store.backup:
        with suppress(OSError):  # the next commit's backup catches up, or says why it cannot
            disk.write(backup / transcripts.path_of(session), data, durable=durable)
