"""The project's git history in an index: each commit is one passage, found by its message and its paths."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from mdmem import text
from mdmem.index.database import Database
from mdmem.index.records import Block, File, Passage
from mdmem.store import outer
from mdmem.store.workspace import Workspace

if TYPE_CHECKING:
    from mdmem.store.codebase import Codebase, Logged

MOST_COMMITS = 50_000
QUERY_SECONDS = 4  # a prompt hook has ten; what is left waits for the next query
MOST_PATHS = 20  # of a commit. One that touches everything would match every message.
_AT_ONCE = 500
_GIT_SECONDS = 8


def update(workspace: Workspace, root: Path, stored: Database, seconds: float) -> None:
    """Makes the index hold the commits that lead to HEAD, reading the newest first for about `seconds`."""
    repository = outer.at(root)
    if not repository or stored.listing("") == (stamp := outer.head_stamp(repository)):
        return
    from mdmem.store import program
    from mdmem.store.codebase import Codebase, TooSlow

    if not program.available():
        return
    deadline = time.monotonic() + seconds
    try:
        is_whole = _read(workspace, Codebase(repository, 0, min(seconds + _GIT_SECONDS, 3600)), stored, deadline)
    except TooSlow:
        is_whole = False
    with stored.writing():
        stored.set_listing("", stamp if is_whole else None)
    if not is_whole:
        workspace.warn(f"Only the newest {stored.file_count():,} commits are searched so far. `mdmem index` reads on.")


def _read(workspace: Workspace, codebase: "Codebase", stored: Database, deadline: float) -> bool:
    ids = codebase.commit_ids(MOST_COMMITS + 1)
    places = {id: len(ids) - at for at, id in enumerate(ids[:MOST_COMMITS])}
    with stored.writing():
        known = stored.paths()
        for gone in known - places.keys():
            stored.drop(gone)
    new = [id for id in places if id not in known]
    if len(ids) > MOST_COMMITS and len(new) > _AT_ONCE:
        workspace.warn(f"Only the newest {MOST_COMMITS:,} commits of this history are searched.")
    done = 0
    while done < len(new) and time.monotonic() < deadline:
        commits = codebase.commits(new[done : done + _AT_ONCE])
        with stored.writing():
            for commit in (commit for commit in commits if stored.checksum(commit.id) is None):
                stored.add(*_indexed(commit, places[commit.id]), 0)
        done += _AT_ONCE
        if len(new) > _AT_ONCE:
            workspace.progress("Indexing git history", min(done, len(new)), len(new))
    workspace.progress("Indexing git history", 1, 1)
    return done >= len(new)


def _indexed(commit: "Logged", place: int) -> tuple[File, list[Block]]:
    from mdmem.text import secrets

    message, paths = secrets.redact(commit.message), commit.paths[:MOST_PATHS]
    context = " ".join(dict.fromkeys(text.terms(" ".join([commit.id[:7], commit.id, *paths]))))
    file = File(commit.id, "commit", commit.day, (), (), None, None, touched=paths, order=(commit.time, place))
    return file, [[Passage(1, message.count("\n") + 1, message, text.joined_terms(message), context, "")]]
