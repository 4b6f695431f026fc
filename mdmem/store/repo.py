"""A store's git repository, through dulwich's objects and refs.

Its porcelain is not used: it reads the branch twice, so it loses commits under concurrent writers.
"""

import os
import re
import shlex
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from traceback import clear_frames
from typing import NamedTuple, TypeVar
from zlib import error as ZlibError

from dulwich.errors import ChecksumMismatch, FileFormatException, NotGitRepository
from dulwich.file import FileLocked
from dulwich.object_store import commit_tree_changes
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree, parse_tree
from dulwich.refs import Ref
from dulwich.repo import Repo

from mdmem import disk
from mdmem.errors import Refused, StoreError
from mdmem.store import git_index
from mdmem.store.outer import Person

BRANCH = "main"
_HEAD = Ref(b"HEAD")
_FEW_OBJECTS = 100
_FILE = 0o100644
_NAMES = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()  # os.fsdecode, without a call for each file
_UNFINISHED = ("MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD")

Object = TypeVar("Object", bound=ShaFile)
_Entry = tuple[str, int, str]  # a path, its mode and its object


class Record(NamedTuple):
    """A commit as git stores it."""

    id: str
    parents: tuple[str, ...]
    time: int
    offset: int
    author: str
    message: str

    @property
    def order(self) -> int:
        """Sorts a machine's changes as they were made, whatever its clock did. Other commits go by their time."""
        change = re.search(r"(?m)^Change: ([0-9a-f]{14})", self.message)
        return int(change[1], 16) if change else (self.time + 1) * 10**6 - 1


@contextmanager
def opened(root: Path) -> Iterator["Git"]:
    check_format(root)
    try:
        with _repo_at(root) as repo:
            repo.object_store.fsync_object_files = True
            yield Git(repo, root)
    except (NotGitRepository, FileFormatException, ChecksumMismatch, ZlibError) as error:
        raise _damaged(root, error) from error
    except FileLocked as error:
        raise StoreError(
            f"{os.fsdecode(error.lockfilename)} is in the way. If no git is at work, run `mdmem doctor --fix`."
        ) from error


def check_format(root: Path) -> None:
    """Refuses a repository in one of git's newer formats. It is sound, so `doctor` must not mend it."""
    file = root / ".git" / "config"
    settings = file.read_bytes() if os.access(file, os.R_OK) else b""
    if re.search(rb"(?im)^\s*objectformat\s*=\s*sha256", settings):
        raise Refused(
            f"{root} is a SHA-256 repository, which mdmem cannot write, so it was left as it is. To convert it, "
            "run there: `b=$(git branch --show-current) && mv .git .git-sha256 && "
            "git -c init.defaultRefFormat=files init -b $b --object-format=sha1 && "
            "git --git-dir=.git-sha256 fast-export --all | git fast-import && git reset`. "
            "Then delete .git-sha256, and run `mdmem init`."
        )
    if re.search(rb"(?im)^\s*refstorage\s*=\s*reftable", settings):
        raise Refused(
            f"{root} keeps its branches as reftable, which mdmem cannot write, so it was left as it is. "
            f"Run `git -C {shlex.quote(str(root))} refs migrate --ref-format=files`."
        )


def _repo_at(root: Path) -> Repo:
    try:
        return Repo(root)
    except ValueError as error:  # its settings file
        raise _damaged(root, error) from error


def _damaged(root: Path, error: object) -> StoreError:
    return StoreError(f"The git repository in {root} is damaged ({error}). Run `mdmem doctor`.")


def _oid(hexadecimal: str) -> ObjectID:
    return ObjectID(hexadecimal.encode())


def _folders_of(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


class Git:
    def __init__(self, repo: Repo, root: Path) -> None:
        self._repo = repo
        self._objects = repo.object_store
        self.root = root
        self.folder = root / ".git"
        self._records: dict[str, Record] = {}
        self._folders: dict[tuple[str, str], tuple[list[_Entry], list[tuple[str, str]]]] = {}

    def load(self, id: str, kind: type[Object]) -> Object:
        try:
            found = self._objects[_oid(id)]
        except OSError:
            raise
        except Exception as error:  # dulwich raises whatever its parsers trip on
            clear_frames(error.__traceback__)  # they keep views of a pack, which then cannot be closed
            raise _damaged(self.root, f"object {id[:10]} is missing or unreadable") from error
        if not isinstance(found, kind):
            raise _damaged(self.root, f"{id[:10]} is not a {kind.__name__.lower()}")
        return found

    def raw(self, id: str) -> bytes:
        return self._objects.get_raw(_oid(id))[1]

    def add(self, *new: ShaFile) -> None:
        """Store objects. Many go into one pack, since each loose object costs a sync of the disk."""
        if len(new) > _FEW_OBJECTS:
            self._objects.add_objects([(item, None) for item in {item.id: item for item in new}.values()])
        else:
            for item in new:
                self._objects.add_object(item)

    def has(self, id: str) -> bool:
        return _oid(id) in self._objects

    def head(self) -> str | None:
        try:
            return self._repo.refs[_HEAD].decode("ascii", "replace")
        except (KeyError, StopIteration) as error:
            if (self.folder / "index").exists():  # so it has had a commit
                raise _damaged(self.root, "its branch is lost") from error
            return None

    def branch(self) -> str:
        return (self._repo.refs.read_ref(_HEAD) or b"").decode().removeprefix("ref: ")

    def ref(self, name: str) -> str | None:
        found = self._repo.refs.read_ref(Ref(name.encode()))
        return found.decode() if found else None

    def refs(self) -> dict[str, str]:
        """Returns every ref but HEAD, with the commit that it leads to."""
        return {name.decode(): self._repo.get_peeled(name).decode() for name in self._repo.get_refs() if name != _HEAD}

    def set_ref(self, name: str, commit: str | None) -> None:
        if commit:
            self._repo.refs.set_if_equals(Ref(name.encode()), None, _oid(commit))
        else:
            self._repo.refs.remove_if_equals(Ref(name.encode()), None)

    def unfinished(self) -> str | None:
        """Returns what the person has to finish with git before anything may be committed, if anything."""
        if any((self.folder / name).exists() for name in _UNFINISHED):
            return "is in the middle of a git merge, rebase or revert. Finish or abort it"
        if not self.branch().startswith("refs/"):
            return f"is not on a branch. Run `git switch {BRANCH}` there"
        return None

    def record(self, id: str) -> Record:
        if id not in self._records:  # a sync walks the same history several times
            self._records[id] = self._read_record(id)
        return self._records[id]

    def _read_record(self, id: str) -> Record:
        commit = self.load(id, Commit)
        author = commit.author.decode("utf-8", "replace").rpartition(" <")[0]
        parents = tuple(parent.decode() for parent in commit.parents)
        message = commit.message.decode("utf-8", "replace")
        return Record(id, parents, commit.commit_time, commit.commit_timezone, author, message)

    def parents_first(self, head: str | None, done: Callable[[str], bool] = lambda _: False) -> list[Record]:
        """Returns the commits that lead to `head`, parents first, not going past those that are `done`."""
        found: dict[str, Record] = {}
        waiting = [self.record(head)] if head and not done(head) else []
        while waiting:
            missing = next((parent for parent in waiting[-1].parents if parent not in found and not done(parent)), None)
            if missing:
                waiting.append(self.record(missing))
            else:
                record = waiting.pop()
                found[record.id] = record
        return list(found.values())

    def between(self, old: str | None, new: str) -> list[Record]:
        """Returns the commits that `new` has and `old` lacks."""
        known = {record.id for record in self.parents_first(old)} if old != new else {new}
        return self.parents_first(new, known.__contains__)

    def descends_from(self, head: str, commit: str) -> bool:
        """True if `commit` is `head` or one of its ancestors."""
        return head == commit or any(commit in record.parents for record in self.parents_first(head, commit.__eq__))

    def records(self, until: str | None = None) -> Iterator[Record]:
        """Yields the commits newest first, and lazily, so that the last few cost the same in any history."""
        head = self.head()
        waiting, seen = [self.record(head)] if head and head != until else [], {until}
        while waiting:
            record = max(waiting, key=lambda record: record.order)
            waiting.remove(record)
            yield record
            waiting += [self.record(parent) for parent in record.parents if parent not in seen]
            seen.update(record.parents)

    def blob(self, id: str) -> bytes:
        return self.load(id, Blob).data

    def irregular(self, commit: str) -> list[str]:
        return [path for path, mode, _ in self._entries(commit) if not stat.S_ISREG(mode)]

    def files(self, commit: str | None) -> dict[str, str]:
        """Returns the blob id of each regular file in a commit, by path."""
        return {path: id for path, mode, id in self._entries(commit) if stat.S_ISREG(mode)}

    def _entries(self, commit: str | None) -> list[_Entry]:
        found: list[_Entry] = []
        folders = [("", self.load(commit, Commit).tree.decode())] if commit else []
        while folders:
            files, below = self._folder(*folders.pop())
            found += files
            folders += below
        return found

    def _folder(self, folder: str, tree: str) -> tuple[list[_Entry], list[tuple[str, str]]]:
        """Returns a tree's files and folders. Cached, since a change reads the same large folders before and after."""
        if (folder, tree) not in self._folders:
            items = [
                (folder + name.decode(*_NAMES), mode, id.decode())
                for name, mode, id in parse_tree(self.load(tree, Tree).as_raw_string(), 20)
            ]
            self._folders[folder, tree] = (
                [item for item in items if not stat.S_ISDIR(item[1])],
                [(f"{path}/", id) for path, mode, id in items if stat.S_ISDIR(mode)],
            )
        return self._folders[folder, tree]

    def changes(self, record: Record) -> dict[str, tuple[str | None, str | None]]:
        """Returns the old and new blob of each file that a commit changed, against its first parent."""
        from dulwich.diff_tree import tree_changes

        before = self.load(record.parents[0], Commit).tree if record.parents else None
        found = {}
        for change in tree_changes(self._objects, before, self.load(record.id, Commit).tree):
            sides = [side if side and stat.S_ISREG(side.mode or 0) else None for side in (change.old, change.new)]
            old, new = (side.sha.decode() if side and side.sha else None for side in sides)
            named = sides[1] or sides[0]
            if named and named.path:
                found[os.fsdecode(named.path)] = (old, new)
        return found

    def add_blobs(self, files: Mapping[str, bytes | None]) -> dict[str, str | None]:
        blobs = {path: None if data is None else Blob.from_string(data) for path, data in files.items()}
        self.add(*(blob for blob in blobs.values() if blob is not None))
        return {path: None if blob is None else blob.id.decode() for path, blob in blobs.items()}

    def add_commit(self, parents: list[str], blobs: Mapping[str, str | None], message: str, person: Person) -> str:
        """Store a commit of the first parent with these files changed, and return its id. No branch points at it."""
        # A file that takes a folder's place removes what was in it by itself.
        wanted = {path: id for path, id in blobs.items() if id or not any(map(blobs.get, _folders_of(path)))}
        edits = [(os.fsencode(path), _FILE if id else None, _oid(id) if id else None) for path, id in wanted.items()]
        commit = Commit()
        base = self.load(parents[0], Commit).tree if parents else Tree()
        commit.tree = commit_tree_changes(self._objects, base, edits)
        commit.parents = [_oid(parent) for parent in parents]
        commit.author = commit.committer = f"{person.name} <{person.email}>".encode("utf-8", "replace")
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = time.localtime().tm_gmtoff
        commit.message = message.replace("\0", "").encode("utf-8", "replace")
        self._objects.add_object(commit)
        return commit.id.decode()

    def advance(self, old: str | None, new: str) -> bool:
        """Move the branch, which is the commit point. Returns False if someone else moved it, or is moving it."""
        try:
            moved = self._repo.refs.set_if_equals(_HEAD, _oid(old or "0" * 40), _oid(new))
        except FileLocked:
            return False
        disk.sync_folder(self.folder / "refs" / "heads")
        return moved

    def write_index(self, commit: str, signatures: Mapping[str, disk.Signature]) -> None:
        """Keep git's own index at `commit`, or the person's `git status` lies and `git revert` refuses."""
        entries = [(path.encode(*_NAMES), mode, id, signatures.get(path)) for path, mode, id in self._entries(commit)]
        disk.write(self.folder / "index", git_index.packed(entries))

    def pack_loose(self) -> None:
        self._objects.pack_loose_objects()

    def close_packs(self) -> None:
        """Lets go of the packs, since Windows deletes no open file. They are opened again when needed."""
        self._objects.close()

    def has_unreachable(self) -> bool:
        from dulwich.gc import find_unreachable_objects

        return bool(find_unreachable_objects(self._objects, self._repo.refs))

    def drop_unreachable(self) -> None:
        from dulwich.gc import garbage_collect

        garbage_collect(self._repo, prune=True, grace_period=None)

    def index_is_readable(self) -> bool:
        from dulwich.index import Index

        try:
            Index(self.folder / "index")
        except Exception:  # dulwich raises whatever its parser trips on
            return False
        return (self.folder / "index").exists() or not self.head()

    def ignored(self, paths: Iterable[str]) -> set[str]:
        from dulwich.ignore import IgnoreFilterManager

        rules = IgnoreFilterManager(str(self.root), [], False)
        return {path for path in paths if rules.is_ignored(path)}
