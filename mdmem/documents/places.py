"""From a citation to a file or a folder. Outside the stores, nothing can be named that recall would not look at."""

import os
from dataclasses import dataclass
from pathlib import Path

from mdmem import disk
from mdmem.errors import NotFound, Refused
from mdmem.formats.notes import Note
from mdmem.index import sources
from mdmem.index.sources import Source
from mdmem.store.workspace import Workspace

_SHARED = "shared:"


@dataclass(frozen=True)
class Place:
    """A store, the project's own documents or a mount. `citation` is what those of its files start with."""

    citation: str
    name: str
    scope: str
    writable: bool


@dataclass(frozen=True)
class Entry:
    citation: str
    name: str
    is_folder: bool


@dataclass(frozen=True)
class Folder:
    """A folder's listing. `entries` are one page of `total`, folders first."""

    entries: tuple[Entry, ...]
    total: int


def _browsable(workspace: Workspace) -> list[Source]:
    """Returns the sources that can be browsed, with the shared store even before it exists, since a save makes it."""
    found = sources.of(workspace)
    if not any(source.prefix == _SHARED for source in found):
        found = [*found, sources.of_store(workspace.shared, _SHARED)]
    return list(map(browsed, found))


def browsed(source: Source) -> Source:
    """Returns the source as a person sees it: a store with its prompts and briefings, which recall passes over."""
    return source._replace(wanted=lambda _: True) if source.store else source


def listed(workspace: Workspace) -> list[Place]:
    found = sorted(_browsable(workspace), key=lambda source: not source.store)
    return [Place(source.prefix, _name(source), source.scope, bool(source.store)) for source in found]


def _name(source: Source) -> str:
    return source.store.name if source.store and not source.prefix else source.prefix.removesuffix(":")


def citation_of(workspace: Workspace, note: Note) -> str:
    return (_SHARED if note.scope == "shared" else "") + workspace.store(note.scope).relative(note.path)


def split(workspace: Workspace, citation: str) -> tuple[Source, str]:
    fitting = [source for source in _browsable(workspace) if citation.startswith(source.prefix)]
    if not fitting:
        raise NotFound(f"{citation} is in no store or mount here. `mdmem mount` lists the mounts.")
    source = max(fitting, key=lambda source: len(source.prefix))
    return source, citation.removeprefix(source.prefix)


def file_at(source: Source, path: str) -> Path | None:
    """Returns where that file would be, whether or not it exists, or None if the source can have no such file."""
    return _reached(source, path) if source.has(path) else None


def _reached(source: Source, path: str) -> Path | None:
    parts = path.split("/")
    folders = ("/".join(parts[:count]) + "/" for count in range(1, len(parts)))
    if "\\" in path or any(part.startswith(".") for part in parts):
        return None
    found = disk.inside(source.root, path.removesuffix("/"))
    return found if found and all(map(source.wanted, folders)) else None


def folder(workspace: Workspace, citation: str, start: int, limit: int) -> Folder:
    source, path = split(workspace, citation)
    found = source.root if not path else _reached(source, path) if path.endswith("/") else None
    if not found or (path and not os.path.isdir(found)):
        raise NotFound(f"There is no folder {citation}. It may have been moved, or be excluded.")
    try:
        names = _names(source, path, found)
    except FileNotFoundError:
        names = []
    except OSError as error:
        raise Refused(f"Cannot read {citation}: {disk.cause(error)}. Check its permissions.") from error
    names.sort(key=lambda name: (not name.endswith("/"), name.casefold()))
    page = (Entry(citation + name, name.removesuffix("/"), name.endswith("/")) for name in names[start : start + limit])
    return Folder(tuple(page), len(names))


def _names(source: Source, path: str, folder: Path) -> list[str]:
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    folders = [f"{entry.name}/" for entry in entries if entry.is_dir(follow_symlinks=False)]
    files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
    wanted = [name for name in folders if source.wanted(path + name)]
    return wanted + [name for name in files if source.has(path + name)]
