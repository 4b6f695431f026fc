"""Notes that the code has outgrown: what they name was removed, renamed or much changed after they were made."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from mdmem import disk
from mdmem.errors import Refused
from mdmem.store import outer, program
from mdmem.store.codebase import Codebase, Edit
from mdmem.text import dates, mentions

MUCH = 0.6  # the share of a file's phrases that must have gone
_FEWEST_PHRASES = 10  # in a shorter file any edit is much
_SAME_SITTING = 12 * 3600  # seconds

Values = dict[str, Any]


class Outgrown(NamedTuple):
    subject: str
    how: str
    moved_to: str = ""

    @property
    def reason(self) -> str:
        return f"{self.subject} {self.how} {self.moved_to}".strip()


def examine(
    checkout: Path, notes: list[Values], seconds: float, counts: Callable[[str, Outgrown], bool]
) -> dict[str, Outgrown]:
    """By note id, the first change that `counts`. Raises `TooSlow` after `seconds`."""
    named = [(note, found) for note in notes if any(found := mentions.of(note))]
    repository = outer.around(checkout) if named and program.available() else None
    found_by_id: dict[str, Outgrown] = {}
    if repository:
        code = _Code(Codebase(repository, min(_made(note) for note, _ in named), seconds), checkout)
        absent = code.base.absent({symbol for _, found in named for symbol in found.symbols})
        for note, found in named:
            if first := next(
                (one for one in code.changes(found, _made(note), absent) if counts(note["id"], one)), None
            ):
                found_by_id[note["id"]] = first
    for note, found in named:
        for name in note.get("files", ()):
            file = disk.inside(checkout, name.removeprefix("./").rstrip("/"))
            if (
                file
                and name.removeprefix("./") in found.paths
                and all(counts(note["id"], Outgrown(name, how)) for how in ("is not there", "was removed"))
                and not (os.path.lexists(file) or set(name) & set("*?["))
            ):
                found_by_id.setdefault(note["id"], Outgrown(name, "is not there"))
    return found_by_id


def _made(note: Values) -> float:
    return dates.moment_of(note.get("created"))


def _names(name: str, path: str) -> bool:
    """People shorten a path from the left."""
    return f"/{name.rstrip('/')}/" in f"/{path}/"


class _Code:
    def __init__(self, base: Codebase, checkout: Path) -> None:
        self.base = base
        self._checkout = checkout
        self._folder = "".join(f"{part}/" for part in checkout.relative_to(base.root).parts)
        self._gone_share: dict[tuple[str, str], float] = {}

    def changes(self, found: mentions.Mentions, since: float, absent: set[str]) -> Iterator[Outgrown]:
        for name in found.paths:
            if not _is_untouched(self._checkout, name, since):
                # A project may be one folder of a repository, and its neighbours may have files of the same name.
                full = self._folder + name if self._edits_of(self._folder + name, since) else name
                for one in self._of_path(full, since):
                    moved = one.moved_to if name.startswith(self._folder) else one.moved_to.removeprefix(self._folder)
                    yield Outgrown(name, one.how, moved)
        for symbol in found.symbols:
            if symbol in absent and self.base.undefined.get(symbol, -1) >= since:
                yield Outgrown(symbol, "is no longer in the code")

    @cached_property
    def _edits_by_part(self) -> dict[str, list[Edit]]:
        found: dict[str, list[Edit]] = {}
        for edit in self.base.edits:
            for part in set(edit.path.split("/")):
                found.setdefault(part, []).append(edit)
        return found

    @cached_property
    def _files_by_part(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.base.files:
            for part in set(path.split("/")):
                found.setdefault(part, []).append(path)
        return found

    def _edits_of(self, name: str, since: float) -> list[Edit]:
        edits = self._edits_by_part.get(name.rstrip("/").rpartition("/")[2], ())
        return [edit for edit in edits if edit.time >= since and _names(name, edit.path)]

    def _is_there(self, path: str) -> bool:
        return os.path.lexists(self.base.root / path)

    def _of_path(self, name: str, since: float) -> Iterator[Outgrown]:
        if not (edits := self._edits_of(name, since)):
            return
        candidates = self._files_by_part.get(name.rstrip("/").rpartition("/")[2], ())
        there = [path for path in candidates if _names(name, path) and self._is_there(path)][:2]
        if not there and not self._is_there(edits[-1].path):
            moved = self._moved(edits[-1]) if f"/{edits[-1].path}".endswith(f"/{name}") else ""
            yield Outgrown(name, "was renamed to" if moved else "was removed", moved)
        elif since and len(there) == 1 and f"/{there[0]}".endswith(f"/{name}"):
            own = [edit for edit in edits if edit.path == there[0]]
            if own and self._gone(_as_noted(own, since), there[0]) > MUCH:
                yield Outgrown(name, "has been largely rewritten")

    def _moved(self, edit: Edit) -> str:
        """Where the file is now, through any number of renames."""
        for _ in range(20):
            if not edit.moved_to or self._is_there(edit.moved_to):
                return edit.moved_to
            edit = [edit, *(one for one in self._edits_of(edit.moved_to, edit.time) if one.path == edit.moved_to)][-1]
        return ""

    def _gone(self, blob: str, path: str) -> float:
        if (blob, path) not in self._gone_share:
            try:
                file = disk.inside(self.base.root, path)
                before, now = _phrases(self.base.blob(blob)), _phrases(disk.read_bytes(file)) if file else None
            except (OSError, Refused):
                before, now = set(), None
            comparable = now is not None and len(before) >= _FEWEST_PHRASES
            self._gone_share[blob, path] = len(before - (now or set())) / len(before) if comparable else 0
        return self._gone_share[blob, path]


def _is_untouched(checkout: Path, name: str, since: float) -> bool:
    """Then git need not be asked."""
    try:
        status = os.stat(os.path.join(checkout, name))
        return max(status.st_ctime, status.st_mtime) < since  # on Windows, ctime is when it was made
    except (OSError, ValueError):
        return False


def _as_noted(edits: list[Edit], since: float) -> str:
    """The blob that the note's writer saw. A note is often about work that is committed just after it."""
    first = edits[0]
    just_after = len(edits) > 1 and first.time - since < _SAME_SITTING
    return first.after if first.status == "A" or just_after else first.before


def _phrases(data: bytes) -> set[tuple[bytes, bytes]]:
    """Each word with the next, so that a formatter's spacing, wrapping, quotes and capitals change nothing."""
    return set() if b"\0" in data else set(pairwise(re.findall(rb"[\w\x80-\xff]+", data.lower())))
