"""The note that an operation would write, with where it came from."""

from mdmem.checks import evidence
from mdmem.checks.evidence import Evidence
from mdmem.checks.plan import Op
from mdmem.formats import notes
from mdmem.formats.notes import Note
from mdmem.formats.transcripts import Transcript
from mdmem.store import stamps
from mdmem.store.workspace import Workspace
from mdmem.text import dates, one_line

# A note's source and confidence, by who said it.
_STANDING = {
    "person": ("manual", "high"),
    "user": ("user_message", "high"),
    "assistant": ("assistant", "medium"),
    "agent": ("agent", "medium"),
    "import": ("import", "medium"),
    "untrusted": ("untrusted", "low"),
}


def drafted(
    workspace: Workspace, op: Op, said: Evidence, targets: tuple[Note, ...], transcript: Transcript | None
) -> Note:
    replaced, merged = targets if op.op != "add" else (), targets if op.op == "merge" else ()
    source, confidence = _STANDING[said.speaker]
    scope = replaced[0].scope if replaced else "project" if op.overrides else op.scope or "project"
    header = transcript.header if transcript else {}
    agent = header.get("agent") if isinstance(header.get("agent"), str) else None
    expires = (dates.parse(op.expires) or "")[:10] or _last_expiry(merged)
    return Note(
        id=op.id or notes.new_id(),
        text=op.text if op.op != "forget" else "Forget: " + " ".join(note.text for note in targets),
        scope=workspace.store(scope).scope,
        type=op.type or (replaced[0].type if replaced else "project"),
        created=(said.turn and dates.parse(said.turn.time)) or dates.parse(op.created) or stamps.now(workspace),
        source="import" if "imported" in header and source == "user_message" else source,
        author=workspace.person.name,
        agent=agent or workspace.writer,
        confidence=confidence,
        durability="temporary" if expires else "durable",
        expires=expires or None,
        tags=notes.given_tags(op.tags) or _joined(replaced, "tags"),
        entities=op.entities or _joined(merged, "entities"),
        files=op.files or _joined(merged, "files"),
        cues=notes.cues_of(op.cues or _joined(merged, "cues")),
        supersedes=tuple(note.id for note in replaced),
        overrides=tuple(note.id for note in targets) if op.overrides else (),
        pinned=op.pinned or any(note.pinned for note in replaced),
        locked=any(note.locked for note in replaced),
        session=transcript.session if transcript and said.turn else None,
        turn=said.turn.number if said.turn else None,
        quote=one_line(op.quote) if said.turn else None,
        exchange=evidence.excerpts(said, op.text),
        checked="person" if op.review or said.speaker == "person" else "model" if op.verdict else "words",
        corrected=op.review == "edited",
        extra={"not_secret": list(op.not_secret)} if op.not_secret else {},
    )


def _joined(sources: tuple[Note, ...], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for note in sources for item in getattr(note, field)))


def _last_expiry(merged: tuple[Note, ...]) -> str:
    return max(note.expires or "" for note in merged) if merged and all(note.expires for note in merged) else ""
