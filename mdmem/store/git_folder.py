"""A store's `.git` as a folder: making it, moving it into place, and its settings."""

import os
import re
import shutil
from pathlib import Path

from dulwich.repo import Repo

from mdmem import disk
from mdmem.store.repo import BRANCH

# Stores are made of small text files, so these apply whatever the person's own git settings say.
_CORE_SETTINGS = {b"fsync": b"committed", b"autocrlf": b"false", b"filemode": b"false"}


def create(root: Path) -> None:
    """Make an empty repository in `root`. It appears whole, by a rename, so a crash never leaves half of one."""
    workshop = root / f".{os.urandom(6).hex()}{disk.TEMPORARY}"
    workshop.mkdir(parents=True)
    try:
        with Repo.init(workshop, default_branch=BRANCH.encode()) as repo:
            settings = repo.get_config()
            for key, value in _CORE_SETTINGS.items():
                settings.set((b"core",), key, value)
            settings.write_to_path()
        (workshop / ".git" / "mdmem").mkdir()
        move(workshop, root)
    except OSError:
        if not (root / ".git" / "HEAD").exists():  # else another process was first
            raise
    finally:
        shutil.rmtree(workshop, ignore_errors=True)


def move(workshop: Path, root: Path) -> None:
    """Move the workshop's `.git` into `root`, which has none, or one with only our own locks in it."""
    if (root / ".git").is_dir() and not set(os.listdir(root / ".git")) - {"mdmem"}:
        shutil.rmtree(root / ".git")
    os.rename(workshop / ".git", root / ".git")
    disk.sync_folder(root)


def reset_settings(root: Path) -> Path | None:
    """Replace git settings that `git clone` and mdmem would not write. Returns where the old ones went, if so."""
    file = root / ".git" / "config"
    usual = rb"repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase"
    usual += rb"|precomposeunicode|fsync|autocrlf|url|fetch|remote|merge|name|email"
    before = file.read_bytes() if file.exists() else b""
    harmless = rb'\s*(\[(core|user|(remote|branch) "[\w./-]+")\]|(%b) *=.*)?\s*' % usual
    if before and all(re.fullmatch(harmless, line, re.IGNORECASE) for line in before.split(b"\n")):
        return None
    disk.write(file.with_suffix(".before-mdmem"), before)
    disk.write(file, b"[core]\n" + b"".join(b"\t%b = %b\n" % setting for setting in _CORE_SETTINGS.items()))
    return file.with_suffix(".before-mdmem")
