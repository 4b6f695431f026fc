"""`mdmem connect`: work out every change first, so that a refusal leaves all as it was."""

import os
from dataclasses import dataclass
from pathlib import Path

from mdmem import disk
from mdmem.errors import MdmemError, Notify, UsageError
from mdmem.integrations.connect import cautions, edits, entries, files, program, receipts, tools
from mdmem.integrations.connect.edits import Edit
from mdmem.memory import Memory
from mdmem.store import outer
from mdmem.store.workspace import Workspace
from mdmem.text import secrets


@dataclass(frozen=True)
class Change:
    """One file's change. `status` is created, changed, deleted or unchanged. `diff` has only mdmem's own entries."""

    path: str
    status: str
    diff: tuple[str, ...]


@dataclass(frozen=True)
class Connected:
    """What `connect` did. `store` is the project's store, if it had to be made or restored."""

    tool: str
    dry_run: bool
    files: tuple[Change, ...]
    store: str | None
    next: str | None


def connect(name: str, *, user: bool = False, dry_run: bool = False, remove: bool = False, notify: Notify) -> Connected:
    if name not in tools.NAMES:
        raise UsageError(f"There is no tool `{name}`. Use one of {', '.join(tools.NAMES)}.")
    workspace = None if user or (name == tools.DESKTOP and not _is_in_a_project()) else _workspace(notify)
    project = _project_root(workspace) if workspace else None
    start = program.find(shared=not user and name != tools.DESKTOP)
    if name == tools.DESKTOP:  # its one file is the person's own, and it starts in no folder
        start, project = (*start, "-C", str(project or Path.home())), None
    planned = edits.removing(name, project) if remove else edits.adding(name, project, start)
    changing = [edit for edit in planned if edit.text != edit.file.text]
    store = _ensure_store(workspace, dry_run) if workspace and not remove else None
    if not dry_run:
        _apply(changing, remove)
    if changing and project and not remove:
        _warn_of_own_paths(name, start, notify)
    if name in tools.TOOLS and tools.TOOLS[name].hooks and not remove:
        for caution in cautions.about_hooks(tools.TOOLS[name], project or _project_here(), user):
            notify(caution)
    next_step = _next_step(name, user) if changing and not remove and not dry_run else None
    return Connected(name, dry_run, tuple(map(_change, planned)), store, next_step)


def _workspace(notify: Notify) -> Workspace:
    try:
        return Workspace(Path.cwd().resolve(), None, notify, lambda *_: None)
    except FileNotFoundError as error:
        raise UsageError("The working folder no longer exists. Change to one that does.") from error


def _repository(workspace: Workspace) -> Path | None:
    """Returns the root of the Git repository around, unless it is the home folder: dotfiles are not one project."""
    found = outer.around(workspace.start)
    return found.root if found and not found.is_dotfiles else None


def _project_root(workspace: Workspace) -> Path:
    """Returns the nearer of the project's folder and the repository's, else the working folder."""
    found = [folder for folder in (workspace.checkout, _repository(workspace)) if folder]
    top = max(found, key=lambda folder: len(folder.parts), default=workspace.start)
    if top == Path.home().resolve() or top.is_relative_to(workspace.config.home):
        raise UsageError(f"{top} is not a project. Run this in one, or add --user to connect every project.")
    return top


def _is_in_a_project() -> bool:
    workspace = _workspace(lambda _: None)
    return bool(workspace.project or _repository(workspace))


def _project_here() -> Path | None:
    try:
        return _project_root(_workspace(lambda _: None))
    except MdmemError:
        return None


def _ensure_store(workspace: Workspace, dry_run: bool) -> str | None:
    """Makes or restores the project's store, since hooks never do. Returns its path if it did."""
    # A stranger's store is not accepted here: that takes the person's own `init`.
    if workspace.project or workspace.stranger:
        return None
    if not workspace.lost and not _repository(workspace):
        workspace.notify("This folder has no memory of its own, so the shared one serves. `mdmem init` makes one.")
        return None
    if dry_run:
        workspace.notify("This project's memory would be made too.")
        return None
    with Memory.open(workspace.start, notify=workspace.warn) as memory:
        made = memory.init()
    workspace.notify(f"{'Restored' if made.status == 'restored' else 'Made'} this project's memory in {made.path}.")
    if made.remote:
        workspace.notify(f"`mdmem sync --remote {made.remote}` joins the memory that this project's remote carries.")
    return made.path


def _apply(changing: list[Edit], remove: bool) -> None:
    with disk.writable("mdmem's record of the settings"):
        for edit in changing:
            if not edit.ours_before:
                receipts.keep(edit.file.target, edit.file.text, edit.stripped)
        files.write([(edit.file, edit.text) for edit in changing])
        for edit in changing if remove else ():
            receipts.drop(edit.file.target)


def _warn_of_own_paths(name: str, start: tuple[str, ...], notify: Notify) -> None:
    if start != program.PLAIN:
        notify("This mdmem is not the one on your PATH, so it is named in full. That path is no use to teammates.")
    if os.environ.get(entries.HOME) and name != tools.AGENTS_MD:
        notify("The server is given your MDMEM_HOME. Hooks take it from the tool, so set it where the tool starts.")


def _next_step(name: str, user: bool) -> str:
    if name in tools.TOOLS:
        return tools.TOOLS[name].next_step_for_user if user else tools.TOOLS[name].next_step
    if user:
        return "Codex reads this file in every project. Other agents need the section in the project's own AGENTS.md."
    return (
        "Claude Code reads AGENTS.md only if CLAUDE.md has `@AGENTS.md`, and Gemini CLI if context.fileName lists it."
    )


def _change(edit: Edit) -> Change:
    before, after = edit.file.text, edit.text
    status = "unchanged" if before == after else "created" if before is None else "changed"
    gone = [f"- {secrets.redact(line)}" for line in edit.ours_before if line and line not in edit.ours_after]
    come = [f"+ {line}" for line in edit.ours_after if line and line not in edit.ours_before]
    return Change(str(edit.file.path), "deleted" if before and after is None else status, (*gone, *come))
