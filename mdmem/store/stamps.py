"""The order in which this machine gave out time stamps. Unlike the stamps, it holds when the clock has been wrong."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mdmem import disk
from mdmem.store import events
from mdmem.store.workspace import Workspace
from mdmem.text import dates

if TYPE_CHECKING:
    from mdmem.formats.notes import Note

T = TypeVar("T")
N = TypeVar("N", bound="Note")
_MOST_BYTES = 256 * 1024  # some 10,000 stamps; older ones are compared by what they say


def _file(workspace: Workspace) -> Path:
    return workspace.config.state / "stamps"


def now(workspace: Workspace) -> str:
    """Returns the time, and records it as later than all that came before."""
    stamp, file = dates.now(), _file(workspace)
    with suppress(OSError):  # the stamp then speaks for itself
        if workspace.config.home.is_dir():  # a dry run makes no home
            events.append_line(file, stamp)
        if file.stat().st_size > 2 * _MOST_BYTES:
            disk.write(file, file.read_bytes()[-_MOST_BYTES:], durable=False)
    return stamp


class Order:
    def __init__(self, workspace: Workspace) -> None:
        try:
            given = _file(workspace).read_text("ascii", "replace").split()
        except OSError:
            given = []
        self._places: dict[str | None, int] = {stamp: at for at, stamp in enumerate(given)}

    def is_later(self, stamp: str | None, than: str | None) -> bool:
        first, second = self._places.get(stamp), self._places.get(than)
        return dates.is_later(stamp, than) if first is None or second is None else first > second

    def oldest_first(self, things: list[T], stamp: Callable[[T], str | None]) -> list[T]:
        """Sorts by time, and then puts those that were stamped here in their true order among themselves."""
        by_time = sorted(things, key=lambda thing: dates.moment_of(stamp(thing)))
        ours = [thing for thing in by_time if stamp(thing) in self._places]
        in_order = iter(sorted(ours, key=lambda thing: self._places[stamp(thing)]))
        return [next(in_order) if stamp(thing) in self._places else thing for thing in by_time]


def newest_first(workspace: Workspace, notes: Iterable[N]) -> list[N]:
    by_id = sorted(notes, key=lambda note: note.id)
    return Order(workspace).oldest_first(by_id, lambda note: note.created)[::-1]
