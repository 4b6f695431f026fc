"""Whole histories at once: copying, verifying and packing the objects of a repository."""

import os
import stat
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from dulwich.objects import Blob, Commit, ShaFile, Tree, parse_tree

from mdmem.errors import StoreError
from mdmem.store import program, repo
from mdmem.store.repo import Git

LOOSE_OBJECTS = 400
MOST_PACKS = 12
_FEW_COMMITS = 20
_SAMPLE = [f"{number:02x}" for number in range(0, 256, 16)]


def _new_objects(git: Git, head: str, done: Callable[[str], bool]) -> Iterator[tuple[str, ShaFile]]:
    """Yields each object after all that it refers to, so a repository that has an object has everything below it."""
    for record in git.parents_first(head, done):
        commit = git.load(record.id, Commit)
        before = git.load(record.parents[0], Commit).tree.decode() if record.parents else None
        yield from _new_in_tree(git, commit.tree.decode(), before)
        yield record.id, commit


def _new_in_tree(git: Git, id: str, before: str | None) -> Iterator[tuple[str, ShaFile]]:
    tree = git.load(id, Tree)
    old = set(parse_tree(git.load(before, Tree).as_raw_string(), 20)) if before else set()
    new = set(parse_tree(tree.as_raw_string(), 20))
    replaced = {name: child.decode() for name, mode, child in old - new if stat.S_ISDIR(mode)}
    for name, mode, child in sorted(new - old):
        if stat.S_ISDIR(mode):
            yield from _new_in_tree(git, child.decode(), replaced.get(name))
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            yield child.decode(), git.load(child.decode(), Blob)
    yield id, tree


def copy(source: Git, target: Git, head: str) -> None:
    records = source.parents_first(head, target.has)
    if len(records) > _FEW_COMMITS and program.available():
        # git keeps versions as differences, where dulwich would write each one whole, and hold them all in memory.
        known = {parent for record in records for parent in record.parents} - {record.id for record in records}
        wanted = "".join([f"{head}\n", *(f"^{id}\n" for id in known)]).encode()
        pack = program.output(
            source.folder, "pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q", given=wanted
        )
        program.output(target.folder, "index-pack", "--stdin", given=pack)
        return
    found = (new for _, new in _new_objects(source, head, target.has))
    while batch := list(islice(found, 2000)):
        target.add(*batch)


def verify(git: Git) -> None:
    """Raise StoreError unless every object that the branch leads to is there, and is what its id says."""
    if not (git.folder / "HEAD").is_file():
        raise StoreError("its HEAD is missing")
    head = git.head()
    for id, found in _new_objects(git, head, lambda _: False) if head else ():
        if ShaFile.from_raw_string(found.type_num, found.as_raw_string()).id.decode() != id:
            raise StoreError(f"object {id[:10]} has been altered")


def needs_packing(git_dir: Path) -> bool:
    folders = (git_dir / "objects" / name for name in _SAMPLE)
    return sum(len(os.listdir(folder)) for folder in folders if folder.is_dir()) * 256 // len(_SAMPLE) > LOOSE_OBJECTS


def pack(git_dir: Path) -> None:
    """Pack loose objects: with git if it is there, which stores differences; dulwich only gathers them in one file."""
    if not program.available():
        with repo.opened(git_dir.parent) as git:
            git.pack_loose()
        return
    whole = len(list(git_dir.glob("objects/pack/*.pack"))) >= MOST_PACKS
    program.run(git_dir, "repack", "-d", "-q", "-n", "--no-write-bitmap-index", *(["-A"] if whole else []))
