"""Mounting a folder of Markdown: it becomes searchable, and not one byte in it changes."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mdmem.config import KnownMount
from mdmem.errors import NotFound, Refused
from mdmem.formats import notes
from mdmem.index import source_index, sources
from mdmem.index.sources import Exclusions
from mdmem.store import create
from mdmem.store.store import SETTINGS_FILE
from mdmem.store.workspace import Workspace

_NAMED = 5


@dataclass(frozen=True)
class Mount:
    """A mounted folder. `name` starts its citations; `files` is how many are searched."""

    path: str
    name: str
    scope: str
    exclude: tuple[str, ...]
    files: int


def listed(workspace: Workspace) -> list[Mount]:
    places = [source for source in sources.of(workspace) if source.scope == "mount"]
    sizes = source_index.consult(workspace, places, lambda indexes: [index.file_count() for index in indexes])
    counts = {place.root: size for place, size in zip(places, sizes, strict=True)}
    return [
        Mount(str(path), name, "project" if project else "shared", exclude, counts.get(path, 0))
        for path, name, project, exclude in workspace.mounts
    ]


def mount(workspace: Workspace, folder: Path, shared: bool, exclude: tuple[str, ...]) -> Mount:
    """Mounts a folder. Mounting again adds exclusions and never drops one, so nothing private comes back by a slip."""
    _check(workspace, folder)
    if not shared:
        create.ensure_project(workspace)
    owner = "" if shared or not workspace.project else workspace.project.id or ""
    patterns = tuple(pattern.replace(os.sep, "/").removeprefix(f"{folder.as_posix()}/") for pattern in exclude)

    def with_folder(known: list[KnownMount]) -> list[KnownMount]:
        same = [entry for entry in known if entry.path == folder and (shared or entry.project in (owner, ""))]
        taken = {"shared", "repo", "git", *(entry.name for entry in known if entry.path != folder)}
        stem = notes.slug(folder.name, 20) or "notes"
        names = (stem, *(f"{stem}{n}" for n in range(2, len(taken) + 3)))
        name = next(name for name in names if name not in taken)
        kept = tuple(dict.fromkeys([*(pattern for entry in same for pattern in entry.exclude), *patterns]))
        project = owner if all(entry.project for entry in same) else ""
        return [*(entry for entry in known if entry not in same), KnownMount(folder, name, project, kept)]

    _change(workspace, with_folder)
    for pattern in Exclusions.unmatched(folder, patterns):
        workspace.notify(f"Nothing in {folder} matches --exclude {pattern} so far. Check its spelling.")
    _tell_of_links(workspace, folder)
    return next(entry for entry in listed(workspace) if entry.path == str(folder))


def _tell_of_links(workspace: Workspace, folder: Path) -> None:
    """Names the symbolic links that lead to pages, since a person sees those pages and recall will not."""
    source = next(source for source in sources.of(workspace) if source.scope == "mount" and source.root == folder)
    links = []
    for below, _ in source.folders(lambda *_: None):
        with suppress(OSError):
            for link in (path for path in (folder / below).iterdir() if path.is_symlink() and path.name[0] != "."):
                name = below + link.name
                is_outside = not Path(os.path.realpath(link)).is_relative_to(folder)
                links += (
                    [name] if is_outside and (source.wanted(f"{name}/") if link.is_dir() else source.has(name)) else []
                )
    if links:
        named = ", ".join(sorted(links)[:_NAMED]) + f" and {len(links) - _NAMED:,} more" * (len(links) > _NAMED)
        workspace.notify(f"Links are not followed, so these are not searched: {named}. Mount what they lead to.")


def unmount(workspace: Workspace, folder: Path, given: str) -> None:
    gone = [entry for entry in workspace.mounts if entry.path == folder]
    gone = gone or [entry for entry in workspace.mounts if entry.name == given.removesuffix(":")]
    if not gone:
        raise NotFound(f"{folder} is not mounted here. `mdmem mount` lists what is.")
    _change(workspace, lambda known: [entry for entry in known if entry not in gone])


def _change(workspace: Workspace, change: Callable[[list[KnownMount]], list[KnownMount]]) -> None:
    """Changes the mounts, and deletes the index of each one altered or removed, since it has the files' text."""
    before = workspace.config.mounts
    workspace.config.change_mounts(change)
    for old in set(before) - set(workspace.config.mounts):
        shutil.rmtree(sources.mount_cache(workspace, old), ignore_errors=True)


def _check(workspace: Workspace, folder: Path) -> None:
    if not folder.is_dir():
        raise Refused(f"{folder} is not a folder. Name the folder that holds the Markdown files.")
    in_store = ((parent / SETTINGS_FILE).exists() for parent in (folder, *folder.parents))
    if folder.is_relative_to(workspace.config.home) or any(in_store):
        raise Refused(f"{folder} is part of an mdmem store. `mdmem recall --all` searches every project's.")
