"""Taking a change back, in both stores, as a new commit."""

from collections.abc import Iterator

from mdmem import disk
from mdmem.errors import NotFound, Refused, UsageError
from mdmem.formats import documents, notes, router, sections, summaries, transcripts, working
from mdmem.store import catalog, history
from mdmem.store.draft import Draft
from mdmem.store.history import Commit, Step
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change, writing

_NOT_BY_DEFAULT = (history.INIT, history.HAND_EDIT, history.SYNC, history.UNDO)


def undo(workspace: Workspace, commit: str | None) -> list[Commit]:
    with writing(workspace, history.UNDO, [store for store in workspace.stores if store.exists()]) as change:
        gits = {draft.store: draft.git for draft in change.drafts}
        steps = history.steps(gits)
        for chosen in [_named(steps, commit)] if commit else _undoable(steps, workspace):
            if _take_back(change, list(_whole_change(history.steps(gits), chosen))):
                break
            gone = f"Nothing of {chosen.record.id[:7]} is left to undo"
            if commit:
                raise Refused(f"{gone}. `mdmem log` shows what followed it.")
            workspace.notify(f"{gone}, so it is passed over.")
        else:
            raise NotFound("There is nothing to undo here. `mdmem undo COMMIT` takes back any commit in `mdmem log`.")
    is_shared_part = "Session" in chosen.trailers and chosen.store.scope == "shared"
    from_home = chosen.trailers.get("Project", "").startswith(history.HOME)
    if is_shared_part and not from_home and not _is_ours(chosen, workspace):
        workspace.notify("That change came from another project. `mdmem undo` there takes back the rest of it.")
    return change.commits


def _take_back(change: Change, steps: list[Step]) -> bool:
    """Revert these commits in the change's drafts. Returns whether anything was left to take back."""
    for step in steps:
        _check_may_undo(change, step)
        undone = history.commit_of(step.store, step.record)
        lines = [f"Undo: {undone.summary}", "", *(f"- {line}" for line in undone.details)]
        change.summaries[step.store.scope] = "\n".join(lines)
        change.trailers["Undoes"] = _change_id(step)
        _revert(change.workspace, change.draft(step.store.scope), step)
    return any(draft.files for draft in change.drafts)


def _check_may_undo(change: Change, step: Step) -> None:
    if outside := step.trailers.get("Outside"):
        raise Refused(
            f"That wrote {outside} in your project, so git takes it back. `mdmem undo COMMIT` undoes another."
        )
    agent, touched = change.workspace.agent, step.trailers.get("Notes", "").split()
    locked = agent and any(note.locked and note.id in touched for note in change.notes)
    if agent and (locked or step.trailers.get("Agent") != agent or step.trailers.get("Kind") == history.SYNC):
        raise Refused(
            f"An agent undoes only its own changes to unlocked notes, and {step.record.id[:7]} is not one. "
            "Ask the person to run `mdmem undo`."
        )


def _change_id(step: Step) -> str:
    return step.trailers.get("Change", step.record.id)


def _is_ours(step: Step, workspace: Workspace) -> bool:
    """True if the commit was made from this project on this machine. Another machine's copy has another id."""
    made_from = step.trailers.get("Project")
    return made_from == history.origin(workspace) or (step.store.scope == "project" and not made_from)


def _undoable(steps: Iterator[Step], workspace: Workspace) -> Iterator[Step]:
    """Yields the changes that a bare undo may mean, newest first."""
    done: set[str] = set()
    for step in steps:
        if _change_id(step) in done or not _is_ours(step, workspace):
            continue  # if this was an undo, what it took back counts again
        if step.trailers.get("Kind") == history.PURGE:
            raise Refused("The last change was a purge, which has no undo. `mdmem undo COMMIT` takes back another.")
        done |= {_change_id(step), step.trailers.get("Undoes", "")}
        # A consolidation that found nothing only marks its turns as read, and no one means that by `undo`.
        if step.trailers.get("Kind", history.HAND_EDIT) not in _NOT_BY_DEFAULT and "Learned" not in step.trailers:
            yield step


def _named(steps: Iterator[Step], spelling: str) -> Step:
    if len(spelling) < 4:
        raise UsageError("Give at least 4 characters of the commit. `mdmem log` shows them.")
    found = [step for step in steps if step.record.id.startswith(spelling.lower())]
    if not found:
        raise NotFound(f"There is no commit {spelling}. `mdmem log` shows them.")
    if len(found) > 1:
        raise UsageError(f"Several commits start with {spelling}. Give more of it.")
    if len(found[0].record.parents) != 1:
        raise Refused(f"{spelling} started a store or joined two histories. Undo the single changes instead.")
    return found[0]


def _whole_change(steps: Iterator[Step], chosen: Step) -> Iterator[Step]:
    for step in steps:
        if _change_id(step) == _change_id(chosen):
            yield step
        elif step.record.order < chosen.record.order - 600 * 10**6:
            return


def _revert(workspace: Workspace, draft: Draft, step: Step) -> None:
    changes = {
        path: (draft.git.blob(old) if old else None, draft.git.blob(new) if new else None)
        for path, (old, new) in draft.git.changes(step.record).items()
        if not path.startswith(transcripts.FOLDER) and (not router.is_generated(path) or _is_typed(step))
    }
    restored = {_note_id(path, old) for path, (old, _) in changes.items() if old}
    by_path = {draft.store.relative(note.path): note for note in draft.notes}
    retired = {_note_id(path, new) for path, (old, new) in changes.items() if new and not old and _is_archived(path)}
    staying = retired & restored & _superseded_by_others(draft, step)
    for path, (old, new) in changes.items():
        if staying and _note_id(path, old or new or b"") in staying:
            continue
        current = draft.read(path)
        if path.startswith(f"{summaries.FOLDER}/") and current and new:
            _revert_summary(draft, path, old or b"")
        elif new and not current and _still_counts(draft, _note_id(path, new)):
            raise _changed_since(step, path)
        elif current == old or _same_but_for_generated(path, old, new):
            continue
        elif not old and path in by_path and by_path[path].id not in restored:
            # Without `supersedes`, or the note that it replaced would stay dead.
            draft.retire(by_path[path], "undone", supersedes=None, overrides=None)
        elif current == new or _retired_alike(path, current, new) or _same_but_for_generated(path, current, new):
            draft.put(path, old)
        elif path in (working.HANDOFF, working.WORKING_MEMORY) and not _is_hand_edit(step):
            _revert_section(workspace, draft, path, disk.decode(old or b""), disk.decode(new or b""))
        else:
            raise _changed_since(step, path)


def _is_archived(path: str) -> bool:
    return path.startswith("archive/")


def _superseded_by_others(draft: Draft, step: Step) -> set[str]:
    """Returns the ids that notes outside this commit replace. One replaced on two machines needs both undone."""
    own = step.trailers.get("Notes", "").split()
    return {id for note in draft.notes if note.state != "held" and note.id not in own for id in note.supersedes}


def _retired_alike(path: str, current: bytes | None, new: bytes | None) -> bool:
    """True if two archived versions differ only in `retired`. A merge keeps only one machine's date and reason."""
    if not (_is_archived(path) and current and new):
        return False
    return len({documents.with_fields(disk.decode(data), {"retired": None}) for data in (current, new)}) == 1


def _changed_since(step: Step, path: str) -> Refused:
    return Refused(
        f"Cannot undo {step.record.id[:7]}: {path} has changed since. "
        "Undo the later change first; `mdmem log -p` shows it."
    )


def _still_counts(draft: Draft, id: str | None) -> bool:
    """True if a note whose file has gone is still live or held elsewhere, or replaces or is replaced by another."""
    return any(
        (note.id == id and (note.state != "dead" or note.supersedes)) or id in note.supersedes for note in draft.notes
    )


def _same_but_for_generated(path: str, first: bytes | None, second: bytes | None) -> bool:
    """True if a generated file's versions agree in the person's part. The rest is written anew with every commit."""
    if not router.is_generated(path):
        return False
    parts = (sections.split(disk.decode(data or b"")) for data in (first, second))
    return len({(before.strip(), after.strip()) for before, _, after in parts}) == 1


def _is_hand_edit(step: Step) -> bool:
    return step.trailers.get("Kind", history.HAND_EDIT) == history.HAND_EDIT


def _is_typed(step: Step) -> bool:
    return _is_hand_edit(step) or step.trailers.get("Kind") == "edit"


def _note_id(path: str, data: bytes) -> str | None:
    note = catalog.entry_of(path, data).note if notes.is_note(path) else None
    return note["id"] if note else None


def _revert_summary(draft: Draft, path: str, old: bytes) -> None:
    """Put back a summary's old body. `through` stays, so that cron does not learn the same thing again."""

    def edit(text: str) -> str:
        header = text.removesuffix(documents.salvage(text).body)
        return header + documents.salvage(disk.decode(old)).body

    draft.rewrite(path, edit)


def _revert_section(workspace: Workspace, draft: Draft, path: str, old: str, new: str) -> None:
    """Revert only what is still as the change left it, since the handoff and working memory move on all the time."""

    def edit(text: str) -> str:
        if sections.read(text) == sections.read(new):
            return sections.replace(text, sections.read(old))
        before, after, now = (working.projects_of(version) for version in (old, new, text))
        mine = [name for name in after if after[name] != before.get(name) and now.get(name) == after[name]]
        if not mine:
            workspace.notify(f"{path} has moved on since, and is left as it is.")
            return text
        kept = {name: line for name, line in now.items() if name not in mine}
        return working.with_projects(text, kept | {name: before[name] for name in mine if name in before})

    draft.rewrite(path, edit)
