"""`ledger`: what the memory has cost and what it has been used for. It reports counts, and estimates nothing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from mdmem.errors import UsageError
from mdmem.formats.notes import Note
from mdmem.recall.startup import in_force
from mdmem.store import events
from mdmem.store.events import Event
from mdmem.store.workspace import Workspace
from mdmem.text import one_line

LISTED = 5


@dataclass(frozen=True)
class Tally:
    """Totals. `tiers` counts turns at tiers 0 to 3. `tokens` is what they sent; `searching` what a search with no gate
    would have sent, and `everything` what loading every searched file would have.

    `consolidation_cost` is in dollars, for the calls whose price is known; `unpriced` counts the others.
    """

    name: str
    turns: int
    tiers: tuple[int, ...]
    tokens: int
    searching: int
    everything: int
    startup_tokens: int
    consolidation_tokens: int
    consolidation_cost: float
    unpriced: int
    helped: int
    wrong: int
    upkeep_minutes: float


@dataclass(frozen=True)
class Use:
    id: str
    text: str
    count: int


@dataclass(frozen=True)
class Ledger:
    """The report. Weeks are named by their Monday. `never_used` has the oldest few of `never_used_count` notes."""

    since: str
    total: Tally
    weeks: tuple[Tally, ...]
    surfaces: tuple[Tally, ...]
    most_used: tuple[Use, ...]
    never_used: tuple[Use, ...]
    never_used_count: int


def ledger(workspace: Workspace, weeks: int, everywhere: bool) -> Ledger:
    if not 0 < weeks <= 5200:
        raise UsageError("Give a number of weeks from 1 to 5,200.")
    mondays = [_monday((date.today() - timedelta(weeks=back)).isoformat()) for back in reversed(range(weeks))]
    ever = list(events.read(workspace, everywhere=True))
    project = events.project_of(workspace)
    recent = [event for event in ever if event["time"][:10] >= mondays[0]]
    counted = [event for event in recent if everywhere or event.get("project") == project]
    by_week = _grouped(counted, lambda event: _monday(event["time"]))
    by_surface = _grouped(counted, lambda event: " ".join(filter(None, [event.get("surface"), event.get("agent")])))
    places = workspace.everywhere() if everywhere else [workspace]
    live = {note.id: note for place in places for note in in_force(place.notes())}
    uses, used = _uses([event for event in counted if event["kind"] != "start"]), _uses(ever)
    on_demand = (note for note in live.values() if not note.pinned and note.type != "preference")  # not always loaded
    never = sorted((note for note in on_demand if note.id not in used), key=lambda note: note.created or "")
    return Ledger(
        since=counted[0]["time"][:10] if counted else mondays[0],
        total=_tally("total", counted),
        weeks=tuple(_tally(day, by_week.get(day, [])) for day in mondays if by_week and day >= min(by_week)),
        surfaces=tuple(sorted((_tally(*group) for group in by_surface.items()), key=lambda tally: -tally.turns)),
        most_used=tuple([_use(live[id], count) for id, count in uses.most_common() if id in live][:LISTED]),
        never_used=tuple(_use(note, 0) for note in never[:LISTED]),
        never_used_count=len(never),
    )


def _monday(time: str) -> str:
    day = date.fromisoformat(time[:10])
    return (day - timedelta(day.weekday())).isoformat()


def _grouped(counted: list[Event], key: Callable[[Event], str]) -> dict[str, list[Event]]:
    groups: dict[str, list[Event]] = {}
    for event in counted:
        groups.setdefault(key(event), []).append(event)
    return groups


def _uses(counted: list[Event]) -> Counter[str]:
    return Counter(str(id) for event in counted if event["kind"] != "wrong" for id in event.get("notes", ()))


def _use(note: Note, count: int) -> Use:
    return Use(note.id, one_line(note.text, 200), count)


def _tally(name: str, counted: list[Event]) -> Tally:
    kinds = _grouped(counted, lambda event: str(event["kind"]))
    turns, calls = kinds.get("turn", []), kinds.get("consolidate", [])

    def total(kind: str, key: str) -> float:
        return float(sum(event.get(key, 0) for event in kinds.get(kind, ())))

    return Tally(
        name=name,
        turns=len(turns),
        tiers=tuple(sum(turn.get("tier") == tier for turn in turns) for tier in range(4)),
        tokens=int(total("turn", "tokens")),
        searching=int(total("turn", "searching")),
        everything=int(total("turn", "everything")),
        startup_tokens=int(total("start", "tokens")),
        consolidation_tokens=int(total("consolidate", "tokens")),
        consolidation_cost=round(total("consolidate", "cost"), 6),
        unpriced=sum("cost" not in call for call in calls),
        helped=len(kinds.get("helped", ())),
        wrong=len(kinds.get("wrong", ())),
        upkeep_minutes=total("upkeep", "minutes"),
    )
