"""Which notes to mark as possibly stale. git is asked each time, unless that has proved slow here."""

import time
from typing import TYPE_CHECKING

from mdmem import disk
from mdmem.formats.notes import Values
from mdmem.index.records import digest_of
from mdmem.store import dismissals
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.text import mentions

if TYPE_CHECKING:
    from mdmem.recall.outgrown import Outgrown

_CACHE_VERSION = 1
RECALL_SECONDS = 0.5
_SLOW_SECONDS = 0.1
_SLOW_ANSWER_LASTS = 600  # seconds

# For each note as it is worded: until when this need not be asked again, and the finding's id and reason, if any.
Known = dict[int, tuple[float, str, str]]


def finding_id(note_id: str, found: "Outgrown") -> str:
    return dismissals.id_of("outgrown", note_id, found.subject, found.how)


def examine(workspace: Workspace, notes: list[Values], seconds: float) -> "dict[str, Outgrown] | None":
    """Returns how the code has outgrown the project's notes, by id, and caches that. None if git was too slow."""
    from mdmem.recall import outgrown
    from mdmem.store.codebase import TooSlow

    if not workspace.project or not workspace.checkout:
        return {}
    start, known = time.time(), _load(workspace.project)
    dismissed = dismissals.read(workspace.stores)
    try:
        found = outgrown.examine(workspace.checkout, notes, seconds, lambda *pair: finding_id(*pair) not in dismissed)
    except TooSlow:
        found = None
    until = start + _SLOW_ANSWER_LASTS if time.time() - start > _SLOW_SECONDS and seconds <= RECALL_SECONDS else 0.0
    updated = dict(known)
    for note in notes:
        change = (found or {}).get(note["id"])
        last = known.get(_key(note), (0, "", ""))[1:] if found is None else ("", "")
        updated[_key(note)] = (until, finding_id(note["id"], change), change.reason) if change else (until, *last)
    if (updated := {key: entry for key, entry in updated.items() if entry[0] > start or entry[1]}) != known:
        disk.save_cache(workspace.project.cache / "stale", _CACHE_VERSION, updated)
    return found


def marks(workspace: Workspace, notes: list[Values]) -> dict[str, str]:
    """Returns a "possibly stale" mark for each of the project's notes that needs one, by id."""
    notes = [note for note in notes if any(mentions.of(note))]
    if not notes or not workspace.project:
        return {}
    known = _load(workspace.project)
    due = [note for note in notes if known.get(_key(note), (0,))[0] < time.time()]
    found = examine(workspace, due, RECALL_SECONDS) if due else {}
    if found is None:
        workspace.warn("git is slow here, so notes are marked as stale only where `mdmem tidy` has found that.")
    fresh = {id: (finding_id(id, change), change.reason) for id, change in (found or {}).items()}
    return _marks(workspace, _remembered(workspace.project, notes) | fresh)


def last_known(workspace: Workspace, notes: list[Values]) -> dict[str, str]:
    """Returns the staleness marks that are in the cache, by note id, without asking git."""
    return _marks(workspace, _remembered(workspace.project, notes)) if workspace.project else {}


def _remembered(store: Store, notes: list[Values]) -> dict[str, tuple[str, str]]:
    known = _load(store)
    entries = ((note["id"], known.get(_key(note))) for note in notes if known)
    return {id: entry[1:] for id, entry in entries if entry and entry[1]}


def _marks(workspace: Workspace, findings: dict[str, tuple[str, str]]) -> dict[str, str]:
    dismissed = dismissals.read(workspace.stores) if findings else set()
    return {id: f"possibly stale: {reason}" for id, (finding, reason) in findings.items() if finding not in dismissed}


def _key(note: Values) -> int:
    return digest_of("\0".join([note["id"], note["text"], *note.get("files", ())]))


def _load(store: Store) -> Known:
    return disk.load_cache(store.cache / "stale", _CACHE_VERSION) or {}
