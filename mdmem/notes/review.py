"""The inbox: accepting or rejecting what was held."""

from dataclasses import dataclass, replace
from typing import Any

from mdmem.checks.edits import check_edit
from mdmem.errors import NotFound, Refused
from mdmem.formats import notes, writes
from mdmem.formats.documents import with_body
from mdmem.formats.notes import Note, Proposal
from mdmem.notes import promote, proposals
from mdmem.notes import writing as documents
from mdmem.store import dismissals, stamps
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
_OTHER_CHOICES = {"supersede": ("edit", "keep_both"), "promote": (), "digest": ()}  # besides accept and reject
_REQUESTS = ("forget", "promote")  # these ask something about a note, and are no facts of their own


@dataclass(frozen=True, kw_only=True)
class Held(Note):
    """A note in the inbox. `targets` are the notes that it would change, and `against` one that disputes them."""

    targets: tuple[Note, ...]
    against: Note | None
    project: str | None  # the folder in which it is decided
    question: str
    choices: tuple[str, ...]  # of accept, edit, keep_both, reverse and reject
    diff: tuple[str, ...] = ()  # of a write to a document, whose `text` is then what would be written


def held(workspace: Workspace, everywhere: bool = False) -> list[Held]:
    """Returns the notes that wait for review, oldest first."""
    found: dict[str, Held] = {}
    for place in workspace.everywhere() if everywhere else [workspace]:
        known = place.notes()
        found |= {note.path: _with_evidence(place, note, known) for note in known if note.state == "held"}
    return stamps.newest_first(workspace, found.values())[::-1]


def _waiting_write(workspace: Workspace, note: Note, write: writes.Write) -> Held:
    question, choices = f"Write {write.citation}?", ("accept", "edit", "reject")
    try:
        diff = documents.diff(documents.target_of(workspace, write.citation), write)
    except Refused as error:
        diff, note = (), replace(note, proposed=Proposal(writes.OP, (), str(error)))
    project = str(workspace.project.project) if workspace.project else None
    fields: dict[str, Any] = vars(note) | {"text": write.text, "choices": choices if diff else choices[-1:]}
    return Held(**fields, question=question, targets=(), against=None, project=project, diff=diff)


def _settle_write(change: Change, id: str, words: str | None, is_accepted: bool) -> bool:
    """Carries out or drops a waiting write, if `id` is one. It is no fact, so it is not archived."""
    note = find_note(change.notes, id)
    if not (write := writes.of(note)):
        return False
    change.summary = f"Reject: a write to {write.citation}"
    draft = change.draft(note.scope)
    draft.put(draft.store.relative(note.path), None)
    if is_accepted:
        target = documents.target_of(change.workspace, write.citation)
        after = documents.apply(change, target, write if words is None else write._replace(text=words))
        documents.carry_along(change, target, write, after)
    return True


def _with_evidence(workspace: Workspace, note: Note, known: list[Note]) -> Held:
    if write := writes.of(note):
        return _waiting_write(workspace, note, write)
    targets, against = note.proposed.targets if note.proposed else (), proposals.against(note)
    named = [other for other in known if other.id.startswith(targets) or other.id == against] if targets else []
    op = (note.proposed or _PLAIN_ADD).op
    overriding = note.scope == "project" and any(other.scope == "shared" and other.id != against for other in named)
    others = ("reverse",) if against else _OTHER_CHOICES.get(op, ("edit",))
    return Held(
        **vars(note),
        question="Override this shared note here?" if overriding else _QUESTIONS.get(op, "Is this right?"),
        choices=("accept", *others, "reject"),
        targets=tuple(other for other in named if other.id != against),
        against=next((other for other in named if other.id == against), None),
        project=str(workspace.project.project) if workspace.project else None,
    )


def _find_held(change: Change, id: str) -> Held:
    if change.workspace.agent:
        raise Refused("Only a person reviews what is held. Ask them to run `mdmem review`.")
    note = find_note(change.notes, id)
    if note.state != "held":
        raise NotFound(f"{note.id} is not waiting for review. `mdmem review` shows what is.")
    return _with_evidence(change.workspace, note, change.notes)


def accept(workspace: Workspace, id: str, words: str | None, keep_both: bool, reverse: bool) -> list[Commit]:
    with writing(workspace, "review") as change:
        note = _find_held(change, id)
        if not _settle_write(change, id, words, is_accepted=True):
            _accept(change, note, words, keep_both, reverse)
    return change.commits


def _accept(change: Change, note: Held, words: str | None, keep_both: bool, reverse: bool) -> None:
    if any(proposal.id == note.id for proposal in proposals.outdated(change.notes)):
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
    elif op in _REQUESTS and words is None:
        _grant(change, note, op, targets)
    else:  # a request that was reworded is the corrected fact
        draft = change.draft(note.scope)
        draft.rewrite(draft.store.relative(note.path), lambda old: old if words is None else with_body(old, words))
        if op == "digest":
            _file_digest(change, note)
        else:
            _admit(change, note, op, targets, words if words is not None and words.strip() != note.text else "")
    proposals.withdraw(change, proposals.outdated(change.notes))


def _reversed(note: Held) -> Held:
    if not note.against or not note.targets:
        raise Refused(f"Nothing was changed: {note.id} does not set two notes against each other. Accept or reject it.")
    return replace(note, targets=(note.against,), against=note.targets[0])


def _in_words(note: Held) -> str:
    is_request = proposals.finding(note) and note.proposed and note.proposed.op in _REQUESTS
    if not is_request or not note.targets or not note.proposed:
        return note.text.partition("\n")[0].removeprefix("# ") if note.text.startswith("# ") else note.text
    overriding = note.against and (note.targets[0].scope, note.against.scope) == ("shared", "project")
    return f"{'Override' if overriding else note.proposed.op.capitalize()}: {note.targets[0].text}"


def _is_doubted(note: Note) -> bool:
    return bool(note.proposed and note.proposed.reason == proposals.DOUBTED)


def _correct(change: Change, wrong: Held, words: str) -> None:
    """Supersedes a wrong note with a new one, since the quote that it rests on does not support the new words."""
    inherited = ("scope", "type", "tags", "entities", "files", "cues", "overrides", "pinned", "locked")
    kept: dict[str, Any] = {key: getattr(wrong, key) for key in inherited} | {"checked": "person"}
    author = change.workspace.person.name
    right = Note(id=notes.new_id(), text=words, created=dates.now(), author=author, supersedes=(wrong.id,), **kept)
    change.draft(wrong.scope).retire(wrong, f"superseded by {right.id}", proposed=None)
    change.draft(wrong.scope).add(right)


def _still_live(change: Change, note: Held) -> list[Note]:
    live = [target for target in note.targets if target.state == "live"]
    if note.proposed and len(live) < len(note.proposed.targets):
        change.workspace.notify("A note that it would have retired is gone already.")
    return live


def _admit(change: Change, note: Held, op: str, targets: list[Note], reworded: str) -> None:
    """Makes a held note live. It supersedes the targets in its own store, and only overrides those in the other."""
    replaced = [target for target in targets if op != "add" and target.scope == note.scope]
    for target in replaced:
        change.draft(target.scope).retire(target, f"superseded by {note.id}")
    relations = {
        "supersedes": [*note.supersedes, *(target.id for target in replaced)],
        "overrides": [*note.overrides, *(target.id for target in targets if target not in replaced)],
    }
    cleared = dict.fromkeys(("proposed", *proposals.FIELDS))
    checked = {"checked": "person"} | ({"corrected": True} if reworded and note.quote else {})
    name = reworded and notes.file_name(replace(note, text=reworded))  # or citations would carry the old words
    change.draft(note.scope).move(note, f"memory/{note.type}", name, **cleared, **relations, **checked)


def _grant(change: Change, note: Held, op: str, targets: list[Note]) -> None:
    for target in targets:
        if op == "promote":
            promote.share(change, target)
        else:
            _retire(change, target, note.against)
    _close(change, note, "accepted")


def _retire(change: Change, target: Note, winner: Note | None) -> None:
    if winner and (target.scope, winner.scope) == ("shared", "project"):  # it may still be true in other projects
        change.draft(winner.scope).amend(winner, overrides=[*winner.overrides, target.id])
        return
    change.draft(target.scope).retire(target, f"superseded by {winner.id}" if winner else "forgotten")
    if winner and winner.scope == target.scope:
        change.draft(winner.scope).amend(winner, supersedes=[*winner.supersedes, target.id])


def _file_digest(change: Change, note: Held) -> None:
    """Moves an accepted digest to context/ as a document, without the fields of a note."""
    shed = dict.fromkeys(("id", "type", "proposed", "confidence", "durability", "origin"))
    change.draft(note.scope).move(note, "context", **shed, source=note.extra.get("origin"))


def reject(workspace: Workspace, id: str) -> list[Commit]:
    with writing(workspace, "review") as change:
        note = _find_held(change, id)
        if not _settle_write(change, id, None, is_accepted=False):
            _reject(change, note)
    return change.commits


def _reject(change: Change, note: Held) -> None:
    if not any(proposal.id == note.id for proposal in proposals.outdated(change.notes)):
        _dismiss(change, note)
    if _is_doubted(note):  # it was believed until now
        change.draft(note.scope).retire(note, "marked as wrong", proposed=None)
    else:
        _close(change, note, "rejected")
    change.summary = f"Reject: {one_line(_in_words(note), 200)}"


def _close(change: Change, note: Note, how: str) -> None:
    draft = change.draft(note.scope)
    if finding := proposals.finding(note):  # another machine may have asked the same
        proposals.withdraw(change, [other for other in change.notes if proposals.finding(other) == finding])
    else:  # it keeps a proposal and loses `supersedes`: it was never believed, and retires nothing
        draft.retire(note, how, supersedes=None, proposed=notes.proposal_fields(note.proposed or _PLAIN_ADD))


def _dismiss(change: Change, note: Note) -> None:
    if finding := notes.slug(str(note.extra.get(proposals.FINDING, ""))):
        dismissals.add(change.draft(note.scope), finding)
