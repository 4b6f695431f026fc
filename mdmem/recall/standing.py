"""Which notes most deserve a place in the start-up block: by their kind, their use and their age."""

from collections import Counter
from datetime import date, timedelta

from mdmem.formats.notes import Note
from mdmem.store import events
from mdmem.store.workspace import Workspace

# A rule bears on tasks that do not name it. A reference is looked up when it is needed.
KINDS = {"preference": 1.0, "decision": 1.0, "lesson": 1.0, "project": 0.5, "reference": 0.0}
USED, MUCH_USED = 3, 10  # Steps this coarse keep the block the same from one turn to the next.
_DAYS = 90
_BEST = 3  # of the notes that a turn was given, those that count as used


def of(workspace: Workspace, newest_first: list[Note]) -> dict[str, float]:
    """Returns each note's worth by its id."""
    uses = _uses(workspace)

    def worth(note: Note, place: int) -> float:
        importance = KINDS.get(note.type, 0.5) + note.locked - 0.5 * (note.confidence == "low")
        use = 1.5 * (uses[note.id] >= USED) + (uses[note.id] >= MUCH_USED)
        return importance + use + 1.2 * 10 / (10 + place)

    return {note.id: worth(note, place) for place, note in enumerate(newest_first)}


def _uses(workspace: Workspace) -> Counter[str]:
    """Counts the turns that each note answered. To be loaded at start-up is no use, or it would keep its own place."""
    uses: Counter[str] = Counter()
    for event in events.read(workspace, since=(date.today() - timedelta(_DAYS)).isoformat(), quiet=True):
        weight = {"turn": 1, "action": 1, "helped": USED}.get(event["kind"], 0)
        uses.update({str(id): weight for id in event.get("notes", ())[:_BEST]})
    return uses
