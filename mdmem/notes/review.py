"""The inbox: accepting or rejecting what was held."""

from dataclasses import dataclass, replace

from mdmem.checks.edits import check_edit
from mdmem.errors import NotFound, Refused
from mdmem.formats import notes
from mdmem.formats.notes import Note, Proposal
from mdmem.notes import promote, proposals
from mdmem.notes.editing import with_text
from mdmem.store import dismissals
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace, find_note
from mdmem.store.write import Change, writing
from mdmem.text import dates, one_line

_PLAIN_ADD = Proposal("add", (), "it was put in the inbox")
_QUESTIONS = {
    "supersede": "Replace this?",
    "merge": "Merge these?",
    "forget": "Retire this?",
    "promote": "Share this with every project?",
    "digest": "File this in context/?",
}
_ABOUT_A_NOTE = ("forget", "promote")  # these are requests, and no facts of their own


@dataclass(frozen=True, kw_only=True)
class Held(Note):
    """A note in the inbox. `targets` are the notes that it would change, and `against` one that disputes them."""

    targets: tuple[Note, ...]
    against: Note | None
    project: str | None  # the folder in which it is decided
    question: str
    choices: tuple[str, ...]  # of accept, edit, keep_both, reverse and reject


def held(workspace: Workspace, everywhere: bool = False) -> list[Held]:
    """Oldest first."""
    found: dict[str, Held] = {}
    for place in workspace.everywhere() if everywhere else [workspace]:
        known = place.notes()
        found |= {note.path: _with_evidence(place, note, known) for note in known if note.state == "held"}
    return sorted(found.values(), key=lambda note: (dates.moment_of(note.created), note.id))


def _with_evidence(workspace: Workspace, note: Note, known: list[Note]) -> Held:
    targets, against = note.proposed.targets if note.proposed else (), proposals.against(note)
    named = [one for one in known if one.id.startswith(targets) or one.id == against] if targets else []
    op = (note.proposed or _PLAIN_ADD).op
    overriding = note.scope == "project" and any(one.scope == "shared" and one.id != against for one in named)
    others = (
        ("reverse",)
        if against
        else {"supersede": ("edit", "keep_both"), "promote": (), "digest": ()}.get(op, ("edit",))
    )
    return Held(
        **vars(note),
        question="Override this shared note here?" if overriding else _QUESTIONS.get(op, "Is this right?"),
        choices=("accept", *others, "reject"),
        targets=tuple(one for one in named if one.id != against),
        against=next((one for one in named if one.id == against), None),
        project=str(workspace.project.project) if workspace.project else None,
    )


def _waiting(change: Change, id: str) -> Held:
    if change.workspace.agent:
        raise Refused("Only a person reviews what is held. Ask them to run `mdmem review`.")
    note = find_note(change.notes, id)
    if note.state != "held":
        raise NotFound(f"{note.id} is not waiting for review. `mdmem review` shows what is.")
    return _with_evidence(change.workspace, note, change.notes)


def accept(workspace: Workspace, id: str, words: str | None, keep_both: bool, reverse: bool) -> list[Commit]:
    with writing(workspace, "review") as change:
        note = _waiting(change, id)
        if any(one.id == note.id for one in proposals.moot(change.notes)):
            raise Refused(f"Nothing was changed: {note.id} is about a note that has changed since. Reject it.")
        note = _reversed(note) if reverse else note
        op = (note.proposed or _PLAIN_ADD).op
        targets = [] if keep_both else _still_live(change, note)
        change.summary = f"Accept: {one_line(words or _in_words(note), 200)}"
        if words is not None:
            check_edit(words, "")
        if keep_both:
            _dismiss(change, note)
        if words is not None and _is_doubted(note):
            _correct(change, note, words)
        elif op in _ABOUT_A_NOTE and words is None:
            _grant(change, note, op, targets)
        else:  # a request that was reworded is the corrected fact
            draft = change.draft(note.scope)
            draft.rewrite(draft.store.relative(note.path), lambda old: old if words is None else with_text(old, words))
            if op == "digest":
                _file_digest(change, note)
            else:
                _admit(change, note, op, targets)
        proposals.withdraw(change, proposals.moot(change.notes))
    return change.commits


def _reversed(note: Held) -> Held:
    if not note.against or not note.targets:
        raise Refused(f"Nothing was changed: {note.id} does not set two notes against each other. Accept or reject it.")
    return replace(note, targets=(note.against,), against=note.targets[0])


def _in_words(note: Held) -> str:
    is_request = proposals.finding(note) and note.proposed and note.proposed.op in _ABOUT_A_NOTE
    if not is_request or not note.targets or not note.proposed:
        return note.text.partition("\n")[0].removeprefix("# ") if note.text.startswith("# ") else note.text
    overriding = note.against and (note.targets[0].scope, note.against.scope) == ("shared", "project")
    return f"{'Override' if overriding else note.proposed.op.capitalize()}: {note.targets[0].text}"


def _is_doubted(note: Note) -> bool:
    return bool(note.proposed and note.proposed.reason == proposals.DOUBTED)


def _correct(change: Change, wrong: Held, words: str) -> None:
    """A successor, since the quote that the wrong note rests on does not say this."""
    kept = {
        key: getattr(wrong, key)
        for key in ("scope", "type", "tags", "entities", "files", "overrides", "pinned", "locked")
    }
    author = change.workspace.person.name
    right = Note(id=notes.new_id(), text=words, created=dates.now(), author=author, supersedes=(wrong.id,), **kept)
    change.draft(wrong.scope).retire(wrong, f"superseded by {right.id}", proposed=None)
    change.draft(wrong.scope).add(right)


def _still_live(change: Change, note: Held) -> list[Note]:
    live = [one for one in note.targets if one.state == "live"]
    if note.proposed and len(live) < len(note.proposed.targets):
        change.workspace.notify("A note that it would have retired is gone already.")
    return live


def _admit(change: Change, note: Held, op: str, targets: list[Note]) -> None:
    """A successor lives in its target's store; from the project's, a shared note is only overridden."""
    replaced = [one for one in targets if op != "add" and one.scope == note.scope]
    for target in replaced:
        change.draft(target.scope).retire(target, f"superseded by {note.id}")
    relations = {
        "supersedes": [*note.supersedes, *(one.id for one in replaced)],
        "overrides": [*note.overrides, *(one.id for one in targets if one not in replaced)],
    }
    cleared = dict.fromkeys(("proposed", *proposals.FIELDS))
    change.draft(note.scope).move(note, f"memory/{note.type}", **cleared, **relations)


def _grant(change: Change, note: Held, op: str, targets: list[Note]) -> None:
    for target in targets:
        if op == "promote":
            promote.share(change, target)
        else:
            _retire(change, target, note.against)
    _close(change, note, "accepted")


def _retire(change: Change, target: Note, winner: Note | None) -> None:
    if winner and (target.scope, winner.scope) == ("shared", "project"):  # it may still hold in other projects
        change.draft(winner.scope).amend(winner, overrides=[*winner.overrides, target.id])
        return
    change.draft(target.scope).retire(target, f"superseded by {winner.id}" if winner else "forgotten")
    if winner and winner.scope == target.scope:
        change.draft(winner.scope).amend(winner, supersedes=[*winner.supersedes, target.id])


def _file_digest(change: Change, note: Held) -> None:
    """It becomes a document, and sheds the fields of a note."""
    shed = dict.fromkeys(("id", "type", "proposed", "confidence", "durability", "origin"))
    change.draft(note.scope).move(note, "context", **shed, source=note.extra.get("origin"))


def reject(workspace: Workspace, id: str) -> list[Commit]:
    with writing(workspace, "review") as change:
        note = _waiting(change, id)
        if not any(one.id == note.id for one in proposals.moot(change.notes)):
            _dismiss(change, note)
        if _is_doubted(note):  # it was believed until now
            change.draft(note.scope).retire(note, "marked as wrong", proposed=None)
        else:
            _close(change, note, "rejected")
        change.summary = f"Reject: {one_line(_in_words(note), 200)}"
    return change.commits


def _close(change: Change, note: Note, how: str) -> None:
    draft = change.draft(note.scope)
    if finding := proposals.finding(note):  # another machine may have asked the same
        proposals.withdraw(change, [one for one in change.notes if proposals.finding(one) == finding])
    else:  # it keeps a proposal and loses `supersedes`: it was never believed, and retires nothing
        draft.retire(note, how, supersedes=None, proposed=notes.proposal_fields(note.proposed or _PLAIN_ADD))


def _dismiss(change: Change, note: Note) -> None:
    if finding := notes.slug(str(note.extra.get(proposals.FINDING, ""))):
        dismissals.add(change.draft(note.scope), finding)
