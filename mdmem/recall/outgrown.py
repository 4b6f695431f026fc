"""Notes that the code has outgrown: what they name was removed, renamed or much changed after they were made."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats.notes import Values
from mdmem.store import outer, program
from mdmem.store.codebase import Codebase, Edit
from mdmem.text import dates, mentions

MUCH = 0.6  # the share of a file's phrases that must have gone
_FEWEST_PHRASES = 10  # in a shorter file any edit is much
_SAME_SITTING = 12 * 3600  # seconds

T = TypeVar("T")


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
    """Returns each note's first change that `counts` accepts, by note id. Raises `TooSlow` after `seconds`."""
    named = [(note, found) for note in notes if any(found := mentions.of(note))]
    repository = outer.around(checkout) if named and program.available() else None
    found_by_id: dict[str, Outgrown] = {}
    if repository:
        code = _Code(Codebase(repository, min(_created_at(note) for note, _ in named), seconds), checkout)
        absent = code.base.absent({symbol for _, found in named for symbol in found.symbols})
        for note, found in named:
            changes = code.changes(found, _created_at(note), absent)
            if first := next((change for change in changes if counts(note["id"], change)), None):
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


def _created_at(note: Values) -> float:
    return dates.moment_of(note.get("created"))


def _is_in_path(name: str, path: str) -> bool:
    """True if `name` is one or more whole parts of `path`, since people shorten a path from the left."""
    return f"/{name.rstrip('/')}/" in f"/{path}/"


def _by_part(items: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    """Lists each item under every folder and file name in its path."""
    found: dict[str, list[T]] = {}
    for path, item in items:
        for part in set(path.split("/")):
            found.setdefault(part, []).append(item)
    return found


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
                for change in self._of_path(full, since):
                    moved = (
                        change.moved_to if name.startswith(self._folder) else change.moved_to.removeprefix(self._folder)
                    )
                    yield Outgrown(name, change.how, moved)
        for symbol in found.symbols:
            if symbol in absent and self.base.undefined.get(symbol, -1) >= since:
                yield Outgrown(symbol, "is no longer in the code")

    @cached_property
    def _edits_by_part(self) -> dict[str, list[Edit]]:
        return _by_part((edit.path, edit) for edit in self.base.edits)

    @cached_property
    def _files_by_part(self) -> dict[str, list[str]]:
        return _by_part((path, path) for path in self.base.files)

    def _edits_of(self, name: str, since: float) -> list[Edit]:
        edits = self._edits_by_part.get(name.rstrip("/").rpartition("/")[2], ())
        return [edit for edit in edits if edit.time >= since and _is_in_path(name, edit.path)]

    def _is_there(self, path: str) -> bool:
        return os.path.lexists(self.base.root / path)

    def _of_path(self, name: str, since: float) -> Iterator[Outgrown]:
        if not (edits := self._edits_of(name, since)):
            return
        candidates = self._files_by_part.get(name.rstrip("/").rpartition("/")[2], ())
        there = [path for path in candidates if _is_in_path(name, path) and self._is_there(path)][:2]
        if not there and not self._is_there(edits[-1].path):
            moved = self._moved(edits[-1]) if f"/{edits[-1].path}".endswith(f"/{name}") else ""
            yield Outgrown(name, "was renamed to" if moved else "was removed", moved)
        elif since and len(there) == 1 and f"/{there[0]}".endswith(f"/{name}"):
            own = [edit for edit in edits if edit.path == there[0]]
            if own and self._share_gone(_blob_as_noted(own, since), there[0]) > MUCH:
                yield Outgrown(name, "has been largely rewritten")

    def _moved(self, edit: Edit) -> str:
        """Returns where a file is now, through a chain of renames, or "" if it is gone."""
        for _ in range(20):
            if not edit.moved_to or self._is_there(edit.moved_to):
                return edit.moved_to
            edits = self._edits_of(edit.moved_to, edit.time)
            edit = next((later for later in reversed(edits) if later.path == edit.moved_to), edit)
        return ""

    def _share_gone(self, blob: str, path: str) -> float:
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
    """True if the file has not changed after `since`, so that git need not be asked."""
    try:
        status = os.stat(os.path.join(checkout, name))
        return max(status.st_ctime, status.st_mtime) < since  # on Windows, ctime is when it was made
    except (OSError, ValueError):
        return False


def _blob_as_noted(edits: list[Edit], since: float) -> str:
    """Returns the blob that the note's writer saw. A note is often about work that is committed just after it."""
    first = edits[0]
    just_after = len(edits) > 1 and first.time - since < _SAME_SITTING
    return first.after if first.status == "A" or just_after else first.before


def _phrases(data: bytes) -> set[tuple[bytes, bytes]]:
    """Returns each word paired with the next, so that spacing, wrapping, quotes and capitals change nothing."""
    return set() if b"\0" in data else set(pairwise(re.findall(rb"[\w\x80-\xff]+", data.lower())))
