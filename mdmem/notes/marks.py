"""The person's own entries in the ledger: it helped, it was wrong, upkeep took so long."""

import re
from dataclasses import dataclass

from mdmem import disk, text
from mdmem.errors import Refused, UsageError
from mdmem.formats import notes
from mdmem.formats.notes import Note, Proposal
from mdmem.notes import proposals
from mdmem.recall.startup import in_force
from mdmem.store import events
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace, find_note
from mdmem.store.write import writing
from mdmem.text import one_line, secrets


@dataclass(frozen=True)
class Marked:
    """A recorded mark. `note` is the note that it names, if any; one marked "wrong" now waits for review."""

    kind: str
    note: Note | None
    commits: tuple[Commit, ...]


def mark(workspace: Workspace, kind: str, about: str, otherwise: str | None) -> Marked:
    if workspace.agent:
        raise Refused("The ledger's marks are the person's own. For a note that is wrong, use `mdmem forget`.")
    if kind == "upkeep":
        _record(workspace, kind, minutes=_minutes(about))
        return Marked(kind, None, ())
    if kind not in ("helped", "wrong"):
        raise UsageError(f"`{kind}` is not a mark. Use helped, wrong or upkeep.")
    note = _named_note(workspace, about.strip()) or (find_note(workspace.notes(), otherwise) if otherwise else None)
    words = None if note else one_line(secrets.redact(about), 200) or None
    _record(workspace, kind, notes=[note.id] if note else [], words=words)
    return Marked(kind, note, tuple(_hold_as_wrong(workspace, note) if note and kind == "wrong" else ()))


def _record(workspace: Workspace, kind: str, **counts: object) -> None:
    with disk.writable(workspace.config.state):
        workspace.config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        events.append(workspace, kind, **counts)


def _minutes(given: str) -> float:
    if not re.fullmatch(r"\d{1,5}(\.\d+)?", given.strip()) or not float(given):
        raise UsageError("Give the minutes as a number above 0, such as `mdmem ledger upkeep 10`.")
    return float(given)


def _named_note(workspace: Workspace, about: str) -> Note | None:
    """Returns the note with this id, or else the only live note that has all of these words."""
    known = workspace.notes()
    looks_like_id = re.fullmatch(r"mem_\w+|(?=.*\d)[0-9a-f]{4,}", about.lower())
    if looks_like_id and (not about.isdecimal() or any(note.id.startswith(notes.full_id(about)) for note in known)):
        return find_note(known, about)
    wanted = set(text.terms(about))
    found = [note for note in in_force(known) if wanted and wanted <= set(text.terms(note.text))]
    if len(found) > 1:
        listed = "; ".join(f"{note.id} ({one_line(note.text, 50)})" for note in found[:3])
        workspace.notify(f"{len(found)} notes have those words, such as {listed}. An id singles one out.")
    return found[0] if len(found) == 1 else None


def _hold_as_wrong(workspace: Workspace, doubted: Note) -> list[Commit]:
    """Moves a live note to the inbox, so that it is not recalled until it has been reviewed."""
    if doubted.state != "live":
        workspace.notify(f"{doubted.id} is {doubted.state} already, so the mark is only counted.")
        return []
    with writing(workspace, "review", [workspace.store(doubted.scope)]) as change:
        note = find_note(change.notes, doubted.id)
        for old in change.drafts[0].notes:  # a note in the inbox supersedes nothing, so these would come back
            if old.id.startswith(note.supersedes) and change.drafts[0].store.relative(old.path).startswith("memory/"):
                change.drafts[0].retire(old, f"superseded by {note.id}")
        change.drafts[0].move(note, "inbox", proposed=notes.proposal_fields(Proposal("add", (), proposals.DOUBTED)))
        change.summary = f"Hold for review, as wrong: {one_line(note.text, 200)}"
    return change.commits
