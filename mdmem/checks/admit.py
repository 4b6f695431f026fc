"""Writing the notes that the rules let in, and reporting what became of each operation."""

from dataclasses import dataclass, replace

from mdmem.checks.plan import Op
from mdmem.checks.rules import Rules, Ruling
from mdmem.errors import Refused
from mdmem.formats import notes
from mdmem.formats.notes import Note
from mdmem.recall import similar
from mdmem.store.workspace import Workspace, find_note
from mdmem.store.write import Change, writing
from mdmem.text import dates, one_line, secrets


@dataclass(frozen=True)
class Outcome:
    """What became of one operation. `replaces` has the text of each note that it retires."""

    op: str
    text: str
    id: str | None
    status: str
    reason: str
    type: str | None = None
    scope: str | None = None
    quote: str | None = None
    replaces: tuple[str, ...] = ()
    exchange: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()


@dataclass(frozen=True)
class Remembered:
    """`status` is "added", "duplicate" or "held"; `similar` has the ids of live notes that resemble it."""

    id: str
    path: str
    status: str
    similar: tuple[str, ...]
    scope: str
    reason: str
    similar_texts: tuple[str, ...] = ()


def outcome_of(ruling: Ruling) -> Outcome:
    op, note = ruling.op, ruling.note if ruling.status != "rejected" else None
    if op.op == "forget" and ruling.status == "applied":
        note = ruling.targets[0]
    return Outcome(
        op=op.op,
        text=secrets.redact(op.text) or " ".join(target.text for target in ruling.targets),
        id=note.id if note else None,
        status=ruling.status,
        reason=secrets.redact(ruling.reason),
        type=note.type if note else None,
        scope=note.scope if note else None,
        quote=secrets.redact(op.quote) or None,
        replaces=tuple(target.text for target in ruling.targets if op.op != "forget"),
        exchange=ruling.note.exchange if ruling.note and ruling.said else (),
        cues=note.cues if note else (),
    )


def carry_out(change: Change, ruling: Ruling) -> str:
    """Adds, holds or retires notes as a ruling says. Returns the path of the note that was written, if any."""
    note = ruling.note
    if not note or ruling.status == "duplicate":
        return note.path if note else ""
    draft = change.draft(note.scope)
    if ruling.status == "rejected":
        # Kept in the archive, or recall would bring the dropped fact back out of the transcript.
        dropped = replace(note, retired=f"{dates.today()} rejected")
        draft.write(draft.free("archive", notes.file_name(note)), notes.render(dropped))
        return ""
    if ruling.status == "applied":
        why = "forgotten" if ruling.op.op == "forget" else f"superseded by {note.id}"
        for target in ruling.targets if ruling.op.op != "add" else ():
            # Looked up again: it may have been written by this same change.
            draft.retire(find_note(draft.notes, target.id), why, day=(note.created or "")[:10])
        if ruling.op.op == "forget":
            return ""
    return draft.add(note)


def describe(ruling: Ruling) -> list[str]:
    """Returns a ruling's lines for the commit message; none if it changes nothing."""
    if not ruling.note or ruling.status not in ("applied", "held"):
        return []
    if ruling.status == "held":
        return [f"Hold for review: {one_line(ruling.note.text, 200)}"]
    old = [one_line(target.text, 200) for target in ruling.targets]
    if ruling.op.op == "forget":
        return [f"Forget: {text}" for text in old]
    return [f"Remember: {one_line(ruling.note.text, 200)}", *(f"instead of: {text}" for text in old)]


def message(rulings: list[Ruling], source: str = "") -> str:
    described = [lines for lines in map(describe, rulings) if lines]
    lines = [line for lines in described for line in lines]
    held = sum(ruling.status == "held" for ruling in rulings)
    counts = [f"{verb} {count}" for verb, count in (("learn", len(described) - held), ("hold", held)) if count]
    subject = f"{', '.join(counts).capitalize()} from {source}" if len(described) > 1 else "".join(lines[:1])
    return "\n".join([subject, *(f"- {line}" for line in lines if line != subject)])


def write_one(workspace: Workspace, op: Op, speaker: str) -> tuple[Ruling, Change]:
    """Rules on one operation from a command or a tool, and commits it. Raises `Refused` if it is rejected."""
    named = [find_note(workspace.notes(), id) for id in op.targets + op.overrides]
    scope = named[0].scope if op.targets else op.scope or "project"
    with writing(workspace, "forget" if op.op == "forget" else "remember", [workspace.store(scope)]) as change:
        (ruling,) = Rules(workspace, change.notes).all([op], speaker)
        if ruling.status == "rejected":
            raise Refused(f"Nothing was changed: {ruling.reason}.")
        path = carry_out(change, ruling)
        change.summary = message([ruling])
    return ruling._replace(note=ruling.note and replace(ruling.note, path=path)), change


def _unmet_requests(op: Op, note: Note) -> list[str]:
    """Returns the names of the options, such as "pin", in which `op` differs from the note that it duplicates."""
    differs = {
        "pin": op.pinned and not note.pinned,
        "tags": set(notes.tags_of(op.tags)) - set(note.tags),
        "cues": set(notes.cues_of(op.cues)) - set(note.cues),
        "type": op.type not in ("", note.type),
        "expiry": op.expires and (dates.parse(op.expires) or "")[:10] != note.expires,
    }
    return [name for name, different in differs.items() if different]


def remember(workspace: Workspace, op: Op, speaker: str) -> Remembered:
    if not op.text.strip():
        raise Refused("There is nothing to remember. Give the fact as text.")
    ruling, change = write_one(workspace, op, speaker)
    note = ruling.note
    assert note  # only a rejected operation has none
    if ruling.status == "duplicate" and (unmet := _unmet_requests(op, note)):
        workspace.notify(f"The existing note keeps its own {', '.join(unmet)}. `mdmem edit {note.id}` changes it.")
    others: list[Note] = [other for other in change.notes if other.state == "live" and other.id != note.id]
    alike = {other.id: other.text for other in similar.similar(note.text, others)}
    status = "added" if ruling.status == "applied" else "held" if note.state == "held" else ruling.status
    return Remembered(note.id, note.path, status, tuple(alike), note.scope, ruling.reason, tuple(alike.values()))
