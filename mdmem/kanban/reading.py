"""The cards of a board, with what is known of each."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from mdmem import disk
from mdmem.errors import Notify, Refused
from mdmem.formats import board
from mdmem.formats.board import BoardFile, Entry, has_tag, without_tag
from mdmem.formats.gathered import PATH, Trace, parse_line
from mdmem.kanban import due, sameness, tasks
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.text import dates, secrets, wikilinks

STALE, GONE = board.STALE, "source-gone"
STALE_DAYS = 14

_SOURCE = rf" \((?!!)(?:{wikilinks.PATTERN}|\[source\]\((?P<path>[^\s()]+)\.md\))\)"


@dataclass(frozen=True)
class Card:
    """A card. `source` is what its link leads to. `added` is None until a run has seen a card typed by hand."""

    id: str
    text: str
    lane: str
    kind: str
    source: str | None
    added: str | None
    done: bool
    stale: bool
    board: str
    archived: bool = False
    source_gone: bool = False
    due: str | None = None


class Wording(NamedTuple):
    text: str
    source: str | None

    @classmethod
    def of(cls, entry: Entry) -> "Wording":
        words = entry.words.replace("<br>", "\n")
        for tag in (*tasks.KINDS, STALE, GONE):
            words = without_tag(words, tag)
        link = next(reversed(list(re.finditer(_SOURCE, words))), None)
        if not link:
            return cls(words.strip(), None)
        source = unquote(link["path"]) if link["path"] else link[0][4:-3].partition("|")[0]
        return cls((words[: link.start()] + words[link.end() :]).strip(), source)

    @property
    def gist(self) -> sameness.Gist:
        """The gist of the card's first line. The other lines are remarks on it."""
        return sameness.gist(self.text.partition("\n")[0])

    @property
    def undated(self) -> str:
        return sameness.gist(due.without(self.text.partition("\n")[0])).whole


class Reading:
    """The nearest store's board as it is now."""

    def __init__(self, workspace: Workspace) -> None:
        store = workspace.nearest
        self.path = str(store.root / board.PATH)
        self.file = _read_board(store)
        self.traces = _read_traces(store, workspace.warn)
        if strays := self.file.strays:
            workspace.warn(f"{self.path} has {strays:,} task(s) under no heading. Put a `## Lane` above them.")

    def entries(self) -> dict[str, Entry]:
        """Returns the entries by id. One typed by hand gets its id from its words, so none need be written."""
        found: dict[str, Entry] = {}
        for entry in sorted(self.file.entries, key=lambda entry: not entry.block_id):
            id = first = entry.block_id or Wording.of(entry).gist.whole[:6]
            number = 1
            while id in found:
                number += 1
                id = f"{first}-{number}"
            found[id] = entry
        return dict(sorted(found.items(), key=lambda item: item[1].start))

    def cards(self) -> list[Card]:
        return [self._card(id, entry) for id, entry in self.entries().items() if entry.words]

    def _card(self, id: str, entry: Entry) -> Card:
        wording, trace = Wording.of(entry), self.traces.get(id)
        return Card(
            id=id,
            text=secrets.redact(wording.text),
            lane=entry.lane.title,
            kind=tasks.tagged_kind(entry.words) or tasks.kind_of(wording.text),
            source=wording.source,
            added=trace.added if trace else None,
            done=is_done(entry),
            stale=self.is_stale(entry, trace),
            board=self.path,
            archived=entry.lane.is_archive,
            source_gone=has_tag(entry.words, GONE),
            due=due.of(entry.words),
        )

    def was_moved(self, entry: Entry, trace: Trace) -> bool:
        """True if the card changed lanes or lost our stale tag since the last run. A vanished lane was only renamed."""
        lanes = {sameness.digest(lane.title) for lane in self.file.lanes} - {sameness.digest(entry.lane.title)}
        return trace.lane in lanes or (trace.marked and not has_tag(entry.words, STALE))

    def is_stale(self, entry: Entry, trace: Trace | None) -> bool:
        if is_done(entry) or (trace and self.was_moved(entry, trace)):
            return False
        if has_tag(entry.words, STALE) and not (trace and trace.marked):
            return True  # the person says so
        planned = re.findall(r"(?:@\{|@\[\[|[📅⏳🛫] ?)(\d{4}-\d\d-\d\d)", entry.words)
        days = [trace.moved or trace.added, *filter(None, map(dates.parse, planned))] if trace else [dates.today()]
        return dates.days_since(max(days)) >= STALE_DAYS


def is_done(entry: Entry) -> bool:
    lane = entry.lane
    return entry.ticked or lane.is_archive or lane.mark == "Complete" or lane.is_named_done


def cards(workspace: Workspace) -> list[Card]:
    """Returns the cards of the nearest store's board, in its order. Nothing is written."""
    workspace.ready()
    return Reading(workspace).cards()


def _read_traces(store: Store, warn: Notify) -> dict[str, Trace]:
    """Reads the record of cards and its sync copies: a card deleted on the other machine must not come back."""
    folder, _, name = PATH.partition("/")
    place = disk.inside(store.root, folder)
    names = os.listdir(place) if place and place.is_dir() else []
    copies = sorted(file for file in names if file != name and file.startswith("gathered") and file.endswith(".jsonl"))
    found = {}
    for path in [*(f"{folder}/{copy}" for copy in copies), PATH]:
        for number, line in enumerate((store.read_bytes(path) or b"").splitlines(), 1):
            if trace := parse_line(line):
                found[trace.id] = trace
            elif line.strip():
                warn(f"{store.root / path}:{number} cannot be read, so a card that you deleted may come back once.")
    return found


def _read_board(store: Store) -> BoardFile:
    try:
        return BoardFile(store.read_bytes(board.PATH))
    except UnicodeDecodeError as error:
        raise Refused(f"Cannot read {store.root / board.PATH}: it is not UTF-8. Save it as UTF-8.") from error
    except (OSError, Refused) as error:
        raise Refused(f"Cannot read {store.root / board.PATH}: {disk.cause(error)}.") from error
