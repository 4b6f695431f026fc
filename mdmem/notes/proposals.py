"""What mdmem itself puts in the inbox about notes that are live. They stay live until the person agrees.

A request names its note and has none of its words, so that a purge has no second copy to find.
"""

from dataclasses import replace

from mdmem.formats import notes
from mdmem.formats.notes import Note, Proposal
from mdmem.store import dismissals
from mdmem.store.write import Change
from mdmem.text import dates

FINDING = "finding"  # the field that ties a proposal to what `tidy` found
AGAINST = "against"  # the field that names the note which speaks against its target
SEEN = "seen"  # the field with a digest of the target's words when it was proposed
FIELDS = (FINDING, AGAINST, SEEN)
DOUBTED = "you marked it as wrong"


def finding(note: Note) -> str | None:
    return str(note.extra[FINDING]) if note.state == "held" and FINDING in note.extra else None


def against(proposal: Note) -> str | None:
    return str(proposal.extra[AGAINST]) if AGAINST in proposal.extra else None


def outdated(known: list[Note]) -> list[Note]:
    """Returns mdmem's own proposals whose target was retired or reworded since."""
    live = {note.id: note for note in known if note.state == "live"}

    def is_outdated(note: Note, asked: Proposal) -> bool:
        if not all(id in live for id in filter(None, [*asked.targets, against(note)])):
            return True
        return SEEN in note.extra and any(_digest(live[id]) != note.extra[SEEN] for id in asked.targets)

    return [note for note in known if finding(note) and note.proposed and is_outdated(note, note.proposed)]


def withdraw(change: Change, asked: list[Note]) -> None:
    """Deletes these proposals outright. They were only mdmem's questions, and the history keeps them."""
    for note in asked:
        draft = change.draft(note.scope)
        draft.put(draft.store.relative(note.path), None)


def retiring(note: Note, reason: str, winner: Note | None = None) -> Note:
    """Returns a proposal to retire `note`. It is the project's if either note is, so that no other project is asked."""
    scope = "project" if winner and winner.scope == "project" else note.scope
    asked = _request(note, "forget", f"Retire {note.id}.", reason)
    return replace(asked, scope=scope, extra=asked.extra | ({AGAINST: winner.id} if winner else {}))


def promoting(note: Note, reason: str) -> Note:
    return _request(note, "promote", f"Share {note.id} with every project.", reason)


def rewording(note: Note, words: str, files: tuple[str, ...], reason: str) -> Note:
    """Returns a proposal to supersede `note` with the same fact and date, and a name brought up to date."""
    asked = replace(note, proposed=Proposal("supersede", (note.id,), reason), extra=note.extra | {SEEN: _digest(note)})
    return replace(asked, id=notes.new_id(), text=words, files=files, state="held", supersedes=())


def _digest(note: Note) -> str:
    return dismissals.id_of("words", note.text)


def _request(note: Note, op: str, words: str, reason: str) -> Note:
    return Note(
        id=notes.new_id(),
        text=words,
        scope=note.scope,
        state="held",
        type=note.type,
        created=dates.now(),
        source="agent",
        author=note.author,
        agent="tidy",
        confidence="medium",
        proposed=Proposal(op, (note.id,), reason),
        extra={SEEN: _digest(note)},
    )
