"""The places that recall searches: the stores, the project's own documents, and mounted folders."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from mdmem import disk
from mdmem.config import KnownMount
from mdmem.errors import Refused
from mdmem.formats import documents
from mdmem.store import outer
from mdmem.store.store import SETTINGS_FILE, Store, cache_name
from mdmem.store.workspace import Workspace
from mdmem.text import secrets

_UNSEARCHED = ("briefings/", "maps/", "prompts/", "CONTRACT.md")
_KINDS = {"memory": "note", "archive": "note", "inbox": "note", "transcripts": "transcript", "sessions": "summary"}
_WITH_OUR_SECTION = ("MEMORY.md", "handoff.md", "working-memory.md")


def _folded(path: str) -> str:
    """Returns a path without differences of case or accent form: to exclude too much is the safe mistake."""
    return normalize("NFC", path).casefold()


def _expression(pattern: str) -> str:
    """Returns a regex that matches as .gitignore does: a name at any depth, a path from the top, a whole folder."""
    pattern = _folded(pattern).strip().removeprefix("./").removesuffix("/**").rstrip("/")
    anywhere = "/" not in pattern or pattern.startswith("**/")
    pattern = pattern.removeprefix("**/").lstrip("/")
    readings = {pattern, pattern.replace("/**/", "/"), f"{pattern}.md", pattern.replace("[", "[[]")}
    body = "|".join(translate(reading)[:-2] for reading in sorted(readings))  # without its end-of-text anchor
    return f"{'(?s:.*/)?' if anywhere else ''}(?:{body})(?:/|\\Z)"


class Exclusions:
    def __init__(self, mounts: Iterable[KnownMount], root: Path) -> None:
        """Collects the mounts' exclusions that bear on the files under `root`."""
        self._top = _folded(root.as_posix()).rstrip("/")
        self._rules = [
            (f"{_folded(mount.path.as_posix()).rstrip('/')}/", re.compile("|".join(map(_expression, mount.exclude))))
            for mount in mounts
            if mount.exclude and (mount.path.is_relative_to(root) or root.is_relative_to(mount.path))
        ]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def cover(self, relative: str) -> bool:
        path = f"{self._top}/{_folded(relative)}" if self._rules else ""
        return any(path.startswith(top) and rule.match(path[len(top) :]) for top, rule in self._rules)

    @classmethod
    def unmatched(cls, folder: Path, patterns: tuple[str, ...]) -> list[str]:
        listing = disk.walk(folder, lambda _: True, lambda *_: None) if patterns else ()
        paths = [below + name for below, files in listing for name in ("", *files)]
        rules = ((pattern, cls([KnownMount(folder, "", "", (pattern,))], folder)) for pattern in patterns)
        return [pattern for pattern, rule in rules if not any(map(rule.cover, paths))]


class Source(NamedTuple):
    root: Path
    scope: str  # project, shared, repo, mount or history
    prefix: str  # what citations start with
    cache: Path
    wanted: Callable[[str], bool]  # asked of folders ("a/b/") and, if `picky`, of each file
    picky: bool
    store: Store | None = None

    def kind(self, path: str) -> str:
        if not self.store:
            return "document"
        if path in _WITH_OUR_SECTION:
            return "generated"
        if path == "planning/kanban.md":
            return "board"
        return _KINDS.get(path.partition("/")[0], "document")

    def has(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        is_rule = not self.store and name.endswith(".mdc") and name[0] != "."  # Cursor's rules are Markdown too
        return (is_rule or documents.is_markdown(name)) and not documents.is_conflict_copy(name) and self.wanted(path)

    def folders(self, problem: Callable[[str, OSError], None]) -> Iterator[tuple[str, dict[str, disk.Signature]]]:
        """Yields each folder with its files. Only a picky source tests each name, which would slow every recall."""
        for folder, files in disk.walk(self.root, self.wanted, problem):
            yield folder, {name: files[name] for name in files if self.has(folder + name)} if self.picky else files

    def read(self, path: str) -> str:
        """Returns a file's text with secrets redacted, or "" if it cannot be read."""
        try:
            return secrets.redact(disk.read_text(Path(self.absolute(path))))
        except Refused:
            return ""

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path.replace("/", os.sep))


def of_store(store: Store, prefix: str) -> Source:
    root, cache = store.root, store.cache
    return Source(root, store.scope, prefix, cache, lambda path: not path.startswith(_UNSEARCHED), False, store)


def _outside(
    workspace: Workspace, root: Path, scope: str, prefix: str, cache: Path, included: Callable[[str], bool] | None
) -> Source:
    """Returns a source for a folder not ours. A store in it is skipped, or its inbox and archive would leak."""
    excluded = exclusions_of(workspace, root)
    home = workspace.config.home

    def wanted(path: str) -> bool:
        if (included and not included(path)) or excluded.cover(path):
            return False
        folder = os.path.join(root, path)
        return path[-1] != "/" or not (
            path.endswith("node_modules/") or os.path.exists(folder + SETTINGS_FILE) or Path(folder) == home
        )

    return Source(root, scope, prefix, cache, wanted, bool(included or excluded))


def exclusions_of(workspace: Workspace, root: Path) -> Exclusions:
    return Exclusions(workspace.config.mounts, root)


def of_project(workspace: Workspace, store: Store, root: Path, prefix: str) -> Source:
    """Returns the project's included files as a source. The walk starts at `root`, so no `include:` reaches outside."""
    names = [name.removeprefix("./").strip("/") for name in store.included]  # they may come from a stranger

    def included(path: str) -> bool:
        return any(f"{path}/".startswith(f"{name}/") or name.startswith(path) or name == "." for name in names)

    cache = workspace.config.cache / "folders" / f"{cache_name(root)}-repo"
    return _outside(workspace, root, "repo", prefix, cache, included)


def of_history(workspace: Workspace) -> list[Source]:
    """Returns the project's git history as a source, if it has one that is to be searched."""
    root, store = workspace.checkout, workspace.project
    if not root or not store or root == store.root or not store.has_history or not outer.at(root):
        return []
    cache = workspace.config.cache / "folders" / f"{cache_name(root)}-history"
    return [Source(root, "history", "git:", cache, lambda _: False, False)]


def mount_cache(workspace: Workspace, mount: KnownMount) -> Path:
    return workspace.config.cache / "folders" / cache_name(mount.path)


def of(workspace: Workspace, everywhere: bool = False) -> list[Source]:
    found = []
    if workspace.project:
        found.append(of_store(workspace.project, ""))
        if workspace.checkout and workspace.checkout != workspace.project.root:
            found.append(of_project(workspace, workspace.project, workspace.checkout, "repo:"))
    found.append(of_store(workspace.shared, "shared:"))
    for store in workspace.other_projects() if everywhere else ():
        store.check_format()
        name = workspace.project_names().get(store.id or "", store.name)
        found.append(of_store(store, f"{name}:"))
        if store.project and store.project != store.root:
            found.append(of_project(workspace, store, store.project, f"{name}:repo:"))
    mounts = workspace.config.mounts if everywhere else workspace.mounts
    for mount in {mount.path: mount for mount in mounts}.values():
        found.append(_outside(workspace, mount.path, "mount", f"{mount.name}:", mount_cache(workspace, mount), None))
        if not mount.path.is_dir():
            workspace.warn(f"The mounted folder {mount.path} is not there. `mdmem mount --remove` drops it.")
    return [source for source in found if source.root.is_dir()]
