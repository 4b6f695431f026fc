"""What `tidy` reports, and what `--apply` would do about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mdmem.formats.notes import Note
from mdmem.store import dismissals
from mdmem.store.write import Change
from mdmem.text import one_line


@dataclass(frozen=True)
class Finding:
    """A reported fault. `notes` are ids and `texts` their words. `safe` is whether `--apply` mends it outright.

    `status` is "found", "applied", or "held" once it waits for review.
    """

    id: str
    kind: str
    reason: str
    command: str
    path: str
    notes: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    safe: bool = False
    status: str = "found"


class Fault(NamedTuple):
    """A finding and what `--apply` does about it. With neither `mend` nor `proposal`, only a person can mend it."""

    finding: Finding
    notes: tuple[Note, ...] = ()
    mend: Callable[[Change], object] | None = None
    proposal: Note | None = None


def fault(
    kind: str,
    reason: str,
    command: str,
    *notes: Note,
    path: str = "",
    about: tuple[str, ...] = (),
    id: str = "",
    mend: Callable[[Change], object] | None = None,
    proposal: Note | None = None,
) -> Fault:
    """Builds a fault. `about` goes into its id, to tell it from others of its kind where its notes do not."""
    ids = tuple(note.id for note in notes)
    id = id or dismissals.id_of(kind, *sorted(ids), *about)
    texts = tuple(one_line(note.text, 300) for note in notes)
    finding = Finding(id, kind, reason, command, path or notes[0].path, ids, texts, bool(mend))
    return Fault(finding, notes, mend, proposal)
