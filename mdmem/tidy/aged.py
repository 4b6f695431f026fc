"""Notes that time or the code has left behind."""

import os
import re
from collections.abc import Iterator
from functools import partial

from mdmem.formats.notes import Note
from mdmem.notes import proposals
from mdmem.recall import staleness, startup
from mdmem.recall.outgrown import Outgrown
from mdmem.store import events
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change
from mdmem.text import dates
from mdmem.tidy.findings import Fault, fault

UNUSED_DAYS = 60  # of being counted, and at least this many turns:
UNUSED_TURNS = 50
MOST_UNUSED = 5
GIT_SECONDS = 120.0


def expired(workspace: Workspace, known: list[Note]) -> Iterator[Fault]:
    """Yields the dead notes still in memory/. Moving them changes no answer, but `grep` there should show the truth."""
    folders = tuple(f"{store.root}{os.sep}memory{os.sep}" for store in workspace.stores)
    for note in known:
        if note.state == "dead" and note.path.startswith(folders):
            ended = note.expires if note.expires and note.expires < dates.today() else None
            reason = f"It expired on {ended}." if ended else "Another note supersedes it, and it is still in memory/."
            yield fault("expired", reason, "mdmem tidy --apply", note, mend=partial(_archive, note, ended))


def _archive(note: Note, ended: str | None, change: Change) -> None:
    change.draft(note.scope).retire(note, "expired" if ended else "superseded")


def outgrown(workspace: Workspace, live: list[Note]) -> Iterator[Fault]:
    own = [note for note in live if note.scope == "project"]
    found = staleness.examine(workspace, [vars(note) for note in own], GIT_SECONDS)
    if found is None:
        workspace.notify(f"git took over {GIT_SECONDS:.0f} seconds, so notes were not compared with the code.")
    return (_outgrown(note, found[note.id]) for note in own if found and note.id in found)


def _outgrown(note: Note, change: Outgrown) -> Fault:
    reason, id = f"{change.reason} since this was noted.", staleness.finding_id(note.id, change)
    if not change.moved_to:
        reason = f"{change.reason}." if change.how == "is not there" else reason
        command = f"mdmem edit {note.id}" if "rewritten" in change.how else f"mdmem forget {note.id}"
        return fault("outgrown", reason, command, note, id=id, proposal=proposals.retiring(note, reason))
    words = re.sub(rf"(?<![\w/.-])(\./)?{re.escape(change.subject)}(?![\w/-])", lambda _: change.moved_to, note.text)
    files = tuple(change.moved_to if name.removeprefix("./") == change.subject else name for name in note.files)
    if words == note.text and not note.locked:
        return fault("outgrown", reason, "mdmem tidy --apply", note, id=id, mend=partial(_set_files, note, files))
    proposal = proposals.rewording(note, words, files, reason)
    return fault("outgrown", reason, f"mdmem edit {note.id}", note, id=id, proposal=proposal)


def _set_files(note: Note, files: tuple[str, ...], change: Change) -> None:
    change.draft(note.scope).amend(note, files=list(files))


def unused(workspace: Workspace, live: list[Note]) -> Iterator[Fault]:
    """Yields the notes that are never recalled, oldest first, once the ledger has watched them for long enough."""
    project, days = events.project_of(workspace), []
    used: set[str] = set()
    started = False
    for event in events.read(workspace, everywhere=True):
        used.update(map(str, event.get("notes", ())))
        if event["kind"] == "turn" and event.get("project") == project:
            days.append(event["time"][:10])
        started = started or (event["kind"] == "start" and event.get("project") == project)
    if len(days) < UNUSED_TURNS or dates.days_since(days[0]) < UNUSED_DAYS:
        return
    # These are always loaded, or are not ours to retire.
    used.update(note.id for note in live if note.pinned or note.locked or note.type == "preference")
    if started:  # a model has these before it, and may well go by them
        used.update(startup.block(workspace, workspace.config.number("startup_budget")).given)
    for note in sorted(live, key=lambda note: (note.created or "", note.id)):
        since = max((note.created or "")[:10], days[0])
        if note.id not in used and since <= days[-UNUSED_TURNS] and dates.days_since(since) >= UNUSED_DAYS:
            reason = f"It has not been recalled on this machine since at least {since}."
            yield fault("unused", reason, f"mdmem forget {note.id}", note, proposal=proposals.retiring(note, reason))
