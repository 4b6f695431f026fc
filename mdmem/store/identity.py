"""Which project a store belongs to. A path does not say, since paths are reused; nor does a folder's name.

A repository is known by its `.git` folder, which moves with it and outlives `git clean`; a new clone of it by its
first commit and its remotes; any other folder by its inode. Nothing is written to the project for this.
"""

import os
import re
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdmem import disk
from mdmem.config import KnownStore
from mdmem.errors import StoreError
from mdmem.store import outer
from mdmem.store.store import Store

_FS_IOC_GETVERSION = 0x80087601


class Traits(NamedTuple):
    inode: int
    made: int  # what tells it from a later folder with the same inode; 0 if unknown
    first_commits: tuple[str, ...] = ()
    remotes: tuple[str, ...] = ()  # origin alone, if there is one, however its address is spelled


def _file(home: Path, id: str) -> Path:
    return home / "state" / "projects" / id


def _recorded(home: Path, id: str) -> Traits | None:
    saved = disk.load_cache(_file(home, id), 1)
    return Traits(*saved) if saved else None


def _birth(project: Path) -> tuple[int, int]:
    if not (repository := outer.at(project)):
        return _birth_of_folder(project)
    description = repository.common_dir / "description"  # `git init` writes it, and git never touches it again
    return repository.common_dir.stat().st_ino, description.stat().st_mtime_ns if description.exists() else 0


def _birth_of_folder(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    if sys.platform == "linux":  # Python has no birth time here, but the file system counts the uses of an inode
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):
                return status.st_ino, int.from_bytes(fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8)))
        finally:
            os.close(descriptor)
    return status.st_ino, int(getattr(status, "st_birthtime", 0) * 1e6)


def _traits(project: Path, first_commits: tuple[str, ...] = ()) -> Traits:
    from mdmem.store import program

    if not (repository := outer.at(project)):
        return Traits(*_birth(project))
    if not first_commits and program.available():
        listed = program.run(repository.git_dir, "rev-list", "--max-parents=0", "HEAD", "--").stdout
        first_commits = tuple(listed.decode().split())
    remotes = outer.remotes(repository)
    urls = [remotes["origin"]] if "origin" in remotes else remotes.values()
    places = (re.sub(r"^(?:\w+://)?(?:[^/@]+@)?|\.git/?$", "", url).replace(":", "/") for url in urls)
    return Traits(*_birth(project), first_commits, tuple(sorted(places)))


def record(store: Store, is_accepted: bool = False) -> None:
    """Notes what the store's project is known by. This is repeated, as a project gains commits and remotes."""
    if not store.project or not store.id or store.project == store.root:
        return
    before, known = _recorded(store.home, store.id), KnownStore(store.id, store.project, store.root)
    with suppress(OSError):  # the project may have gone from beside a store that lies elsewhere
        if is_accepted or store.root.is_relative_to(store.project) or is_project_of(known, store.home):
            now = _traits(store.project, before.first_commits if before and not is_accepted else ())
            disk.save_cache(_file(store.home, store.id), 1, tuple(now))


def was_moved_to(folder: Path, known: KnownStore, home: Path) -> bool:
    """True if the repository in `folder` is the very one that a known store was made for, and no copy."""
    then = _recorded(home, known.id)
    return bool(then and then.made and then[:2] == _birth(folder))


def was_replaced(store: Store) -> bool:
    """True if the repository around a store is a new one, with none of the history that the store was made for."""
    then = _recorded(store.home, store.id or "")
    if not (then and then.first_commits and store.project and outer.at(store.project)) or outer.excludes(store.root):
        return False
    now = _traits(store.project)
    is_a_shallow_clone = now.remotes == then.remotes != ()
    return then[:2] != now[:2] and set(then.first_commits).isdisjoint(now.first_commits) and not is_a_shallow_clone


def is_project_of(known: KnownStore, home: Path) -> bool:
    """True if what is now at a store's last known project folder is still that project."""
    if known.project == known.path or not known.project.is_dir():
        return known.project == known.path
    is_excluded = outer.excludes(known.path)  # as a new repository would not have it
    if not (then := _recorded(home, known.id)):
        return is_excluded and _was_there_before(known)
    if then[:2] == _birth(known.project):
        return bool(then.made) or is_excluded
    if then[:2] == _birth_of_folder(known.project):  # `git init` was run in it since
        return bool(then.made) or is_excluded
    # Projects that were made from one template share a first commit, and are told apart by their remotes.
    now = _traits(known.project)
    is_a_copy = now.made == then.made != 0 and is_excluded  # as a move to another disk and back makes
    is_related = not set(then.first_commits).isdisjoint(now.first_commits)
    return is_related and now.remotes == then.remotes and (bool(now.remotes) or is_a_copy)


def _was_there_before(known: KnownStore) -> bool:
    """For a store of 0.1 that has not been opened since, of whose project nothing is recorded."""
    repository = outer.around(known.project)
    if known.path.is_relative_to(known.project):
        return bool(repository)
    with suppress(OSError):
        made = (repository.common_dir / "description").stat().st_mtime if repository else 0
        return made <= (known.path / ".git" / "mdmem" / "id").stat().st_mtime
    return True


def names(stores: dict[str, Store]) -> dict[str, str]:
    """Returns a name for each store, by id. Where two would have one, the parent folder is added, and then the id."""
    found = {id: _name(store) for id, store in stores.items() if store.id == id}
    taken = Counter(found.values())
    for id, store in stores.items():
        if taken[name := _name(store)] > (id in found):
            found[id] = (
                f"{(store.project or store.root).parent.name}/{name}" if id in found else f"{name}, moved or deleted"
            )
        found.setdefault(id, name)
    uses = Counter(found.values())
    return {id: f"{name} {id[:4]}" if uses[name] > 1 else name for id, name in found.items()}


def _name(store: Store) -> str:
    try:
        return store.name
    except StoreError:  # another project's broken settings stop nothing here
        return (store.project or store.root).name


def renamed(home: Path, now: dict[str, str]) -> dict[str, str]:
    """Returns the new name for each name that a store had at the last call, where that has changed."""
    file = _file(home, "names")
    before: dict[str, str] = disk.load_cache(file, 1) or {}
    if before != now:
        disk.save_cache(file, 1, now)
    return {before[id]: name for id, name in now.items() if before.get(id, name) != name}
