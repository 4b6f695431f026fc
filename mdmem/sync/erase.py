"""Erasing words from a store for good: from its files, every commit, its backup and its caches.

Each step can be repeated, and the note's own file goes last. So an erasure that was cut short is
finished by running it again.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mdmem import disk
from mdmem.errors import Refused, StoreError
from mdmem.store import backup, health, history, program, recovery, remote, repo
from mdmem.store.repo import Git
from mdmem.store.rewriting import Rewriting
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.sync import merge

# Files that quote a message, or name commits that are about to go.
_LEFT_BY_GIT = (
    *("ORIG_HEAD", "FETCH_HEAD", "REBASE_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "MERGE_MSG", "SQUASH_MSG"),
    "objects/info/commit-graph",
)


class Eraser(NamedTuple):
    file: Callable[[str, str], str | None]  # a path and its text, to the text that stays; None to remove the file
    message: Callable[[str], str]
    ids: tuple[str, ...]  # of the notes whose words go

    def data(self, path: str, data: bytes) -> bytes | None:
        try:
            text = disk.decode(data)
        except Refused:
            return data
        kept = self.file(path, text)
        return None if kept is None else data if kept == text else disk.encode_like(data, kept)


def check(workspace: Workspace, store: Store, eraser: Eraser) -> None:
    """Refuse if the words are somewhere that erasing here would not reach."""
    with repo.opened(store.root) as git:
        if unfinished := git.unfinished():
            raise Refused(f"{store.root} {unfinished}, then try again.")
        refs, url = git.refs(), remote.url_of(workspace, store)
        if url and not refs.keys() & {remote.FETCHED, remote.PUSHED}:  # restored, so what was sent is unknown
            refs[remote.PUSHED] = git.head() or ""
        others = {name: commit for name, commit in refs.items() if name != git.branch()}
        rewriting = Rewriting(git, eraser.data, eraser.message)
        touched = [name for name, commit in others.items() if rewriting.changes(commit)]
    if any(name.startswith("refs/mdmem/") for name in touched):
        shared = remote.flag_of(store)
        raise Refused(
            f"Nothing was erased: these words were pushed to {url or 'a remote'}, and would come back. To erase them: "
            f"(1) if they are a secret, change it; (2) on every machine, run `mdmem sync --remove{shared}` in "
            f"{store.project or 'any folder'} and purge again; (3) delete the branch {remote.branch_of(store)} at the "
            f"remote, and have its host drop old objects; (4) on each machine, run `mdmem sync --remote URL{shared}`."
        )
    if touched:
        pushed = " They were pushed, so delete them at that remote too." * touched[0].startswith("refs/remotes/")
        raise Refused(
            f"Nothing was erased: {touched[0]} in {store.root} has these words too. Delete it with git first.{pushed}"
        )


def erase(workspace: Workspace, store: Store, eraser: Eraser, has_note: bool) -> list[history.Commit]:
    """Erase the words from one store. Returns the purge's commit, made if it had the note or commits were replaced."""
    with (
        remote.talking(store),
        recovery.locked(store, workspace.notify) as git,
        store.transcripts_locked(),
    ):
        to_remove = _erase_in_files(workspace, store, eraser)
        if store.backup:
            for kept in [*store.backup.glob(".git"), *store.backup.glob("damaged-*")]:
                # Renamed first: half of a repository would pass for a backup.
                disk.remove_tree(kept.rename(store.backup / f"damaged-{os.urandom(4).hex()}"))
            for path in _erase_in_files(workspace, Store(store.backup, store.scope, store.cache), eraser):
                (store.backup / path).unlink()
        for folder in [store.cache, *store.private.glob(f"{merge.WORKSHOP}*")]:
            if folder.exists():
                disk.remove_tree(folder)
        record = _erase_in_history(workspace, git, eraser, has_note)
        backup.follow(store, git, workspace.warn)
        for path in to_remove:
            (store.root / path).unlink()
        return [history.commit_of(store, git.record(record))] if record else []


def erase_leftovers(workspace: Workspace, eraser: Eraser) -> None:
    """Delete the caches of stores that have moved or gone. A backup may be all that is left, so it is only named."""
    known = [workspace.project_store(entry.project, entry.path) for entry in workspace.config.stores]
    in_use = {store.cache for store in [workspace.shared, *known] if store.exists()}
    with disk.writable(workspace.config.cache):
        for folder in set(workspace.shared.cache.parent.glob("*/")) - in_use:
            disk.remove_tree(folder)
    for aside in (workspace.config.home / "backups").glob("damaged-*"):
        workspace.warn(f"{aside} is a damaged history that `doctor` set aside. It may have the words: delete it.")
    for folder, project in health.orphaned_backups(workspace).items():
        if _has_words(folder, eraser):
            workspace.warn(
                f"{folder}, the backup of {project or 'a store that is gone'}, still has the words: delete it."
            )


def _has_words(folder: Path, eraser: Eraser) -> bool:
    """True if a backup has the words, or cannot be read and so may have them."""
    try:
        files = ((f"transcripts/{file.name}", disk.read_bytes(file)) for file in folder.glob("transcripts/*.md"))
        if any(eraser.data(path, data) != data for path, data in files):
            return True
        with repo.opened(folder) as git:
            return any(map(Rewriting(git, eraser.data, eraser.message).changes, git.refs().values()))
    except (OSError, Refused, StoreError):
        return True


def _erase_in_files(workspace: Workspace, store: Store, eraser: Eraser) -> list[str]:
    """Erase the words from the files in the folder. Returns the files that are to go altogether."""

    def skipped(path: str, error: Exception) -> None:
        workspace.warn(f"{store.root / path} was not searched for the words: {disk.cause(error)}.")

    to_remove = []
    for folder, files in list(disk.walk(store.root, lambda _: True, skipped)):
        for path in (folder + name for name in files):
            try:
                data = store.read_bytes(path) or b""
            except (OSError, Refused) as error:
                skipped(path, error)
                continue
            kept = eraser.data(path, data)
            if kept is None or path.endswith(disk.TEMPORARY):
                to_remove.append(path)
            elif kept != data:
                disk.write(store.root / path, kept)
    return to_remove


def _erase_in_history(workspace: Workspace, git: Git, eraser: Eraser, has_note: bool) -> str | None:
    """Rewrite the history, and return the purge's commit, if any. `sync` reads it to keep the words from returning."""
    head = git.head()
    if not head:
        return None
    rewriting = Rewriting(git, eraser.data, eraser.message)
    new = rewriting.save(head)
    if new != head or has_note:
        trailers = {
            "Change": history.new_change(workspace),
            "Kind": history.PURGE,
            "Project": history.origin(workspace),
        }
        trailers |= {"Notes": " ".join(eraser.ids), "Replaced": " ".join(rewriting.first_replaced)}
        message = history.message_of(f"Purge {' and '.join(eraser.ids)}", trailers)
        new = git.add_commit([new], {}, message, workspace.person)
    if new != head and not git.advance(head, new):
        raise Refused(f"git was at work in {git.root} at the same moment. Purge again.")
    git.write_index(new, {})
    for folder in filter(Path.exists, (git.folder / "logs", git.folder / "objects" / "info" / "commit-graphs")):
        disk.remove_tree(folder)
    for name in _LEFT_BY_GIT:
        (git.folder / name).unlink(missing_ok=True)
    drop_unreachable(git)
    with repo.opened(git.root) as afresh:
        if afresh.has_unreachable():  # git says nothing of a pack that it could not delete, or was told to keep
            raise Refused(
                f"The words are not erased yet: old commits are still in {git.folder / 'objects'}. Close what has "
                "that folder open, delete any *.keep file in it, and purge again."
            )
    return new if new != head else None


def drop_unreachable(git: Git) -> None:
    git.close_packs()
    if program.available():
        for arguments in (("repack", "-a", "-d", "-q", "-n"), ("prune", "--expire=now")):
            if (done := program.run(git.folder, *arguments)).returncode:
                raise Refused(f"The old commits could not be dropped: {program.complaint(done)}. Purge again.")
    else:
        git.drop_unreachable()
