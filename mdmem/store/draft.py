"""One store's part of a change, before it is committed."""

from collections.abc import Callable
from typing import Any

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import documents, notes, router, sections
from mdmem.formats.notes import Note
from mdmem.store import catalog
from mdmem.store.repo import Git
from mdmem.store.store import Store
from mdmem.text import dates, secrets


class Draft:
    def __init__(self, store: Store, git: Git) -> None:
        self.store = store
        self.git = git
        self.head = git.head()
        self.committed = git.files(self.head)
        self.on_disk = catalog.scan(store)
        self.entries = dict(self.on_disk)  # the folder as it will be
        self.files: dict[str, bytes | None] = {}
        self.merged: str | None = None  # a second parent
        self._notes: list[Note] | None = None

    @property
    def notes(self) -> list[Note]:
        if self._notes is None:
            self._notes = catalog.notes_of(self.store, self.entries)
        return self._notes

    def read(self, path: str) -> bytes | None:
        return self.files[path] if path in self.files else self.store.read_bytes(path)

    def blob_on_disk(self, path: str) -> str | None:
        entry = self.on_disk.get(path)
        if entry and entry.blob:
            return entry.blob
        # The scan passes over dot-files, which another machine may have committed.
        data = self.store.read_bytes(path) if entry or path in self.committed else None
        return None if data is None else catalog.blob_id(data)

    def obstacle(self, path: str) -> str | None:
        """Returns why mdmem must leave this path alone, or None if it may write there."""
        entry, file = self.on_disk.get(path), disk.inside(self.store.root, path)
        if not file or any(parent.is_file() for parent in file.parents) or file.is_dir():
            return "it is a link, a folder or outside the store"
        return entry.problem if entry and not entry.blob else None

    def put(self, path: str, data: bytes | None, *, replacing_secret: bool = False) -> None:
        """Write a file, or with None remove it. Only its owner's own edit may replace one that was never committed."""
        entry = None if data is None else catalog.entry_of(path, data)
        obstacle = (not replacing_secret and self.obstacle(path)) or (entry and not entry.blob and entry.problem)
        if obstacle:
            raise Refused(f"Cannot change {self.store.root / path}: {obstacle}.")
        old = self.entries.pop(path, None)
        if entry:
            self.entries[path] = entry
        if (old and old.blob) != (entry and entry.blob) or (entry and entry.blob) != self.committed.get(path):
            self.files[path] = data
            if notes.is_note(path):
                self._notes = None

    def write(self, path: str, text: str) -> None:
        self.put(path, secrets.redact(text).encode("utf-8", "replace"))

    def rewrite(self, path: str, edit: Callable[[str], str], *, to: str | None = None) -> None:
        """Edit a file's text, and perhaps move it, keeping its encoding and line ends."""
        before = self.read(path) or b""
        try:
            text = disk.decode(before)
            edited = secrets.redact(edit(text))
            after = before if edited == text else disk.encode_like(before, edited)
        except Refused as error:
            raise Refused(f"Cannot change {self.store.root / path}: {error}.") from error
        if to and to != path:
            self.put(path, None)
        self.put(to or path, after)

    def add(self, note: Note) -> str:
        path = self.free("inbox" if note.proposed else f"memory/{note.type}", notes.file_name(note))
        self.write(path, notes.render(note))
        return str(self.store.root / path)

    def move(self, note: Note, folder: str, new_name: str = "", /, **changes: Any) -> None:
        """Move a note and change its fields. Its id is written out, since a bare file's id comes from its path."""
        path = self.store.relative(note.path)
        here, _, name = path.rpartition("/")
        target = path if here == folder else self.free(folder, new_name or name)

        def edit(text: str) -> str:
            named = "id" in documents.salvage(text).fields
            return documents.with_fields(text, changes if named else {"id": note.id} | changes)

        self.rewrite(path, edit, to=target)

    def amend(self, note: Note, **changes: Any) -> None:
        self.move(note, self.store.relative(note.path).rpartition("/")[0], **changes)

    def retire(self, note: Note, why: str, *, day: str | None = None, **changes: Any) -> None:
        self.move(note, "archive", retired=f"{day or dates.today()} {why}", **changes)

    def free(self, folder: str, name: str) -> str:
        """Returns a path like `folder/name` that no file has, on file systems that ignore case too."""
        stem, _, suffix = name.rpartition(".")
        taken = {path.casefold() for path in self.entries if path.startswith(folder)}
        path, number = f"{folder}/{name}", 1
        while path.casefold() in taken:
            number += 1
            path = f"{folder}/{stem}-{number}.{suffix}"
        return path

    def update_router(self) -> list[str]:
        """Regenerate MEMORY.md and the maps. Returns the reasons why any part could not be written."""
        try:
            current = disk.decode(self.store.read_bytes(router.FILE) or b"")
        except (OSError, Refused):
            current = ""  # writing the file reports this
        wanted = router.generate(self.store.root, current, [note for note in self.notes if note.state == "live"])
        skipped = []
        for path in {*wanted, *(path for path in self.entries if path.startswith(router.MAPS))}:
            try:
                self._update_generated(path, wanted.get(path))
            except Refused as error:
                skipped.append(str(error))
        return skipped

    def _update_generated(self, path: str, section: str | None) -> None:
        entry = self.entries.get(path)
        generated = sections.replace("", section).encode("utf-8", "replace") if section and entry else None
        if generated and entry and entry.blob == catalog.blob_id(generated):
            return
        if section is not None:
            self.rewrite(path, lambda text: router.rewrite(text, section))
        elif documents.is_markdown(path) and sections.START.encode() in (self.read(path) or b""):
            self.rewrite(path, lambda text: router.rewrite(text, ""))
            if not sections.blanked(disk.decode(self.read(path) or b"")).strip():
                self.put(path, None)
