"""One store: a folder of Markdown that is a git repository of its own."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from mdmem import disk
from mdmem.errors import Refused, StoreError
from mdmem.formats import fields, settings
from mdmem.text import secrets

FORMAT = 1
SETTINGS_FILE = "mdmem.yaml"
SCOPES = ("project", "shared")
INCLUDED = ("README.md", "AGENTS.md", "CLAUDE.md", "docs/")


def cache_name(folder: Path) -> str:
    path = os.fsencode(folder)
    return f"{zlib.crc32(path):08x}{zlib.adler32(path):08x}"


def new_id() -> str:
    return os.urandom(16).hex()


def is_our_format(found: fields.Fields) -> bool:
    return fields.text_of(found.get("format")) in (None, str(FORMAT), f"{FORMAT}.0")


class Store:
    def __init__(self, root: Path, scope: str, cache: Path, project: Path | None = None) -> None:
        self.root = root
        self.scope = scope
        self.project = project
        self.home = cache.parent
        self.cache = cache / "stores" / cache_name(root)
        # Ours alone, and never part of a clone: the lock, the journal and this machine's id for the store.
        self.private = root / ".git" / "mdmem"

    def exists(self) -> bool:
        return (self.root / ".git").is_dir()

    @property
    def id(self) -> str | None:
        try:
            id = (self.private / "id").read_text("ascii").strip()
        except (OSError, ValueError):
            return None
        return id if id.isalnum() else None

    def take_id(self, id: str | None = None) -> None:
        with disk.writable(self.root):
            disk.write(self.private / "id", (id or new_id()).encode())

    @property
    def backup(self) -> Path | None:
        """Returns the backup's folder. Only a project's store has one, since `git clean` can reach that store."""
        return self.home / "backups" / self.id if self.project and self.id else None

    @property
    def name(self) -> str:
        return fields.text_of(self.settings.get("name")) or (self.project or self.root).name

    @cached_property
    def settings(self) -> fields.Fields:
        try:
            return settings.load(self.read_bytes(SETTINGS_FILE) or b"", self.cache / "settings")
        except (OSError, Refused) as error:
            path = self.root / SETTINGS_FILE
            raise StoreError(f"Cannot use {path}: {disk.cause(error)}. Correct that file.") from error

    def reload(self) -> None:
        self.__dict__.pop("settings", None)

    @property
    def included(self) -> tuple[str, ...]:
        """Returns the project's own files and folders that are searched, read-only."""
        return fields.list_of(self.settings["include"]) if "include" in self.settings else INCLUDED

    @property
    def has_history(self) -> bool:
        """False if the project's git history is not to be searched."""
        return "history" not in self.settings or fields.flag_of(self.settings["history"])

    def check_format(self) -> None:
        if not is_our_format(self.settings):
            raise StoreError(
                f"{self.root} has format {self.settings['format']}, and this mdmem reads format {FORMAT}. "
                "It was left untouched; upgrade mdmem."
            )

    @property
    def saving(self) -> Path:
        """A mark that outlives a kill while a transcript is written, since no journal covers those."""
        return self.private / "saving"

    @contextmanager
    def transcripts_locked(self) -> Iterator[None]:
        """Takes the transcripts' lock, and removes what a writer that was killed has left half written."""
        with disk.locked(self.private / "transcripts.lock"):
            for root in filter(None, (self.root, self.backup)) if self.saving.exists() else ():
                disk.remove_temporaries(root / "transcripts")
            self.saving.touch()
            yield
            self.saving.unlink(missing_ok=True)

    @property
    def withholding(self) -> Path:
        """Returns the file marking that only another machine wants transcripts. In the home, to outlive `git clean`."""
        return self.home / "state" / "keep-transcripts-here" / ((self.project and self.id) or self.scope)

    @property
    def asks_for_transcripts(self) -> bool:
        return fields.flag_of(self.settings.get("commit_transcripts"))

    def is_committed(self, folder: str) -> bool:
        return folder != "transcripts/" or (self.asks_for_transcripts and not self.withholding.exists())

    def read_bytes(self, path: str) -> bytes | None:
        """Returns a file's content, or None if there is no such file in the store itself."""
        file = disk.inside(self.root, path)
        return disk.read_bytes(file) if file and file.is_file() else None

    def read(self, path: str) -> str:
        """Returns a file's text as a model may see it, with secrets redacted; empty if there is none."""
        try:
            return secrets.redact(disk.decode(self.read_bytes(path) or b""))
        except (OSError, Refused) as error:
            raise Refused(f"Cannot read {self.root / path}: {disk.cause(error)}.") from error

    def names(self, folder: str) -> list[str]:
        """Returns the names of the Markdown files in `folder`, without their suffix."""
        path = disk.inside(self.root, folder)
        found = os.listdir(path) if path and path.is_dir() else []
        return sorted(name[:-3] for name in found if name.endswith(".md") and not name.startswith("."))

    def relative(self, path: str) -> str:
        return path[len(str(self.root)) + 1 :].replace(os.sep, "/")


def is_gone(store: Store) -> bool:
    """True if the store has no `.git`, or one with only our lock's folder, as a chat makes after `git clean`."""
    try:
        return not set(os.listdir(store.root / ".git")) - {store.private.name}
    except OSError:
        return not store.exists()
