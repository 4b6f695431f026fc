"""The person's own repository. It is found and read by hand, and never opened with dulwich's `Repo`."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mdmem import disk


class Outer(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path

    @property
    def is_dotfiles(self) -> bool:
        """True if the home folder is, or is linked into, this repository. That does not make it one project."""
        return Path.home().resolve() == self.root or (
            Path.home().is_symlink() and Path.home().resolve().is_relative_to(self.root)
        )

    @property
    def main_root(self) -> Path:
        """Returns the folder where the project's store lies: linked worktrees share the main worktree's."""
        if self.git_dir == self.common_dir:
            return self.root
        if self.common_dir.name != ".git" and (named := _named_worktree(self.common_dir)):
            return named
        # The worktrees of a bare repository have no main one, so the store lies in the repository.
        return self.common_dir.parent if self.common_dir.name == ".git" else self.common_dir


def _named_worktree(git_dir: Path) -> Path | None:
    """Returns the worktree that a repository's settings name. A submodule's repository lies apart from its files."""
    try:
        found = re.search(rb'(?mi)^\s*worktree\s*=\s*"?(.+?)"?\s*$', (git_dir / "config").read_bytes())
    except OSError:
        return None
    return (git_dir / os.fsdecode(found[1])).resolve() if found else None


def at(folder: Path) -> Outer | None:
    git_dir = folder / ".git"
    try:
        if git_dir.is_file():
            git_dir = (folder / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        if not (git_dir / "HEAD").is_file():
            return None
        pointer = git_dir / "commondir"
        common = (git_dir / os.fsdecode(pointer.read_bytes()).strip()).resolve() if pointer.exists() else git_dir
    except OSError:
        return None
    return Outer(folder, git_dir, common)


def around(folder: Path) -> Outer | None:
    return next(filter(None, map(at, [folder, *folder.parents])), None)


def worktrees(outer: Outer) -> list[Path]:
    """Returns the folders of the repository's linked worktrees."""
    found = []
    for pointer in outer.common_dir.glob("worktrees/*/gitdir"):
        with suppress(OSError):
            found.append((pointer.parent / os.fsdecode(pointer.read_bytes()).strip()).resolve().parent)
    return found


def head_stamp(outer: Outer) -> bytes:
    """Returns bytes that change whenever HEAD's history does. Asking git would double the time of a look-up."""

    def read(file: Path) -> bytes:
        try:
            return file.read_bytes()
        except (OSError, ValueError):
            return b""

    head = read(outer.git_dir / "HEAD")
    branch = head.removeprefix(b"ref:").strip()
    tip = read(outer.common_dir / os.fsdecode(branch)) if branch.startswith(b"refs/") else head
    if not tip:
        packed = read(outer.common_dir / "packed-refs").partition(b" %s\n" % branch)
        tip = packed[0].rpartition(b"\n")[2] if packed[1] else b""
    tables = (read(folder / "reftable" / "tables.list") for folder in (outer.git_dir, outer.common_dir))
    return b"\0".join([tip, *tables, read(outer.common_dir / "shallow")])


def _missing_exclusion(store: Path) -> tuple[Path, bytes, bytes] | None:
    """Returns git's exclude file, its content and the line that would hide the store; None if none is needed."""
    outer = around(store.parent)
    if not outer:
        return None
    pattern = os.fsencode("/" + re.sub(r"([\\*?\[])", r"\\\1", store.relative_to(outer.root).as_posix()) + "/")
    file = outer.common_dir / "info" / "exclude"
    content = file.read_bytes() if file.exists() else b""
    return None if pattern in content.splitlines() else (file, content, pattern)


def excludes(store: Path) -> bool:
    return not _missing_exclusion(store)


def exclude(store: Path) -> None:
    """Keep the store out of the person's `git status`, without touching a tracked file."""
    if missing := _missing_exclusion(store):
        file, before, pattern = missing
        disk.write(file.resolve(), before + (b"\n" if before and before[-1:] != b"\n" else b"") + pattern + b"\n")


def remotes(outer: Outer) -> dict[str, str]:
    from dulwich.config import ConfigFile

    try:
        settings = ConfigFile.from_path(outer.common_dir / "config")
    except (OSError, ValueError):
        return {}
    named = [section for section in settings.sections() if section[0] == b"remote" and len(section) == 2]
    urls = ((section[1], value) for section in named for key, value in settings.items(section) if key == b"url")
    return {os.fsdecode(name): os.fsdecode(url) for name, url in urls}


def tracks(store: Path) -> bool:
    """Whether the repository around `store` has files under it in its index."""
    outer = around(store.parent)
    if not outer or not (outer.git_dir / "index").exists():
        return False
    folder = store.relative_to(outer.root).as_posix() + "/"
    prefix = os.fsencode(folder)
    parts = [file.read_bytes() for file in [outer.git_dir / "index", *outer.git_dir.glob("sharedindex.*")]]
    named = any(prefix in part for part in parts)
    if not named and all(part[4:8] != b"\0\0\0\4" for part in parts):  # version 4 compresses its paths
        return False
    from mdmem.store import program

    if program.available():  # it alone knows every form of the index: split, sparse, SHA-256
        listed = program.run(outer.git_dir, "--literal-pathspecs", "ls-files", "--sparse", "-z", "--", folder)
        if not listed.returncode:
            return any(path.startswith(prefix) for path in listed.stdout.split(b"\0"))
    from dulwich.index import Index

    try:
        return any(path.startswith(prefix) for path in Index(outer.git_dir / "index"))
    except Exception:  # dulwich raises whatever its parser trips on
        return named


def ignores(root: Path, relative: str) -> bool:
    """Whether git would ignore this file of the working tree at `root`."""
    return ignoring(root)(relative)


def ignoring(root: Path) -> Callable[[str], bool]:
    """Returns `ignores` for many paths. That of a folder ends in a slash."""
    from dulwich.config import StackedConfig
    from dulwich.ignore import IgnoreFilter, IgnoreFilterManager, default_user_ignore_filter_path

    outer = around(root)
    top = outer.root if outer else root
    files = [Path(default_user_ignore_filter_path(StackedConfig.default())).expanduser()]
    files += [outer.common_dir / "info" / "exclude"] if outer else []
    rules = IgnoreFilterManager(str(top), [IgnoreFilter.from_path(f) for f in files if f.is_file()], False)
    is_ignored = cache(rules.is_ignored)

    def test(relative: str) -> bool:
        parts = (root / relative).relative_to(top).parts
        folders = ["/".join(parts[:count]) + "/" for count in range(1, len(parts))]
        return any(map(is_ignored, [*folders, "/".join(parts) + "/" * relative.endswith("/")]))

    return test


class Person(NamedTuple):
    name: str
    email: str


def person(project: Path | None) -> Person:
    """Returns the name and address that git has for the person, else their login."""
    name, email = (next(iter(user_values(project, key)), "") for key in Person._fields)
    return Person(name or login(), email or f"{login()}@localhost")


def settings_files(project: Path | None) -> list[Path]:
    """Returns the usual places of git's settings: the project's own file, then the person's."""
    outer, home = around(project) if project else None, Path.home()
    own = [outer.common_dir / "config"] if outer else []
    xdg = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git", "config")
    return [*own, Path(os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"), xdg]


def user_values(project: Path | None, key: str) -> list[str]:
    """Returns git's `user.KEY` from each settings file that has it, the one in force first."""
    from dulwich.config import ConfigFile, StackedConfig

    outer, found = around(project) if project else None, []
    with suppress(OSError, ValueError):  # then git has no identity to give, and the login serves
        own = [ConfigFile.from_path(outer.common_dir / "config")] if outer else []
        for settings in [*own, *StackedConfig.default_backends()]:
            with suppress(KeyError):
                value = settings.get((b"user",), key.encode()).decode("utf-8", "replace")
                found.append(" ".join(re.sub(r"[<>\0]", " ", value).split()))
    return found


def login() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
