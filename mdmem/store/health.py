"""What can go wrong in a store's repository, how each is noticed, and how it is mended."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mdmem import disk
from mdmem.config import KnownStore
from mdmem.errors import StoreError
from mdmem.store import backup, git_folder, history, journal, objects, outer, recovery, repo, write
from mdmem.store.draft import Draft
from mdmem.store.store import SETTINGS_FILE, Store, is_gone
from mdmem.store.workspace import Workspace

STALE_SECONDS = 10  # no git command keeps a lock this long in a store


class Fault(NamedTuple):
    message: str
    mend: Callable[[], object] | None = None
    serious: bool = True  # commands fail, or history is at risk, until it is mended


def faults(workspace: Workspace, store: Store) -> Iterator[Fault]:
    """Yields a store's faults in the order in which to mend them. A fault that hides the others ends the list."""
    git_dir = store.root / ".git"
    if is_gone(store):
        yield Fault(f"{git_dir} is gone.", lambda: start_again(workspace, store, _id_of(workspace, store)))
        return
    for lock in _stale_locks(git_dir):
        yield Fault(f"{lock} was left behind by git.", partial(lock.unlink, missing_ok=True))
    if not _journal_is_readable(store):
        yield Fault(f"{store.private / 'journal'} is damaged.", lambda: _mend_journal(workspace, store))
    if damage := _damage(store.root):
        yield Fault(f"The repository is damaged: {damage}.", lambda: start_again(workspace, store, store.id))
        return
    yield from _blocking_faults(store)
    yield from _minor_faults(workspace, store)


def settle(workspace: Workspace, store: Store) -> None:
    """Finish an interrupted change, as any command would, so that `faults` lists only what cannot be finished."""
    if (store.private / "writing").exists():
        recovery.recover(store, workspace.warn)
        store.reload()


def _id_of(workspace: Workspace, store: Store) -> str | None:
    return next((known.id for known in reversed(workspace.config.stores) if known.path == store.root), None)


def _stale_locks(git_dir: Path) -> Iterator[Path]:
    for lock in journal.git_locks(git_dir):
        with suppress(FileNotFoundError):
            ours = lock.name == "index.lock" and (git_dir / "mdmem" / "writing").exists() and not lock.stat().st_size
            if not ours and time.time() - lock.stat().st_mtime > STALE_SECONDS:
                yield lock


def _journal_is_readable(store: Store) -> bool:
    try:
        journal.load(store)
    except StoreError:
        return False
    return True


def _mend_journal(workspace: Workspace, store: Store) -> None:
    """Replace a damaged journal with the last commit's. Else files that it missed would pass for hand edits."""
    with recovery.our_turn(store):
        if _journal_is_readable(store):
            return None
        if _damage(store.root):
            return journal.drop(store)
        with repo.opened(store.root) as git:
            last = next(git.records(), None)
            if not last:
                return journal.drop(store)
            journal.save(store, journal.Journal(next(iter(last.parents), None), last.id, git.changes(last), quiet=True))
    recovery.recover(store, workspace.warn)
    return None


def _damage(root: Path) -> str | None:
    """Returns what is damaged in the repository, if anything. Being denied a file is no damage, and is raised."""
    try:
        with repo.opened(root) as git:
            objects.verify(git)
    except (StoreError, FileNotFoundError, NotADirectoryError) as error:
        return str(error).partition(" is damaged (")[2].rpartition("). Run")[0] or disk.cause(error)
    return None


def restore(workspace: Workspace, lost: KnownStore) -> None:
    workspace.project, workspace.lost = workspace.project_store(lost.project, lost.path), None
    start_again(workspace, workspace.project, lost.id)


def start_again(workspace: Workspace, store: Store, id: str | None) -> None:
    """Rebuild the repository from the backup if that is sound, else from the files. A damaged one is set aside."""
    backups = workspace.config.home / "backups"
    folder = backups / id if id and store.project else None
    with disk.locked(workspace.config.state / "init.lock"):
        if not is_gone(store):
            with recovery.our_turn(store):
                if not _damage(store.root):
                    return
            # Beside the backup, where `forget --purge` reaches it.
            aside = folder / _damaged_name() if folder else backups / _damaged_name(store.scope)
            aside.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(store.root / ".git", aside)
            workspace.notify(f"The damaged repository is kept in {aside}.")
        if folder and _is_sound(folder):
            backup.restore(store, folder)
        else:
            _start_from_files(workspace, store, folder)
    store.reload()
    _commit(workspace, store)


def _damaged_name(*words: str) -> str:
    return "-".join(["damaged", *words, time.strftime("%Y%m%d-%H%M%S"), os.urandom(2).hex()])


def _is_sound(folder: Path) -> bool:
    return backup.exists(folder) and not _damage(folder)


def _start_from_files(workspace: Workspace, store: Store, folder: Path | None) -> None:
    if folder:
        backup.restore_transcripts(store, folder)
    if folder and (folder / ".git").exists():
        if not (store.root / SETTINGS_FILE).exists():
            for path in backup.salvage(store, folder):
                workspace.notify(f"{path} could not be read from the backup.")
        os.rename(folder / ".git", aside := folder / _damaged_name())
        workspace.notify(f"The damaged backup is kept in {aside}.")
    git_folder.create(store.root)
    if folder:
        disk.write(store.private / "id", folder.name.encode())
    workspace.notify(
        "There is no sound backup, so the history starts again from the files. `mdmem sync` can fetch a remote's."
    )


def _commit(workspace: Workspace, store: Store, edit: Callable[[Draft], object] = Draft.update_router) -> None:
    with write.writing(workspace, history.INIT, [store]) as change:
        change.summary = "Regenerate what was out of date"
        edit(change.drafts[0])


def _blocking_faults(store: Store) -> Iterator[Fault]:
    with repo.opened(store.root) as git:
        if unfinished := git.unfinished():
            yield Fault(f"{store.root} {unfinished}.")
    if store.project and outer.tracks(store.root):
        yield Fault(f"Your repository tracks files under {store.root}. Run `git rm -r --cached {store.root.name}`.")


def _minor_faults(workspace: Workspace, store: Store) -> Iterator[Fault]:
    with repo.opened(store.root) as git:
        readable, draft, head = git.index_is_readable(), Draft(store, git), git.head()
        draft.update_router()
        behind = any(data != store.read_bytes(path) for path, data in draft.files.items())
    if not readable:
        yield Fault("git's index is damaged.", lambda: _write_index(workspace, store), serious=False)
    if not (store.root / SETTINGS_FILE).exists():
        mend = partial(_commit, workspace, store, lambda draft: draft.write(SETTINGS_FILE, "format: 1\n"))
        yield Fault(f"{SETTINGS_FILE} is missing.", mend, serious=False)
    if behind:
        yield Fault("MEMORY.md is behind the notes.", lambda: _commit(workspace, store), serious=False)
    if store.project and not outer.excludes(store.root):
        yield Fault("Your repository does not exclude the store.", lambda: outer.exclude(store.root), serious=False)
    if store.backup and head and not _is_backed_up(store, head):
        mend = partial(_back_up, workspace, store)
        yield Fault(f"The backup in {store.backup} is behind or damaged.", mend, serious=False)


def _write_index(workspace: Workspace, store: Store) -> None:
    with recovery.locked(store, workspace.notify) as git:
        git.write_index(git.head() or "", {})


def _is_backed_up(store: Store, head: str) -> bool:
    if not store.backup or not _is_sound(store.backup):
        return False
    with repo.opened(store.backup) as kept:
        return kept.head() == head and not backup.lacking(store.root / "transcripts", store.backup / "transcripts")


def _back_up(workspace: Workspace, store: Store) -> None:
    folder = store.backup
    with recovery.locked(store, workspace.notify) as git:
        if folder and (folder / ".git").exists():
            journal.remove_git_locks(folder / ".git")
            if not _is_sound(folder):
                os.rename(folder / ".git", folder / _damaged_name())
        backup.follow(store, git, workspace.warn)


def orphaned_backups(workspace: Workspace) -> dict[Path, Path | None]:
    """Returns the backups whose store is not where it was last seen, each with its project's folder if known."""
    known = {entry.id: entry for entry in workspace.config.stores}
    found: dict[Path, Path | None] = {}
    for folder in sorted(filter(backup.exists, (workspace.config.home / "backups").glob("*"))):
        entry = known.get(folder.name)
        if not entry or workspace.project_store(entry.project, entry.path).id != entry.id:
            found[folder] = entry.project if entry else None
    return found


def unclaimed_backups(workspace: Workspace) -> list[str]:
    """Returns a line for each backup that no command will restore by itself, as its project has gone."""
    known = {entry.id: entry for entry in workspace.config.stores}
    return [
        f"{folder} is the backup of {project}, which is not there any more. If it was moved, run mdmem there once. "
        f"To use its memory in another project, move any .mdmem there away, then run "
        f"`git clone {folder} .mdmem` and `mdmem init`."
        if project
        else f"{folder} is the backup of a store that was replaced. `git clone` gets its notes. Else delete it."
        for folder, project in orphaned_backups(workspace).items()
        if not project or not workspace.is_in_place(known[folder.name])
    ]
