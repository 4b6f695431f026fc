"""Mounting a folder of Markdown: it becomes searchable, and not one byte in it changes."""

import os
import shutil
from collections.abc import Callable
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


@dataclass(frozen=True)
class Mount:
    """`name` starts its citations; `files` is how many are searched."""

    path: str
    name: str
    scope: str
    exclude: tuple[str, ...]
    files: int


def listed(workspace: Workspace) -> list[Mount]:
    places = [source for source in sources.of(workspace) if source.scope == "mount"]
    counts = source_index.consult(
        workspace, places, lambda indexes: {one.source.root: one.file_count() for one in indexes}
    )
    return [
        Mount(str(one.path), one.name, "project" if one.project else "shared", one.exclude, counts.get(one.path, 0))
        for one in workspace.mounts
    ]


def mount(workspace: Workspace, folder: Path, shared: bool, exclude: tuple[str, ...]) -> Mount:
    """Mounting again adds exclusions and never drops one, so nothing private comes back by a slip."""
    _check(workspace, folder)
    if not shared:
        create.ensure_project(workspace)
    owner = "" if shared or not workspace.project else workspace.project.id or ""
    patterns = tuple(one.replace(os.sep, "/").removeprefix(f"{folder.as_posix()}/") for one in exclude)

    def with_it(known: list[KnownMount]) -> list[KnownMount]:
        same = [one for one in known if one.path == folder and (shared or one.project in (owner, ""))]
        taken = {"shared", "repo", *(one.name for one in known if one.path != folder)}
        stem = notes.slug(folder.name, 20) or "notes"
        name = next(one for one in (stem, *(f"{stem}{n}" for n in range(2, len(taken) + 3))) if one not in taken)
        kept = tuple(dict.fromkeys([*(pattern for one in same for pattern in one.exclude), *patterns]))
        project = owner if all(one.project for one in same) else ""
        return [*(one for one in known if one not in same), KnownMount(folder, name, project, kept)]

    _change(workspace, with_it)
    for pattern in Exclusions.unmatched(folder, patterns):
        workspace.notify(f"Nothing in {folder} matches --exclude {pattern} so far. Check its spelling.")
    return next(one for one in listed(workspace) if one.path == str(folder))


def unmount(workspace: Workspace, folder: Path, given: str) -> None:
    gone = [one for one in workspace.mounts if one.path == folder]
    gone = gone or [one for one in workspace.mounts if one.name == given.removesuffix(":")]
    if not gone:
        raise NotFound(f"{folder} is not mounted here. `mdmem mount` lists what is.")
    _change(workspace, lambda known: [one for one in known if one not in gone])


def _change(workspace: Workspace, change: Callable[[list[KnownMount]], list[KnownMount]]) -> None:
    """An index holds the text of its files, so it goes when they are excluded or unmounted."""
    before = workspace.config.mounts
    workspace.config.change_mounts(change)
    for old in set(before) - set(workspace.config.mounts):
        shutil.rmtree(sources.mount_cache(workspace, old), ignore_errors=True)


def _check(workspace: Workspace, folder: Path) -> None:
    if not folder.is_dir():
        raise Refused(f"{folder} is not a folder. Name the folder that holds the Markdown files.")
    if folder.is_relative_to(workspace.config.home) or any(
        (one / SETTINGS_FILE).exists() for one in (folder, *folder.parents)
    ):
        raise Refused(f"{folder} is part of an mdmem store. `mdmem recall --all` searches every project's.")
