"""A history with some words taken out of every file and message."""

import os
import stat
from collections.abc import Callable

from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree

from mdmem.store.repo import Git

EditFile = Callable[[str, bytes], bytes | None]


class Rewriting:
    """Edits every commit of a history. What the edits leave alone keeps its id. Nothing is stored until `save`."""

    def __init__(self, git: Git, edit_file: EditFile, edit_message: Callable[[str], str]) -> None:
        self._git = git
        self._edit_file = edit_file
        self._edit_message = edit_message
        self._commits: dict[str, str] = {}
        self._entries: dict[tuple[str, ObjectID], ObjectID | None] = {}
        self._saving = False

    def changes(self, head: str) -> bool:
        return self._run(head) != head

    def save(self, head: str) -> str:
        self._commits, self._entries, self._saving = {}, {}, True
        return self._run(head)

    @property
    def first_replaced(self) -> list[str]:
        """Returns the earliest commits that got new ids. A history with any of the old commits has one of these."""
        replaced = {old for old, new in self._commits.items() if old != new}
        return sorted(id for id in replaced if replaced.isdisjoint(self._git.record(id).parents))

    def _run(self, head: str) -> str:
        for record in self._git.parents_first(head, self._commits.__contains__):
            old = self._git.load(record.id, Commit)
            new = Commit.from_raw_string(old.type_num, old.as_raw_string())
            assert isinstance(new, Commit)
            tree = self._entry("", stat.S_IFDIR, old.tree) or self._stored(Tree())
            parents = [ObjectID(self._commits[parent].encode()) for parent in record.parents]
            message = self._edit_message(record.message)
            if (tree, parents, message) != (old.tree, old.parents, record.message):
                new.tree, new.parents, new.message, new.gpgsig = tree, parents, message.encode(), None
            self._commits[record.id] = self._stored(new).decode()
        return self._commits[head]

    def _entry(self, path: str, mode: int, id: ObjectID) -> ObjectID | None:
        if (path, id) not in self._entries:
            self._entries[path, id] = self._tree(path, id) if stat.S_ISDIR(mode) else self._file(path, mode, id)
        return self._entries[path, id]

    def _tree(self, folder: str, id: ObjectID) -> ObjectID | None:
        tree = Tree()
        for name, mode, child in self._git.load(id.decode(), Tree).iteritems():
            if kept := self._entry(f"{folder}/{os.fsdecode(name)}".lstrip("/"), mode, child):
                tree.add(name, mode, kept)
        return (id if tree.id == id else self._stored(tree)) if len(tree) else None

    def _file(self, path: str, mode: int, id: ObjectID) -> ObjectID | None:
        if not stat.S_ISREG(mode):
            return id
        data = self._git.blob(id.decode())
        kept = self._edit_file(path, data)
        return None if kept is None else id if kept == data else self._stored(Blob.from_string(kept))

    def _stored(self, new: ShaFile) -> ObjectID:
        if self._saving:
            self._git.add(new)
        return new.id
