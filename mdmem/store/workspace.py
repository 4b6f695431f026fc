"""Where a command runs: the project's store if there is one, the shared store, and who is writing."""

import os
import re
from collections.abc import Collection
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mdmem import disk
from mdmem.config import Config, KnownMount, KnownStore
from mdmem.errors import NotFound, Notify, Progress, StoreError, UsageError
from mdmem.store import outer
from mdmem.store.store import SCOPES, SETTINGS_FILE, Store, is_gone, new_id

if TYPE_CHECKING:
    from mdmem.formats.notes import Note

FOLDER = ".mdmem"


class Workspace:
    def __init__(self, start: Path, agent: str | None, notify: Notify, progress: Progress) -> None:
        if not start.is_dir():
            raise UsageError(f"{start} is not a folder. Name a project's folder.")
        if agent and not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", agent):
            raise UsageError(f"`{agent}` cannot name an agent. Use up to 40 letters, digits, - and _.")
        self.start = start
        self.agent = agent
        self.surface = "python"  # the front end, as the ledger counts it
        self.progress = progress
        self.notify = notify
        self._said: set[str] = set()
        self.config = Config()
        for key in self.config.unknown_keys():
            self.notify(f"{self.config.path}: `{key}` is not a setting. `mdmem config` lists them.")
        self.shared = Store(self.config.home / "shared", "shared", self.config.cache)
        self.stranger: Path | None = None  # a store that is here and has not been accepted
        self.lost: KnownStore | None = None  # one that should be here, and has a backup
        self.project = self._find_project()

    def warn(self, message: str) -> None:
        """Notify once, not on every turn. This is for a state that lasts, such as a broken file."""
        if message not in self._said:
            self._said.add(message)
            self.notify(message)

    @cached_property
    def person(self) -> outer.Person:
        return outer.person(self.project.project if self.project else None)

    def is_person(self, author: str | None) -> bool:
        """True if a note's author is this person, by any name that git's settings give them here, or their login."""
        return not author or author in self._own_names or author == self.person.name

    @cached_property
    def _own_names(self) -> list[str]:
        """Returns the person's git names and login. Cached, since parsing git's settings would slow every recall."""
        project = self.project.project if self.project else None
        key = [file.read_bytes() for file in outer.settings_files(project) if os.access(file, os.R_OK)]

        def names() -> list[str]:
            return [*outer.user_values(project, "name"), outer.login()]

        includes_others = any(b"[include" in settings.lower() for settings in key)  # which may change unseen
        return names() if includes_others else disk.cached(self.nearest.cache / "names", key, names)

    @property
    def nearest(self) -> Store:
        return self.project or self.shared

    @property
    def stores(self) -> list[Store]:
        """Returns the stores, the project's first. The shared one may not exist yet, and then reads as empty."""
        return [self.project, self.shared] if self.project else [self.shared]

    def store(self, scope: str) -> Store:
        if scope not in SCOPES:
            raise UsageError(f"`{scope}` is not a scope. Use project or shared.")
        return self.shared if scope == "shared" else self.nearest

    @property
    def mounts(self) -> list[KnownMount]:
        mounts = self.config.mounts
        return [mount for mount in mounts if not mount.project or (self.project and mount.project == self.project.id)]

    @property
    def checkout(self) -> Path | None:
        """Returns the folder of the project's files as the person sees them: in a linked worktree, that worktree."""
        if not self.project or not self.project.project:
            return None
        here = outer.around(self.start)
        return here.root if here and here.main_root == self.project.project else self.project.project

    def project_store(self, project: Path, root: Path) -> Store:
        return Store(root, "project", self.config.cache, project)

    def other_projects(self) -> list[Store]:
        """Returns the store of every other known project, if it is where it was last seen."""
        self.config.reload()  # projects may have been added since this memory was opened
        found = []
        for known in self.config.stores:
            store = self.project_store(known.project, known.path)
            if store.id != known.id:
                if not store.id:  # else another project has taken the path
                    self.warn(f"Skipped {known.project}: its store is not at {known.path} any more.")
            elif not self.project or store.root != self.project.root:
                found.append(store)
        return found

    def for_store(self, store: Store) -> "Workspace":
        """Returns this workspace as if it had been started where `store` is the nearest."""
        if store is self.nearest:
            return self
        other = copy(self)
        for name in ("person", "_own_names"):
            other.__dict__.pop(name, None)
        other.project = None if store is self.shared else store
        other.start = store.project or self.start
        return other

    @property
    def writer(self) -> str:
        """The program that a note or a handoff says that it came through."""
        return self.agent or ("ui" if self.surface == "ui" else "cli")

    def as_agent(self, name: str) -> "Workspace":
        other = copy(self)
        other.agent = self.agent or name
        return other

    def everywhere(self) -> "list[Workspace]":
        """Returns a workspace for each known project, and one for the shared store alone."""
        return [self.for_store(store) for store in [*self.stores[:-1], *self.other_projects(), self.shared]]

    def ready(self, locking: Collection[Store] = ()) -> None:
        """Before any read: refuse a newer format, and finish or drop a change that a crash cut short.

        The caller is about to lock the stores in `locking`, which recovers them: it need not queue twice.
        """
        if self.lost:
            self.warn(f"{self.lost.path} is gone, perhaps by `git clean`. `mdmem init` restores it from its backup.")
        for store in reversed(self.stores):
            store.reload()
            store.check_format()  # first, since a newer format's journal is not ours to finish
            if store not in locking and (store.private / "writing").exists():
                from mdmem.store import recovery

                recovery.recover(store, self.warn)
                store.reload()

    def notes(self) -> "list[Note]":
        """Returns every note of both stores, whatever its state."""
        from mdmem.store import catalog

        self.ready()
        found = []
        for store in self.stores:
            entries = catalog.scan(store)
            for path, entry in entries.items():
                if entry.problem:
                    self.warn(f"{store.root / path}: {entry.problem}.")
            found += catalog.notes_of(store, entries)
        return found

    def _find_project(self) -> Store | None:
        if self.start.is_relative_to(self.config.home):
            return None
        for folder in [self.start, *self.start.parents]:
            repository = outer.at(folder)
            for place in dict.fromkeys([folder, repository.main_root if repository else folder]):
                store = self._store_of(place)
                if store or self.stranger or self.lost:
                    return store
        return None

    def _store_of(self, folder: Path) -> Store | None:
        known = self.config.stores
        here = [entry for entry in reversed(known) if folder in (entry.project, entry.path)]
        for entry in here:
            store = self.project_store(entry.project, entry.path)
            # A store inside its project moves with it. One that lies elsewhere stays when another takes the path.
            if store.id == entry.id and (entry.path.is_relative_to(folder) or self.is_in_place(entry)):
                return store if self._is_still_its_project(store) else None
            if store.id == entry.id and entry == here[0] and not (folder / FOLDER).exists():
                again = f"If this is that project, run `mdmem init --store {entry.path}`."
                self.warn(f"{entry.path} is the store of an earlier project at this path, so it is not used. {again}")
        for entry in here:
            if folder == entry.project and self._is_lost(entry) and self.is_in_place(entry):
                self.lost = entry
                return None
        for root in (folder / FOLDER, folder):
            if root != self.config.home and os.path.lexists(root / SETTINGS_FILE):
                store = self.project_store(folder.parent if folder.name == FOLDER else folder, root)
                earlier = next((entry for entry in known if entry.id == store.id), None)
                if earlier and not root.is_symlink():
                    return self._accept_moved(store, earlier)
                if root.name == FOLDER or store.exists():
                    self.config.reload()  # another mdmem may have made it since that was read
                    if self.config.stores != known:
                        return self._store_of(folder)
                    self.stranger = root
                    self.warn(f"{root} was not made on this machine, so it is not used. `mdmem init` accepts it.")
                    return None
        return self._store_left_behind(folder) if known and (folder / ".git").is_dir() else None

    def _is_still_its_project(self, store: Store) -> bool:
        """Looks again at what the project is known by, if that was never done or its git settings have changed."""
        record, settings = (
            self.config.state / "projects" / (store.id or ""),
            Path(store.project or "", ".git", "config"),
        )
        if store.project != store.root and _changed_at(record) <= _changed_at(settings):
            from mdmem.store import identity

            if identity.was_replaced(store):  # `rm -rf .git *` leaves the store behind
                self.stranger = store.root
                self.warn(
                    f"{store.root} was made for an earlier repository here, so it is not used. If this is the same "
                    "project, `mdmem init` keeps it, with its mounts and remote. If not, move it away."
                )
                return False
            identity.record(store)
        return True

    def is_in_place(self, entry: KnownStore) -> bool:
        from mdmem.store import identity

        try:
            return identity.is_project_of(entry, self.config.home)
        except OSError as error:
            raise StoreError(f"Cannot read {entry.project}: {disk.cause(error)}. Check its permissions.") from error

    def _is_lost(self, entry: KnownStore) -> bool:
        store = self.project_store(entry.project, entry.path)
        return is_gone(store) and (self.config.home / "backups" / entry.id).is_dir()

    def _store_left_behind(self, folder: Path) -> Store | None:
        """Returns the store of a project that moved here without it: it lies elsewhere, or `git clean` took it."""
        from mdmem.store import identity

        entry = next((old for old in self.config.stores if identity.was_moved_to(folder, old, self.config.home)), None)
        if not entry:
            return None
        is_inside = entry.path.is_relative_to(entry.project)
        moved = KnownStore(
            entry.id, folder, folder / entry.path.relative_to(entry.project) if is_inside else entry.path
        )
        store = self.project_store(folder, moved.path)
        self.lost = moved if self._is_lost(moved) else None
        if self.lost or store.id == entry.id:
            self.config.add_store(moved)
        return store if store.id == entry.id else None

    def _accept_moved(self, store: Store, earlier: KnownStore) -> Store | None:
        """Record a known store's new place. If the old place still has it, this is a copy, and gets its own id."""
        original = self.project_store(earlier.project, earlier.path)
        try:
            if original.id == earlier.id and not original.root.samefile(store.root):  # a link may be left behind
                self._accept_copy(store, original)
            else:
                self.config.add_store(KnownStore(earlier.id, store.project or store.root, store.root))
                if not self._is_still_its_project(store):
                    return None
                self.accept(store, fresh=False)
        except StoreError as error:
            self.warn(f"{store.root} is in a new place, which could not be noted. {error}")
        return store

    def _accept_copy(self, store: Store, original: Store) -> None:
        """Give a copied store a new id. It is known by the old one until the new one is in the settings."""
        id, url = new_id(), self.config.remotes.get(original.id or "")
        self.config.add_store(KnownStore(id, store.project or store.root, store.root))
        if original.withholding.exists():
            with disk.writable(original.withholding.parent):
                disk.write(original.withholding.with_name(id), b"")
        store.take_id(id)
        self.accept(store, fresh=False)
        steps = [f"`mdmem mount {mount.path}`" for mount in self.config.mounts if mount.project == original.id]
        steps += [f"`mdmem sync --remote {url}`"] if url else []
        advice = f" Mounts and remotes stay with the original; for the same here, run {', '.join(steps)}."
        copied = f"{store.root} is a copy of {original.root}, and from now on a store of its own."
        self.notify(copied + advice if steps else copied)

    def accept(self, store: Store, *, fresh: bool, replaced: Collection[str] = ()) -> None:
        """Records a store. Another project that has left this path keeps its entry, to be known where it turns up."""
        from mdmem.store import identity

        if fresh or not store.id:
            store.take_id()
        self.config.add_store(KnownStore(store.id or "", store.project or store.root, store.root), replaced)
        identity.record(store, is_accepted=True)

    def project_names(self) -> dict[str, str]:
        """Returns a name of its own for each known project, by its store's id."""
        from mdmem.store import identity

        return identity.names({old.id: self.project_store(old.project, old.path) for old in self.config.stores})


def _changed_at(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0


def find_note(notes: "list[Note]", spelling: str) -> "Note":
    """Returns the note whose id is, or alone starts with, `spelling`, given with or without `mem_`."""
    from mdmem.formats.notes import full_id

    wanted = full_id(spelling)
    found = [note for note in notes if note.id == wanted]
    found = found or [note for note in notes if note.id.startswith(wanted) and wanted != "mem_"]
    ids = sorted({note.id for note in found})
    if not ids:
        raise NotFound(f"No note has the id {spelling}. `mdmem list` shows the ids.")
    if len(ids) > 1:
        raise UsageError(f"{spelling} could be {' or '.join(ids[:4])}. Give more of the id.")
    return min(found, key=lambda note: ("live", "held", "dead").index(note.state))
