"""The journal: how a commit and the files in the folder come to agree after a crash.

It is written after the commit's objects and before the branch moves. If the branch has the commit,
the files are brought forward; if not, nothing happened.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mdmem import disk
from mdmem.errors import Notify, StoreError
from mdmem.store import catalog, repo
from mdmem.store.repo import Git
from mdmem.store.store import Store

GIT_WAIT_SECONDS = 10.0
STALE_WAIT_SECONDS = 0.3


class Journal(NamedTuple):
    parent: str | None
    commit: str
    files: dict[str, tuple[str | None, str | None]]  # the blob that is on disk, and the one to put there
    # In a change to both stores the shared commit decides for both: its store, parent and id.
    follows: tuple[str, str | None, str] | None = None
    quiet: bool = False  # finishing it is the plan, and no news


def save(store: Store, journal: Journal) -> None:
    disk.write(store.private / "journal", json.dumps(journal._asdict()).encode())


def drop(store: Store) -> None:
    (store.private / "journal").unlink(missing_ok=True)


def load(store: Store) -> Journal | None:
    try:
        journal = Journal(**json.loads((store.private / "journal").read_bytes()))
        return journal._replace(files={path: (old, new) for path, (old, new) in journal.files.items()})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, AttributeError) as error:
        raise StoreError(f"{store.private / 'journal'} is damaged. Run `mdmem doctor --fix`.") from error


def recover(store: Store, git: Git, notify: Notify) -> None:
    if not (journal := load(store)):
        return
    if journal.follows and git.head() == journal.parent and Path(journal.follows[0], ".git").is_dir():
        root, parent, commit = journal.follows
        with repo.opened(Path(root)) as first:
            if _branch_has(first, parent, commit) and not git.advance(journal.parent, journal.commit):
                raise StoreError(
                    f"The branch of {store.root} is locked. If no git is at work, run `mdmem doctor --fix`."
                )
    if _branch_has(git, journal.parent, journal.commit):
        finish(store, git, journal, notify)
        git.write_index(git.head() or journal.commit, {})
        if not journal.quiet:
            notify(f"Finished a change to {store.root} that had been interrupted.")
    drop(store)


def _branch_has(git: Git, parent: str | None, commit: str) -> bool:
    return any(record.id == commit for record in git.records(until=parent))


def finish(store: Store, git: Git, journal: Journal, notify: Notify) -> None:
    """Bring the files forward: new ones before removals, so that a reader never finds a moved note nowhere."""
    with disk.writing_many() as write:
        for path, (old, new) in journal.files.items():
            if new and (file := _still_due(store, path, old, new, notify)):
                write(file, git.blob(new))
    for path, (old, new) in journal.files.items():
        if not new and (file := _still_due(store, path, old, new, notify)):
            file.unlink()
            disk.sync_folder(file.parent)
            with suppress(OSError):  # it stops at the first folder that is not empty
                os.removedirs(file.parent)


def _still_due(store: Store, path: str, old: str | None, new: str | None, notify: Notify) -> Path | None:
    """Returns the file, unless it has been brought forward already or edited since."""
    data, file = store.read_bytes(path), disk.inside(store.root, path)
    current = None if data is None else catalog.blob_id(data)
    if current == new:
        return None
    if current != old or not file:
        notify(f"{store.root / path} was edited meanwhile and is left as it is; `mdmem log -p` has ours.")
        return None
    return file


@contextmanager
def guarded(store: Store) -> Iterator[None]:
    """Keep the person's own git out while we write, by taking its `index.lock`.

    The `writing` mark outlives a crash. It tells readers to recover, and tells the next writer that
    the locks lying around may be ours. Our `index.lock` is empty; git writes the new index into its own.
    """
    mark, lock = store.private / "writing", store.root / ".git" / "index.lock"
    crashed = mark.exists()
    if crashed and _is_abandoned(lock) and _is_empty(lock):
        lock.unlink(missing_ok=True)
    _take_index_lock(lock, mark, crashed)
    cleared = not crashed
    try:
        if crashed:
            _clear_locks(store.root / ".git", lock)
            clear_temporaries(store)
            cleared = True
        elif store.saving.exists():
            with store.transcripts_locked():
                pass
        yield
    except (OSError, KeyboardInterrupt):
        cleared = False  # dulwich may have left a lock
        raise
    finally:
        if _is_empty(lock):
            lock.unlink(missing_ok=True)
        if cleared and not (store.private / "journal").exists():
            mark.unlink(missing_ok=True)


def _take_index_lock(lock: Path, mark: Path, crashed: bool) -> None:
    deadline = time.monotonic() + GIT_WAIT_SECONDS
    while time.monotonic() < deadline:
        if not lock.exists():
            mark.touch()
            with suppress(FileExistsError):
                lock.touch(exist_ok=False)
                return
            if not crashed:
                mark.unlink()
        time.sleep(0.01)
    raise StoreError(f"git is at work in {lock.parent.parent}. If it is not, delete {lock}.")


def _is_empty(lock: Path) -> bool:
    try:
        return not lock.stat().st_size
    except FileNotFoundError:
        return False


def _is_abandoned(lock: Path) -> bool:
    """True if the lock is still there after a short wait. One that goes away by itself was git's."""
    deadline = time.monotonic() + STALE_WAIT_SECONDS
    try:
        while time.monotonic() < deadline and time.time() - lock.stat().st_mtime < STALE_WAIT_SECONDS:
            time.sleep(0.01)
    except FileNotFoundError:
        return False
    return True


def _clear_locks(git_dir: Path, own_lock: Path) -> None:
    for lock in git_locks(git_dir):
        if lock != own_lock and _is_abandoned(lock):
            lock.unlink(missing_ok=True)


def clear_temporaries(store: Store) -> None:
    """Remove a store's temporary files. The caller has the store's lock; this takes that of the transcripts."""
    with store.transcripts_locked():
        disk.remove_temporaries(store.root)


def git_locks(git_dir: Path) -> list[Path]:
    patterns = ("index.lock", "HEAD.lock", "packed-refs.lock", "refs/heads/**/*.lock", "objects/*/*.lock")
    return [lock for pattern in patterns for lock in git_dir.glob(pattern)]


def remove_git_locks(git_dir: Path) -> None:
    for lock in git_locks(git_dir):
        lock.unlink(missing_ok=True)
