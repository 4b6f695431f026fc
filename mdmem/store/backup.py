"""A project store's backup, in this machine's home. `git clean -ffdx` deletes a nested repository.

It follows each write and only moves forward: a history that was reset or rewritten is kept beside the new.
"""

import os
import shutil
from pathlib import Path

from mdmem import disk
from mdmem.errors import Notify, StoreError
from mdmem.store import git_folder, identity, journal, objects, repo
from mdmem.store.journal import Journal
from mdmem.store.repo import Git
from mdmem.store.store import SETTINGS_FILE, Store


def follow(store: Store, git: Git, warn: Notify) -> None:
    """Update the backup, under the store's lock. The change is safe already, so a failure is only reported."""
    try:
        folder, head = store.backup, git.head()
        if not folder or not head:
            return
        identity.record(store)
        if not (folder / ".git").is_dir():
            disk.remove_temporaries(folder)
            git_folder.create(folder)
        _copy_history(git, head, folder)
        _copy_transcripts(store.root / "transcripts", folder / "transcripts")
    except (OSError, StoreError) as error:
        warn(f"The backup in {store.backup} is behind ({disk.cause(error)}). Run `mdmem doctor --fix`.")


def _copy_history(git: Git, head: str, folder: Path) -> None:
    mark = folder / "copying"
    if mark.exists():
        journal.remove_git_locks(folder / ".git")
    with repo.opened(folder) as kept:
        before = kept.head()
        if before == head and not mark.exists():
            return
        mark.touch()
        objects.copy(git, kept, head)
        if before and not kept.descends_from(head, before):
            kept.set_ref(f"refs/heads/earlier-{before[:10]}", before)
        if not kept.advance(before, head):
            raise StoreError("its branch is locked")
    if objects.needs_packing(folder / ".git"):
        objects.pack(folder / ".git")
    mark.unlink()


def lacking(source: Path, target: Path) -> list[str]:
    """Returns the transcripts that the target lacks, or has less of. A transcript only grows."""
    here, there = (dict(disk.walk(root, lambda _: False, lambda *_: None)).get("", {}) for root in (source, target))
    sizes = {name: found[0] for name, found in here.items() if name.endswith(".md")}
    behind = [name for name, size in sizes.items() if there.get(name, (-1,))[0] < size <= disk.MAX_FILE_BYTES]
    return [] if source.is_symlink() else behind


def _copy_transcripts(source: Path, target: Path) -> None:
    for name in lacking(source, target):
        disk.write(target / name, (source / name).read_bytes())


def restore_transcripts(store: Store, folder: Path) -> None:
    """Copy transcripts back from the backup. One that a chat began anew after its store was lost is renamed."""
    kept, here = folder / "transcripts", store.root / "transcripts"
    for file in list(here.glob("*.md")) if not (store.root / SETTINGS_FILE).exists() and not here.is_symlink() else ():
        if (kept / file.name).is_file() and not file.read_bytes().startswith((kept / file.name).read_bytes()):
            file.rename(file.with_stem(f"{file.stem}-{os.urandom(2).hex()}"))
    _copy_transcripts(kept, here)


def exists(folder: Path) -> bool:
    return (folder / ".git" / "refs" / "heads" / repo.BRANCH).exists() or (folder / ".git" / "packed-refs").exists()


def was_made(folder: Path) -> bool:
    """True if a backup was ever completed here, even if its branch is lost. One cut short still has its mark."""
    return exists(folder) or (any(folder.glob(".git/objects/*/*")) and not (folder / "copying").exists())


def salvage(store: Store, folder: Path) -> list[str]:
    """Write out the latest files that a damaged backup can still give. Returns what it cannot."""
    unread = []
    try:
        with repo.opened(folder) as kept:
            for path, blob in kept.files(kept.head()).items():
                try:
                    if (file := disk.inside(store.root, path)) and not file.exists():
                        disk.write(file, kept.blob(blob))
                except StoreError:
                    unread.append(path)
    except StoreError:
        return ["The list of files"]
    return unread


def restore(store: Store, folder: Path) -> None:
    """Put the repository back, whole or not at all. Files that survived stay, and count as hand edits.

    The rest come back through the journal, which the next command finishes if this one is cut short.
    """
    workshop = store.root / f".{os.urandom(6).hex()}{disk.TEMPORARY}"
    lost = not (store.root / SETTINGS_FILE).exists()
    try:
        restore_transcripts(store, folder)
        git_folder.create(workshop)
        with repo.opened(folder) as kept, repo.opened(workshop) as git:
            head = kept.head() or ""
            objects.copy(kept, git, head)
            git.advance(None, head)
            committed = git.files(head).items() if lost else ()
            files = {path: (None, blob) for path, blob in committed if not (store.root / path).exists()}
        copy = Store(workshop, store.scope, store.cache)
        journal.save(copy, Journal(None, head, dict(files), quiet=True))
        disk.write(copy.private / "writing", b"")
        disk.write(copy.private / "id", folder.name.encode())
        git_folder.move(workshop, store.root)
    finally:
        shutil.rmtree(workshop, ignore_errors=True)
