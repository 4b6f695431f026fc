"""What is done with single notes: list, show, remember, forget and edit them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from mdmem import disk
from mdmem.checks import admit
from mdmem.checks.admit import Remembered
from mdmem.checks.edits import check_edit
from mdmem.checks.plan import Op
from mdmem.errors import Refused
from mdmem.formats import documents, notes
from mdmem.formats.notes import Note
from mdmem.notes import agent_lines
from mdmem.recall.pages import Pages
from mdmem.recall.startup import in_force
from mdmem.store import create, history, stamps
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace, find_note
from mdmem.store.write import writing
from mdmem.text import dates, one_line, secrets
from mdmem.text.compare import comparison_key


@dataclass(frozen=True, kw_only=True)
class Shown(Note):
    """A note, and why it is believed. `commit` first recorded it, and is None for a file not yet committed."""

    commit: str | None
    replaces: tuple[Note, ...]
    replaced_by: tuple[Note, ...]
    backlinks: tuple[str, ...]  # the citation of each page that links to it


def listed(
    workspace: Workspace, type: str | None, tags: Iterable[str], scope: str | None, archived: bool
) -> list[Note]:
    """Returns the notes in force (with `archived`, the retired ones) that pass the filters, newest first."""
    type, wanted, known = notes.checked_type(type), notes.given_tags(tags), workspace.notes()
    if scope:
        workspace.store(scope)
    found = [note for note in known if note.state == "dead"] if archived else in_force(known)
    found = [
        note
        for note in found
        if type in ("", note.type)
        and scope in (None, note.scope)
        and notes.has_tags(notes.all_tags(note.tags, note.text), wanted)
    ]
    return stamps.newest_first(workspace, found)


def show(workspace: Workspace, id: str) -> Shown:
    known = workspace.notes()
    note = find_note(known, id)
    commits = history.log(workspace, note, None, patch=False)
    targets = note.supersedes + note.overrides + (note.proposed.targets if note.proposed else ())
    first = history.first_wording(workspace.store(note.scope), commits[-1].commit, note.id) if commits else None
    is_reworded = note.quote and first and comparison_key(first) != comparison_key(note.text)
    return Shown(
        **vars(replace(note, corrected=True, checked="person") if is_reworded else note),
        commit=commits[-1].commit if commits else None,
        replaces=tuple(other for other in known if other.id.startswith(targets) and other is not note),
        replaced_by=tuple(other for other in known if note.id.startswith(other.supersedes) and other is not note),
        backlinks=tuple(page.citation for page in Pages(workspace).linking_to(note.path)),
    )


def _speaker(workspace: Workspace) -> str:
    return "agent" if workspace.agent else "person"


def remember(
    workspace: Workspace,
    words: str,
    type: str | None,
    scope: str,
    tags: tuple[str, ...],
    supersedes: str | None,
    overrides: str | None,
    expires: str | None,
    pin: bool,
    untrusted: bool,
    own: bool,
    cues: tuple[str, ...],
    not_secret: bool,
) -> Remembered:
    workspace.store(scope)
    if not_secret and (workspace.agent or untrusted or own):
        raise Refused("Nothing was changed: only a person can say that their own words hold no secret.")
    if (last_day := dates.parse(expires)) and last_day[:10] < dates.today():
        raise Refused(f"Nothing was changed: {last_day[:10]} has passed. Give the last day on which it holds.")
    op = Op(
        op="supersede" if supersedes else "add",
        text=disk.unix_lines(words).replace("\0", "").encode("utf-8", "replace").decode().strip(),
        type=notes.checked_type(type) or ("preference" if scope == "shared" and not supersedes else ""),
        scope=scope,
        targets=(supersedes,) if supersedes else (),
        overrides=(overrides,) if overrides else (),
        tags=tags,
        expires=expires or "",
        pinned=pin,
        cues=cues,
    )
    op = op._replace(not_secret=tuple(secrets.guesses(op.text))) if not_secret else op
    speaker = "untrusted" if untrusted else _speaker(workspace)
    if own or (supersedes and _is_agent_line(workspace, supersedes)):
        return agent_lines.remember(workspace, op, speaker)
    if scope == "project" and op.text and not supersedes:
        create.ensure_project(workspace)
    return admit.remember(workspace, op, speaker)


def _is_agent_line(workspace: Workspace, id: str) -> bool:
    """True if the id names a line in an agent's file and no note."""
    wanted = notes.full_id(id)
    return bool(agent_lines.find(workspace, id)) and not any(note.id.startswith(wanted) for note in workspace.notes())


def forget(workspace: Workspace, id: str) -> list[Commit]:
    if _is_agent_line(workspace, id):
        return agent_lines.forget(workspace, id)
    note = find_note(workspace.notes(), id)
    if note.state != "live":
        fix = "`mdmem review --reject` drops it" if note.state == "held" else "nothing was changed"
        raise Refused(f"{note.id} is {'held for review' if note.state == 'held' else 'retired already'}; {fix}.")
    verdict, change = admit.write_one(workspace, Op("forget", targets=(note.id,)), _speaker(workspace))
    if verdict.status != "applied":
        workspace.notify(f"Held for review, and not forgotten yet: {verdict.reason}.")
    return change.commits


def edit(workspace: Workspace, id: str, editor: Callable[[str], str], not_secret: bool) -> list[Commit]:
    """Passes a note's file to `editor` and saves the result in place. No lock is taken while the person types."""
    if workspace.agent:
        raise Refused("Only a person edits a note in place. Use `remember --supersedes ID`.")
    note = find_note(workspace.notes(), id)
    store = workspace.store(note.scope)
    path = store.relative(note.path)
    before = store.read_bytes(path) or b""
    after = notes.retyped(disk.decode(before), editor(disk.decode(before)))
    if not_secret and (guesses := secrets.guesses(after)):
        after = documents.with_fields(after, {"not_secret": guesses})
    check_edit(after, disk.decode(before))
    with writing(workspace, "edit", [store]) as change:
        if store.read_bytes(path) != before:
            raise Refused(f"{os.path.basename(path)} changed while you were editing it. Edit it again.")
        change.draft(note.scope).put(path, disk.encode_like(before, after), replacing_secret=True)
        change.summary = f"Edit: {one_line(documents.salvage(after).body, 200)}"
    return change.commits
