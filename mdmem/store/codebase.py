"""What has happened to the project's code, asked of the git program. Nothing here writes to that repository."""

import os
import re
import time
from collections.abc import Iterable
from functools import cached_property
from subprocess import CompletedProcess
from typing import NamedTuple

from mdmem.store import program
from mdmem.store.outer import Outer

_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules")
_LOG = ("log", "--root", "--first-parent", "--diff-merges=first-parent", "--no-show-signature", "--no-notes", *_PLAIN)
# In a partial clone git would fetch what it lacks, and store it.
_OFFLINE = tuple(f"protocol{name}.allow=never" for name in ("", ".file", ".git", ".http", ".https", ".ssh"))
_NOT_PROSE = ("--", ":/", ":(top,exclude,icase)*.md", ":(top,exclude)*.rst", ":(top,exclude)*.txt")
_DEFINES = (
    r"\b(?:def|class|function|func|fn|struct|enum|interface|trait|type|const|let|var|module|define)\s+(?:\([^)]*\)\s*)?(\w+)"
    r"|^\W*(?:export\s+)?(\w+)[\"']?\s*[:=](?!=)|\b(\w+)\s*\([^()]*\)[\w\s,:]*\{"
)


class TooSlow(Exception):
    """git did not answer in the time that it was given."""


class Edit(NamedTuple):
    time: float
    path: str
    status: str  # git's letter: Added, Modified, Deleted, Renamed
    before: str  # the blob
    after: str
    moved_to: str


class Logged(NamedTuple):
    id: str
    time: int
    day: str
    message: str
    paths: tuple[str, ...]


class Codebase:
    def __init__(self, outer: Outer, since: float, seconds: float) -> None:
        self.root = outer.root
        self._outer = outer
        self._since = f"--max-age={max(int(since), 0)}"
        self._deadline = time.monotonic() + seconds

    def _run(self, *arguments: str, settings: Iterable[str] = (), given: bytes = b"") -> CompletedProcess[bytes]:
        where = ("-C", str(self.root), f"--work-tree={self.root}", "--no-optional-locks")
        options = (part for setting in (*_OFFLINE, *settings) for part in ("-c", setting))
        if (left := self._deadline - time.monotonic()) > 0:
            done = program.run(self._outer.git_dir, *where, *options, *arguments, timeout=left, given=given)
            if time.monotonic() < self._deadline:
                return done
        raise TooSlow

    def _git(self, *arguments: str) -> bytes:
        """Returns git's output; empty if git fails, as it does in a repository with no commit."""
        return self._run(*arguments).stdout

    def commit_ids(self, most: int) -> list[str]:
        """Returns the ids of the commits that lead to HEAD, newest first."""
        return self._git("rev-list", f"--max-count={most}", "HEAD", "--").decode().split()

    def commits(self, ids: list[str]) -> list[Logged]:
        options = ("log", "--stdin", "--no-walk=unsorted", "--no-show-signature", "--no-notes", "--no-renames", *_PLAIN)
        shape = ("-z", "--encoding=UTF-8", "--format=%x00%x00%H %ct %as%n%B")
        given = "\n".join([*ids, ""]).encode()
        done = self._run(*options, *shape, "--root", "--name-only", given=given)
        if done.returncode:  # a partial clone may lack the trees that tell the paths
            done = self._run(*options, *shape, given=given)
        found = re.findall(
            r"\0\0([0-9a-f]{40,}) (\d+) (\S*)\n([^\0]*)((?:\0[^\0]+)*)", done.stdout.decode(errors="replace")
        )
        return [
            Logged(id, int(moment), day, message.strip(), tuple(filter(None, paths.strip("\0\n").split("\0"))))
            for id, moment, day, message, paths in found
        ]

    def _diff_uncommitted(self, *arguments: str) -> CompletedProcess[bytes]:
        return self._run("diff-index", *_PLAIN, *arguments, settings=self._no_filters)

    @cached_property
    def _no_filters(self) -> list[str]:
        """Returns settings that turn off git's filters. A diff runs them, and Git LFS's writes to the repository."""
        keys = os.fsdecode(self._git("config", "-z", "--name-only", "--get-regexp", r"^filter\."))
        names = {key.rpartition(".")[0] for key in keys.split("\0") if key}
        return [f"{name}.{setting}" for name in names for setting in ("clean=", "process=", "required=false")]

    @cached_property
    def edits(self) -> list[Edit]:
        """Returns the edits to files, oldest first, and at the end those not committed yet."""
        for renames in ("-M", "-M100%"):  # the second needs no file's content, which a partial clone may lack
            raw = ("--raw", "-z", renames, "--no-abbrev")
            committed = self._run(*_LOG, *raw, "--reverse", "--format=%ct", self._since)
            if not committed.returncode:
                return _edits(committed.stdout) + _edits(self._diff_uncommitted(*raw, "HEAD").stdout)
        return []

    @cached_property
    def files(self) -> list[str]:
        """Returns the paths that are tracked, or new and not ignored. One just deleted may be among them."""
        return os.fsdecode(self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")

    def blob(self, id: str) -> bytes:
        return self._git("cat-file", "blob", id)

    def absent(self, symbols: Iterable[str]) -> set[str]:
        """Returns the symbols that are nowhere in the code now."""
        missing = set(symbols)
        names = sorted(missing)
        for start in range(0, len(names), 500):
            patterns = (part for name in names[start : start + 500] for part in ("-e", name))
            found = self._run(
                "grep", "--untracked", "--no-color", "--no-line-number", "--no-column", "-IohwF", *patterns, *_NOT_PROSE
            )
            if found.returncode not in (0, 1):  # a search that failed proves nothing absent
                return set()
            missing -= set(found.stdout.decode("utf-8", "replace").split())
        return missing

    @cached_property
    def undefined(self) -> dict[str, float]:
        """Returns, for each name whose definition was taken out, when that last happened."""
        committed = self._git(*_LOG, "-p", "-U0", "-M", "--reverse", "--format=%x00%ct", self._since, *_NOT_PROSE)
        uncommitted = self._diff_uncommitted("-p", "-U0", "HEAD", *_NOT_PROSE).stdout
        found, when = {}, 0.0
        for mark, line in re.findall(
            rb"(?m)^([\0-])(.{1,300})", b"%b\n\0%d\n%b" % (committed, time.time() + 1, uncommitted)
        ):
            if mark == b"\0" and line.isdigit():
                when = float(line)
            for names in re.findall(_DEFINES, line.decode("utf-8", "replace")) if mark == b"-" else ():
                found["".join(names)] = when
        return found


def _edits(output: bytes) -> list[Edit]:
    edits, when = [], time.time() + 1
    words = iter(os.fsdecode(output).split("\0"))
    for word in map(str.strip, words):
        if word.isdecimal():
            when = float(word)
        elif word.startswith(":"):
            before, after, status = word.split()[2:]
            edits.append(Edit(when, next(words), status[0], before, after, next(words) if status[0] in "RC" else ""))
    return edits
