"""Carrying verdicts out, as part of a change."""

from dataclasses import dataclass, replace

from mdmem.checks.plan import Op
from mdmem.checks.verdicts import Judge, Verdict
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


def outcome_of(verdict: Verdict) -> Outcome:
    op, note = verdict.op, verdict.note if verdict.status != "rejected" else None
    if op.op == "forget" and verdict.status == "applied":
        note = verdict.targets[0]
    return Outcome(
        op=op.op,
        text=secrets.redact(op.text) or " ".join(target.text for target in verdict.targets),
        id=note.id if note else None,
        status=verdict.status,
        reason=secrets.redact(verdict.reason),
        type=note.type if note else None,
        scope=note.scope if note else None,
        quote=secrets.redact(op.quote) or None,
        replaces=tuple(target.text for target in verdict.targets if op.op != "forget"),
    )


def carry_out(change: Change, verdict: Verdict) -> str:
    """Returns the path of the note that was written, if any."""
    note = verdict.note
    if not note or verdict.status == "duplicate":
        return note.path if note else ""
    draft = change.draft(note.scope)
    if verdict.status == "rejected":
        # Kept in the archive, or recall would bring the dropped fact back out of the transcript.
        dropped = replace(note, retired=f"{dates.today()} rejected")
        draft.write(draft.free("archive", notes.file_name(note)), notes.render(dropped))
        return ""
    if verdict.status == "applied":
        why = "forgotten" if verdict.op.op == "forget" else f"superseded by {note.id}"
        for target in verdict.targets if verdict.op.op != "add" else ():
            # Looked up again: it may have been written by this same change.
            draft.retire(find_note(draft.notes, target.id), why, day=(note.created or "")[:10])
        if verdict.op.op == "forget":
            return ""
    return draft.add(note)


def describe(verdict: Verdict) -> list[str]:
    """Lines for the commit message; none if the verdict changes nothing."""
    if not verdict.note or verdict.status not in ("applied", "held"):
        return []
    if verdict.status == "held":
        return [f"Hold for review: {one_line(verdict.note.text, 200)}"]
    old = [one_line(target.text, 200) for target in verdict.targets]
    if verdict.op.op == "forget":
        return [f"Forget: {text}" for text in old]
    return [f"Remember: {one_line(verdict.note.text, 200)}", *(f"instead of: {text}" for text in old)]


def message(verdicts: list[Verdict], source: str = "") -> str:
    described = [lines for lines in map(describe, verdicts) if lines]
    lines = [line for lines in described for line in lines]
    held = sum(verdict.status == "held" for verdict in verdicts)
    counts = [f"{verb} {count}" for verb, count in (("learn", len(described) - held), ("hold", held)) if count]
    subject = f"{', '.join(counts).capitalize()} from {source}" if len(described) > 1 else "".join(lines[:1])
    return "\n".join([subject, *(f"- {line}" for line in lines if line != subject)])


def write_one(workspace: Workspace, op: Op, speaker: str) -> tuple[Verdict, Change]:
    """An operation that stands alone, from a command or a tool."""
    named = [find_note(workspace.notes(), id) for id in op.targets + op.overrides]
    scope = named[0].scope if op.targets else op.scope or "project"
    with writing(workspace, "forget" if op.op == "forget" else "remember", [workspace.store(scope)]) as change:
        (verdict,) = Judge(workspace, change.notes).all([op], speaker)
        if verdict.status == "rejected":
            raise Refused(f"Nothing was changed: {verdict.reason}.")
        path = carry_out(change, verdict)
        change.summary = message([verdict])
    return verdict._replace(note=verdict.note and replace(verdict.note, path=path)), change


def _unmet_requests(op: Op, note: Note) -> list[str]:
    """What was asked for that the note which it duplicates does not have."""
    differs = {
        "pin": op.pinned and not note.pinned,
        "tags": set(notes.tags_of(op.tags)) - set(note.tags),
        "type": op.type not in ("", note.type),
        "expiry": op.expires and (dates.parse(op.expires) or "")[:10] != note.expires,
    }
    return [name for name, different in differs.items() if different]


def remember(workspace: Workspace, op: Op, speaker: str) -> Remembered:
    if not op.text.strip():
        raise Refused("There is nothing to remember. Give the fact as text.")
    verdict, change = write_one(workspace, op, speaker)
    note = verdict.note
    assert note  # only a rejected operation has none
    if verdict.status == "duplicate" and (unmet := _unmet_requests(op, note)):
        workspace.notify(f"The existing note keeps its own {', '.join(unmet)}. `mdmem edit {note.id}` changes it.")
    others: list[Note] = [other for other in change.notes if other.state == "live" and other.id != note.id]
    alike = {other.id: other.text for other in similar.similar(note.text, others)}
    status = "added" if verdict.status == "applied" else "held" if note.state == "held" else verdict.status
    return Remembered(note.id, note.path, status, tuple(alike), note.scope, verdict.reason, tuple(alike.values()))
