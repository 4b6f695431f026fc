"""Fetching from and pushing to a store's remote, through the git program and the person's own credentials."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mdmem import disk
from mdmem.errors import ModelError, Refused
from mdmem.store import outer, program, repo
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.text import secrets

FETCHED = "refs/mdmem/fetched"
PUSHED = "refs/mdmem/pushed"  # what has left this machine, or may have
AGREED = "refs/mdmem/agreed"  # the last commit that both sides had
_LOST_A_RACE = r"fetch first|non-fast-forward|cannot lock ref|failed to update ref|stale info|incorrect old value"


def branch_of(store: Store) -> str:
    """Returns the store's branch at the remote. A project's has its own, so that the project's remote can carry it."""
    return "mdmem" if store.scope == "project" else repo.BRANCH


def key_of(store: Store) -> str:
    return store.id or "" if store.scope == "project" else "shared"


def url_of(workspace: Workspace, store: Store) -> str | None:
    return workspace.config.remotes.get(key_of(store))


def flag_of(store: Store) -> str:
    """Returns the option that a `mdmem sync` command needs to mean this store."""
    return " --shared" if store.scope == "shared" else ""


def resolve(workspace: Workspace, given: str) -> str:
    """Returns the URL or absolute path for a URL, a path, or the name of one of the project's own remotes."""
    repository = outer.around(workspace.start)
    named = outer.remotes(repository).get(given) if repository else None
    url, start = (named, repository.main_root) if named and repository else (given.strip(), workspace.start)
    if not url or url.startswith(("-", "ext::")) or "\n" in url:
        raise Refused(f"`{url}` is not a git remote. Give a URL, a path, or a remote's name such as origin.")
    if secrets.find(url) or re.match(r"https?://[^/@]*:[^/@]*@", url):
        raise Refused("That URL holds a password or token. Leave it out, and let a git credential helper give it.")
    is_path = "://" not in url and not re.match(r"[^/\\]{2,}:", url)
    return os.path.abspath(start / os.path.expanduser(url)) if is_path else url


@contextmanager
def talking(store: Store) -> Iterator[None]:
    """Lock out other syncs of this store. Writers do not wait for this lock, so a slow network delays no one."""
    with disk.writable(store.root), disk.locked(store.private / "sync.lock"):
        for stale in (store.root / ".git" / "refs" / "mdmem").glob("*.lock"):
            stale.unlink()
        yield


def fetch(store: Store, url: str, timeout: float | None) -> str | None:
    """Fetch the memory's branch. Returns its latest commit, or None if the remote has no memory yet."""
    refspec = f"+refs/heads/{branch_of(store)}:{FETCHED}"
    options = ("--quiet", "--no-tags", "--no-recurse-submodules")
    done = program.run(store.root / ".git", "fetch", *options, "--", url, refspec, timeout=timeout)
    if done.returncode and b"fsck error" in done.stderr:
        raise Refused(
            f"Nothing was merged: {url} has what git holds to be unsafe or broken ({program.complaint(done)}). "
            "Remove it from that branch with git."
        )
    _check_hash(url, done.stderr)
    if done.returncode and b"couldn't find remote ref" not in done.stderr:
        raise ModelError(f"Cannot fetch from {url}: {program.complaint(done)}. Check the address and your access.")
    with repo.opened(store.root) as git:
        return None if done.returncode else git.ref(FETCHED)


def push(store: Store, url: str, commit: str, timeout: float | None) -> bool:
    """Push `commit` to the memory's branch. Returns False if another machine pushed first."""
    with repo.opened(store.root) as git:
        before = git.ref(PUSHED)
        git.set_ref(PUSHED, commit)  # first, so that a crash cannot make `forget --purge` think it never left
        refspec = f"{commit}:refs/heads/{branch_of(store)}"
        done = program.run(git.folder, "push", "--quiet", "--", url, refspec, timeout=timeout)
        if done.returncode and b"rejected]" in done.stderr:
            git.set_ref(PUSHED, before)
    _check_hash(url, done.stderr)
    said = done.stderr.decode("utf-8", "replace")
    if done.returncode and ("exists; cannot create" in said or not re.search(_LOST_A_RACE, said)):
        raise ModelError(
            f"Cannot push to {url}: {program.complaint(done)}. Your memory is safe here; check your access."
        )
    return not done.returncode


def _check_hash(url: str, complaint: bytes) -> None:
    if re.search(rb"mismatched algorithms|support this repository's hash algorithm", complaint):
        raise Refused(
            f"{url} is a SHA-256 repository, and git cannot join one with a store, which is SHA-1. "
            "Give the memory a remote of its own, made with `git init --bare --object-format=sha1`."
        )


def offered(project: Path) -> str | None:
    """Returns the name of one of the project's own remotes that has a memory branch, if any."""
    repository = outer.around(project)
    for name in outer.remotes(repository) if repository and program.available() else ():
        if (
            repository
            and not program.run(repository.git_dir, "show-ref", "--verify", f"refs/remotes/{name}/mdmem").returncode
        ):
            return name
    return None
