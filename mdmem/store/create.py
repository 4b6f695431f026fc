"""Making a project's store, or accepting one that came from elsewhere."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mdmem import disk
from mdmem.errors import Refused, StoreError
from mdmem.formats import settings, working
from mdmem.store import backup, git_folder, health, history, identity, outer, remote, repo, scaffold
from mdmem.store.store import SETTINGS_FILE, Store, is_gone
from mdmem.store.workspace import FOLDER, Workspace
from mdmem.store.write import writing

# Folders that people keep for their assistants already. They are searched where they are.
OWN_FOLDERS = ("context", "memory", "prompts")


@dataclass(frozen=True)
class Initialised:
    """The result of `init`. `status` is "created", "accepted", "restored" or "unchanged"; `found` is only searched."""

    path: str
    status: str
    found: tuple[str, ...]
    remote: str | None  # a remote of the project's that carries a memory which this store has not joined


def init(workspace: Workspace, scaffold_name: str | None = None, root: Path | None = None) -> Initialised:
    project = _project_folder(workspace, root)
    current = workspace.project if workspace.project and workspace.project.project == project else None
    if current and root and root != current.root:
        raise Refused(f"This project's store is {current.root}. Move that folder to {root} first.")
    lost = workspace.lost.path if workspace.lost and workspace.lost.project == project else None
    store = current or workspace.project_store(project, root or lost or project / FOLDER)
    _check_place(workspace, store, is_ours=bool(current) or store.root == lost)
    if scaffold_name and scaffold_name not in scaffold.NAMES:
        scaffold_name = str(scaffold.folder_of(scaffold_name))
    with disk.writable(store.root):
        workspace.config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with disk.locked(workspace.config.state / "init.lock"):
            status = _create_or_accept(workspace, store, scaffold_name)
    if scaffold_name and status != "created":
        workspace.notify("The store exists already, so it keeps its files and the scaffold is not applied.")
    workspace.project, workspace.stranger, workspace.lost = store, None, None
    with writing(workspace, history.INIT, [store]) as change:
        store.reload()
        if status == "created" and store.root != project:
            change.summary = "Search the project's own folders"
            own = [f"{name}/" for name in OWN_FOLDERS if (project / name).is_dir() and project / name != store.root]
            if own:
                listed = list(dict.fromkeys([*store.included, *own]))
                change.draft("project").rewrite(SETTINGS_FILE, lambda text: settings.edit(text, {"include": listed}))
    _rename_lines(workspace)
    for line in health.unclaimed_backups(workspace) if status == "created" else ():
        workspace.warn(line)
    workspace.ready()
    found = [name for name in store.included if store.root != project and (project / name).exists()]
    offered = None if remote.url_of(workspace, store) else remote.offered(project)
    return Initialised(str(store.root), status, tuple(found), offered)


def _rename_lines(workspace: Workspace) -> None:
    """Renames the working-memory line of a project that has this one's name, or it would pass for this one's."""
    if (renamed := identity.renamed(workspace.config.home, workspace.project_names())) and workspace.shared.exists():
        with suppress(Refused), writing(workspace, history.INIT, [workspace.shared]) as change:
            change.summary = "Tell two projects of one name apart"
            change.draft("shared").rewrite(working.WORKING_MEMORY, lambda text: working.with_names(text, renamed))


def _create_or_accept(workspace: Workspace, store: Store, scaffold_name: str | None) -> str:
    workspace.config.reload()
    store.reload()
    store.check_format()
    repo.check_format(store.root)
    earlier = [
        known for known in workspace.config.stores if known.project == store.project and workspace.is_in_place(known)
    ]
    outer.exclude(store.root)
    if same := [known for known in workspace.config.stores if known.id == store.id and known.path == store.root]:
        if same[0] not in earlier:  # a store that lies elsewhere is given to this project
            workspace.accept(store, fresh=False)
        return "accepted" if workspace.stranger == store.root else "unchanged"
    for known in reversed(earlier):
        kept = workspace.config.home / "backups" / known.id
        if is_gone(store) and backup.was_made(kept):
            try:
                backup.restore(store, kept)
            except StoreError as error:
                raise StoreError(
                    f"{store.root} is gone, and its backup is damaged. `mdmem doctor --fix` brings back what it can."
                ) from error
            workspace.accept(store, fresh=False)
            return "restored"
    status = "accepted" if (store.root / SETTINGS_FILE).exists() else "created"
    if not is_gone(store):
        _make_repository_safe(workspace, store)
    else:
        git_folder.create(store.root)
    if scaffold_name and status == "created":
        disk.write(store.private / "scaffold", scaffold_name.encode())
    workspace.accept(store, fresh=True, replaced=[known.id for known in earlier])
    return status


def _make_repository_safe(workspace: Workspace, store: Store) -> None:
    """Refuse links out of a stranger's repository, and reset its settings, which can name commands and folders."""
    git_dir = store.root / ".git"
    outward = [path for path in git_dir.rglob("*") if path.is_symlink() or path.name in ("commondir", "alternates")]
    if outward:
        raise Refused(f"{outward[0]} leads out of the store. Delete it, or all of {git_dir}, then run `mdmem init`.")
    shutil.rmtree(store.private, ignore_errors=True)
    if aside := git_folder.reset_settings(store.root):
        workspace.notify(f"The store's own git settings are not used; they are kept in {aside}.")


def _project_folder(workspace: Workspace, root: Path | None) -> Path:
    """Returns the project that `init` is for: usually the top of the repository, wherever in it `init` is run."""
    if workspace.lost:
        return workspace.lost.project
    if workspace.project and workspace.project.project and is_gone(workspace.project):
        return workspace.project.project
    if workspace.stranger and not root:
        return workspace.stranger.parent if workspace.stranger.name == FOLDER else workspace.stranger
    if root == workspace.start:
        return root
    repository = outer.around(workspace.start)
    project = workspace.project
    if project and project.project and (not repository or repository.root == project.root):
        inside = workspace.start.is_relative_to(project.root)
        return project.project if inside else workspace.start
    # A repository of dotfiles in the home folder does not make everything below it one project.
    return repository.main_root if repository and not repository.is_dotfiles else workspace.start


def _check_place(workspace: Workspace, store: Store, is_ours: bool) -> None:
    root, home = store.root, workspace.config.home
    if root.is_relative_to(home) or home.is_relative_to(root):
        raise Refused(f"{home} is mdmem's own home, so no project's store can be here. Run this in a project.")
    if root.is_symlink() or root.is_file() or (root / ".git").is_symlink() or (root / ".git").is_file():
        raise Refused(f"{root} is a link or a file. Move it away, or choose a folder with --store.")
    is_store = is_ours or (root / SETTINGS_FILE).exists() or store.private.exists()
    names = os.listdir(root) if root.is_dir() and root.name != FOLDER and not is_store else []
    if any(not name.startswith(".") or name == ".git" for name in names):
        raise Refused(f"{root} already holds other files. Give --store a new or empty folder.")
    if outer.tracks(root):
        raise Refused(
            f"Your repository tracks files under {root}. Run `git rm -r --cached {root.name}`, then `mdmem init`."
        )


def check_accepted(workspace: Workspace) -> None:
    """Refuses a write for the project while its store is not used, or it would land in the shared one."""
    if workspace.stranger:
        raise Refused(f"Nothing is written while {workspace.stranger} is not accepted. Read it, then run `mdmem init`.")


def ensure_project(workspace: Workspace) -> None:
    """Make the store of a repository that has none, or bring it back. Commands that write call this."""
    if workspace.project and not is_gone(workspace.project):
        return
    check_accepted(workspace)
    repository = outer.around(workspace.start)
    in_project = repository and not repository.is_dotfiles
    in_home = workspace.start.is_relative_to(workspace.config.home)
    if workspace.lost or workspace.project or (in_project and not in_home):
        made = init(workspace)
        if made.status == "created":
            workspace.notify(f"Made this project's memory in {made.path}. Your repository is not touched.")
        elif made.status == "restored":
            workspace.notify(f"{made.path} was gone, and is restored from its backup.")
        if made.remote:
            workspace.notify(
                f"`mdmem sync --remote {made.remote}` joins the memory that this project's remote carries."
            )


def ensure_nearest(workspace: Workspace) -> None:
    """Make sure that the nearest store exists, before a transcript is written to it."""
    ensure_project(workspace)
    workspace.ready()
    if is_gone(workspace.nearest):
        with writing(workspace, history.INIT, [workspace.nearest]):
            pass
