"""Taking a store's lock, and finishing a change that a crash cut short."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from mdmem import disk
from mdmem.errors import Notify, StoreError
from mdmem.store import backup, git_folder, journal, repo
from mdmem.store.repo import Git
from mdmem.store.store import Store, is_gone


@contextmanager
def locked(store: Store, notify: Notify) -> Iterator[Git]:
    """Lock a store, finish any interrupted change, and yield its repository. A missing shared store is made."""
    if is_gone(store):
        if store.scope != "shared":
            raise StoreError(f"{store.root} is gone. `mdmem init` brings it back.")
        store.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with disk.locked(store.home / "state" / "init.lock"):
            if is_gone(store):
                git_folder.create(store.root)
    with our_turn(store), repo.opened(store.root) as git, journal.guarded(store):
        store.reload()
        store.check_format()  # it may have been upgraded while we waited
        journal.recover(store, git, notify)
        store.reload()
        if store.scope == "shared" and not store.id:
            store.take_id()
        yield git


@contextmanager
def our_turn(store: Store) -> Iterator[None]:
    """Take the store's lock. It keeps no queue, so waiting goes on while changes land, and ends only if none does."""
    with ExitStack() as locks:
        while True:
            before = _last_change(store)
            try:
                locks.enter_context(disk.locked(store.private / "lock"))
                break
            except StoreError:
                if _last_change(store) == before:
                    raise
        yield


def _last_change(store: Store) -> int:
    with suppress(OSError):
        return (store.root / ".git" / "index").stat().st_mtime_ns
    return 0


def recover(store: Store, warn: Notify) -> None:
    """Finish an interrupted change before a read. This waits for a live writer, so no one reads half a change."""
    try:
        with disk.writable(store.root), locked(store, warn) as git:
            backup.follow(store, git, warn)
    except StoreError as error:
        warn(f"An interrupted change could not be finished. {error}")
