"""The history of both stores, in words."""

import difflib
import heapq
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import notes, router
from mdmem.store import agents, catalog, repo
from mdmem.store.repo import Git, Record
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.text import one_line, secrets

INIT, HAND_EDIT, SYNC, UNDO, PURGE = "init", "hand edit", "sync", "undo", "purge"
_CACHE_VERSION = 1
HOME = "home-"  # starts the origin of a change that was made outside any project


@dataclass(frozen=True)
class Commit:
    """A commit as `log` shows it. `details` has a line for each changed note; `patch` is filled only if asked for."""

    commit: str
    scope: str
    time: str
    author: str
    summary: str
    agent: str | None = None
    details: tuple[str, ...] = ()
    patch: str | None = None
    change: str | None = None  # the same in both stores for a change to both, which is undone as one


class Step(NamedTuple):
    """A commit, with what is needed to look into it."""

    store: Store
    git: Git
    record: Record
    trailers: dict[str, str]


def origin(workspace: Workspace) -> str:
    """Names the project, else the home, that a change came from. The id is cut, as a whole one vouches for a store."""
    return ("" if workspace.project else HOME) + (workspace.nearest.id or "")[:8]


def new_change(workspace: Workspace) -> str:
    """Returns an id for a change: its microsecond, or one past this machine's last if the clock has gone back."""
    file = workspace.config.state / "last-change"
    order = max(time.time_ns() // 1000, (disk.load_cache(file, 1) or 0) + 1)
    disk.save_cache(file, 1, order)
    return f"{order:014x}{os.urandom(3).hex()}"


def message_of(summary: str, trailers: Mapping[str, str | None]) -> str:
    subject, _, body = secrets.redact(summary).partition("\n")
    lines = "\n".join(f"{key}: {one_line(value)}" for key, value in trailers.items() if value)
    return "\n\n".join(filter(None, [one_line(subject, 100), body.strip(), lines])) + "\n"


def describe_edits(paths: list[str]) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return f"Edit by hand: {min(paths, key=lambda path: path.startswith('transcripts/'))}{more}"


def trailers_of(record: Record) -> dict[str, str]:
    last = record.message.rstrip().rpartition("\n\n")[2]
    return dict(re.findall(r"(?m)^(\w+): (.*)$", last)) if last.startswith("Change: ") else {}


def commit_of(store: Store, record: Record, patch: str | None = None) -> Commit:
    zone = timezone(timedelta(seconds=max(-86399, min(record.offset, 86399))))
    summary, _, body = secrets.redact(record.message).partition("\n")
    return Commit(
        commit=record.id,
        scope=store.scope,
        time=datetime.fromtimestamp(record.time, zone).isoformat(),
        author=record.author,
        summary=summary,
        agent=trailers_of(record).get("Agent"),
        details=tuple(line[2:] for line in body.split("\n") if line.startswith("- ")),
        patch=patch,
        change=trailers_of(record).get("Change"),
    )


@contextmanager
def repositories(workspace: Workspace) -> Iterator[dict[Store, Git]]:
    workspace.ready()
    with ExitStack() as stack:
        yield {store: stack.enter_context(repo.opened(store.root)) for store in workspace.stores if store.exists()}


def steps(gits: dict[Store, Git]) -> Iterator[Step]:
    """Yields both stores' commits as one history, newest first."""

    def of(store: Store, git: Git) -> Iterator[Step]:
        return (Step(store, git, record, trailers_of(record)) for record in git.records())

    histories = [of(store, git) for store, git in gits.items()]
    return heapq.merge(*histories, key=lambda step: step.record.order, reverse=True)


def log(workspace: Workspace, note: notes.Note | None, limit: int | None, patch: bool) -> list[Commit]:
    with repositories(workspace) as gits:
        found = steps(gits)
        if note:
            store = workspace.store(note.scope)
            ids = _commits_by_note(store, gits[store]).get(note.id, []) if store in gits else []
            found = (Step(store, gits[store], gits[store].record(id), {}) for id in ids)
        return [commit_of(step.store, step.record, _patch(step) if patch else None) for step in islice(found, limit)]


def _commits_by_note(store: Store, git: Git) -> dict[str, list[str]]:
    """Returns the commits that touched each note. Cached, since finding an old note's means reading all since."""
    file = store.cache / "history"
    known: dict[str, list[str]]
    seen, known = disk.load_cache(file, _CACHE_VERSION) or (None, {})
    if seen == git.head():
        return dict(known)
    records = list(git.records(until=seen))
    if any(len(record.parents) != 1 for record in records):  # a merge, or history that was rewritten
        records, known = list(git.records()), {}
    for record in reversed(records):
        for id in _notes_touched(git, record):
            known[id] = [record.id, *known.get(id, [])]
    disk.save_cache(file, _CACHE_VERSION, (git.head(), known))
    return dict(known)


def _notes_touched(git: Git, record: Record) -> set[str]:
    if len(record.parents) > 1:
        return set()
    if trailers := trailers_of(record):
        return set(trailers.get("Notes", "").split())
    versions = [(path, new or old) for path, (old, new) in git.changes(record).items() if notes.is_note(path)]
    entries = (catalog.entry_of(path, git.blob(blob)) for path, blob in versions if blob)
    return {entry.note["id"] for entry in entries if entry.note}


def first_wording(store: Store, commit: str, id: str) -> str | None:
    """Returns a note's text in the commit that first recorded it."""
    with repo.opened(store.root) as git:
        return _wordings_in(git, git.record(commit), held=True).get(id)


def reworded_since(store: Store, day: str) -> dict[str, str]:
    """Returns, by path, the text at the end of `day` of each note that now says something else."""
    with repo.opened(store.root) as git:
        touched, committed = _commits_by_note(store, git), git.files(git.head())
        wordings_in = cache(lambda commit: _wordings_in(git, git.record(commit), held=False))
        is_later = cache(lambda commit: commit_of(store, git.record(commit)).time[:10] > day)
        found = {}
        for path, entry in catalog.scan(store).items():
            if not entry.note or not (commits := touched.get(entry.note["id"])):
                continue
            if entry.blob != committed.get(path) or (len(commits) > 1 and is_later(commits[0])):
                # A note may be dated before its first commit, as an imported one is. That commit then counts.
                order = [*(commit for commit in commits if not is_later(commit)), *reversed(commits)]
                then = next(filter(None, (wordings_in(commit).get(entry.note["id"]) for commit in order)), None)
                if then and then != entry.note["text"]:
                    found[path] = then
        return found


def _wordings_in(git: Git, record: Record, held: bool) -> dict[str, str]:
    """Returns the text of each note that a commit wrote, by id. What was only held was never believed."""
    files = ((path, blob) for path, (_, blob) in git.changes(record).items() if notes.is_note(path))
    found = (
        catalog.entry_of(path, git.blob(blob)).note
        for path, blob in files
        if blob and (held or not path.startswith("inbox/"))
    )
    return {note["id"]: note["text"] for note in found if note and (held or "proposed" not in note)}


def wordings(store: Store) -> Iterator[dict[str, Any]]:
    """Yields the values and path of every note, and every agent's line, that was ever committed, newest first."""
    seen = set()
    with repo.opened(store.root) as git:
        for path, (_, blob) in (change for record in git.records() for change in git.changes(record).items()):
            if not blob or (path, blob) in seen:
                continue
            seen.add((path, blob))
            if agent := agents.owner_of(path):
                lines = agents.lines_in(store, agent, "\n".join(_lines(git, blob)))
                yield from ({"id": line.id, "text": line.text} for line in lines)
            elif notes.is_note(path) and (note := catalog.entry_of(path, git.blob(blob)).note) and note["text"]:
                yield note | {"path": path}


def _patch(step: Step) -> str:
    lines: list[str] = []
    for path, blobs in sorted(step.git.changes(step.record).items()):
        old, new = (_lines(step.git, blob) for blob in blobs)
        if router.is_generated(path):  # only what the person wrote in it
            old, new = (router.own_lines("\n".join(version)) for version in (old, new))
        names = [f"{side}/{path}" if blob else "/dev/null" for side, blob in zip("ab", blobs, strict=True)]
        lines += difflib.unified_diff(old, new, names[0], names[1], lineterm="")
    return secrets.redact("\n".join(lines))


def _lines(git: Git, blob: str | None) -> list[str]:
    try:
        return disk.decode(git.blob(blob)).splitlines() if blob else []
    except Refused:
        return [f"(binary file {blob})"]
