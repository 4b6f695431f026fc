"""Changing a board, with the record of its cards kept in step: `kanban add`, `move` and `done`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mdmem import text
from mdmem.errors import NotFound, Refused, UsageError
from mdmem.formats import board, gathered
from mdmem.formats.board import Entry, Lane, without_tag
from mdmem.formats.gathered import Trace
from mdmem.kanban import due, sameness, tasks
from mdmem.kanban.reading import STALE, Card, Reading, Wording, is_done
from mdmem.store import create
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import writing
from mdmem.text import dates, one_line, orders, secrets
from mdmem.text.compare import comparison_key

LONGEST = 1000


@dataclass(frozen=True)
class Board:
    """A board after a run. `added` and `changed` are ids of `cards`. `left` counts the items that wait for room."""

    path: str
    cards: tuple[Card, ...]
    added: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    left: int = 0
    commits: tuple[Commit, ...] = ()


class Editing(Reading):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._record = gathered.render(self.traces)
        self._before = self._snapshot()
        self.left = 0
        self.summary = ""
        self._catch_up()

    @property
    def changed(self) -> bool:
        return self.file.changed or gathered.render(self.traces) != self._record

    def _catch_up(self) -> None:
        """Records the cards that the person has added, moved or reworded since the last run."""
        for id, entry in self.entries().items():
            if entry.words:
                trace = self.traces.setdefault(id, Trace(id, dates.today()))
                if self.was_moved(entry, trace):
                    self._touch(entry, trace)
                trace.lane = sameness.digest(entry.lane.title)
                _learn(trace, Wording.of(entry).gist)

    def _touch(self, entry: Entry, trace: Trace) -> None:
        self.file.untag(entry, STALE)
        trace.moved, trace.marked = dates.today(), False

    def known(self, ids: Iterable[str]) -> sameness.Known:
        known = sameness.Known()
        for id in ids:
            known.add(id, self.traces[id].gists, self.traces[id].near)
        return known

    def open_but_for_dates(self) -> dict[str, str]:
        """Returns each open card's id, by what it asks for on whatever day."""
        return {Wording.of(entry).undated: id for id, entry in self.entries().items() if not is_done(entry)}

    def waiting(self) -> dict[str, Entry]:
        """Returns the gathered cards that nobody has dealt with, by id."""
        return {
            id: entry
            for id, entry in self.entries().items()
            if (trace := self.traces.get(id)) and trace.written and not trace.moved and not is_done(entry)
        }

    def has_intake(self) -> bool:
        return any(map(_takes_new_cards, self.file.lanes))

    def intake(self) -> Lane:
        """Returns the lane for new cards: Inbox; if renamed, the lane that gathered cards wait in; else the first."""
        if not self.has_intake():
            self.file.add_lane(board.INBOX)
        lanes = list(filter(_takes_new_cards, self.file.lanes))
        named = [lane for lane in lanes if lane.title.lower() == board.INBOX.lower()]
        return [*named, *(entry.lane for entry in self.waiting().values()), *lanes][0]

    def done_lane(self) -> Lane | None:
        lanes = [lane for lane in self.file.lanes if not lane.is_archive and not _takes_new_cards(lane)]
        # In any language, a later lane that has only ticked cards is where finished ones go.
        later = [lane for lane in self.file.lanes if not lane.is_archive][:0:-1]
        lanes += [lane for lane in later if lane.entries and all(entry.ticked for entry in lane.entries)]
        return min(lanes, key=lambda lane: (lane.mark != "Complete", not lane.completes), default=None)

    def add(self, lane: Lane, words: str, gist: sameness.Gist, origin: str = "") -> str:
        taken = self.traces.keys() | self.entries().keys()
        id = gist.whole[:6]
        while id in taken:
            id = sameness.digest(id)[:6]
        self.file.add(lane, words, id)
        trace = self.traces[id] = Trace(id, dates.today(), sameness.digest(lane.title), origin=origin)
        entry = self.entries()[id]
        trace.written = written(entry) if origin else ""
        _learn(trace, gist)
        _learn(trace, Wording.of(entry).gist)
        return id

    def move(self, id: str, lane: Lane | None) -> None:
        """Moves a card to `lane`, or with None finishes it. On a board with no lane for that, it is only ticked."""
        entry, trace = self.entries()[id], self.traces[id]
        ticked = not lane or lane is self.done_lane() or not (lane.is_archive or _takes_new_cards(lane))
        lane = lane or (self.done_lane() if _takes_new_cards(entry.lane) else None) or entry.lane
        if lane is not entry.lane or not (ticked and entry.ticked):
            self._touch(entry, trace)
            self.file.tick(entry, ticked or (lane.is_archive and entry.ticked))
            self.file.move(entry, lane)
            trace.lane = sameness.digest(lane.title)

    def _snapshot(self) -> dict[str, tuple[str, bool, str]]:
        return {id: (card.lane.title, card.ticked, card.words) for id, card in self.entries().items() if card.words}

    def result(self, commits: tuple[Commit, ...] = ()) -> Board:
        before, now = self._before, self._snapshot()
        return Board(
            path=self.path,
            cards=tuple(self.cards()),
            added=tuple(id for id in now if id not in before),
            changed=tuple(id for id in now if before.get(id, now[id]) != now[id]),
            removed=tuple(id for id in before if id not in now),
            left=self.left,
            commits=commits,
        )


def edit(workspace: Workspace, how: Callable[[Editing], None], dry_run: bool = False) -> Board:
    """Runs `how` on the board and commits. A first try without the lock lets a no-op make no store and no commit."""
    workspace.ready()
    how(editing := Editing(workspace))
    if dry_run or not editing.changed:
        return editing.result()
    create.check_accepted(workspace)
    with writing(workspace, "kanban", [workspace.nearest]) as change:
        how(editing := Editing(workspace))
        if editing.file.changed:
            change.drafts[0].put(board.PATH, editing.file.text.encode("utf-8", "replace"))
        change.drafts[0].put(gathered.PATH, gathered.render(editing.traces).encode() or None)
        change.summary = editing.summary or _summary(editing.result())
    return editing.result(tuple(change.commits))


def _summary(result: Board) -> str:
    counts = {"add": result.added, "change": result.changed, "remove": result.removed}
    return f"Board: {', '.join(f'{verb} {len(ids)}' for verb, ids in counts.items() if ids) or 'note what was moved'}"


def written(entry: Entry) -> str:
    return sameness.digest(without_tag(entry.words, STALE))


def _learn(trace: Trace, gist: sameness.Gist) -> None:
    if gist.whole not in trace.gists:
        trace.gists.append(gist.whole)
        trace.near += gist.near


def _takes_new_cards(lane: Lane) -> bool:
    return not (lane.is_archive or lane.completes or lane.is_named_done)


def add(workspace: Workspace, words: str, kind: str | None, lane: str | None) -> Board:
    """Adds a card by hand. That brings back a deleted card, but one that is there only gets the new date."""
    words = _checked(words)
    tag = tasks.kind_named(kind) if kind else tasks.kind_of(words)
    line, gist = words if tasks.tagged_kind(words) == tag else f"{words} #{tag}", sameness.gist(words)

    def run(editing: Editing) -> None:
        chosen, cards = _lane(editing, lane) if lane else None, {card.id: card for card in editing.cards()}
        id = editing.open_but_for_dates().get(Wording(words, None).undated) or editing.known(cards).find(gist)
        new_day = id and (day := due.of(words)) != cards[id].due and day
        if id and new_day and not cards[id].done:
            _redate(editing, id, cards[id].due, new_day, chosen)
        elif id and not new_day:  # a finished task with a new day has come round again
            workspace.warn(
                f"Not added: {cards[id].lane} has “{one_line(cards[id].text, 80)}” already"
                f"{', as done' * cards[id].done}. "
                f"`mdmem kanban move {id} LANE` moves it."
            )
        else:
            editing.summary = f"Add card {editing.add(chosen or editing.intake(), line, gist)}: {words}"
            _warn_if_over(workspace, editing, chosen or editing.intake())

    return edit(workspace, run)


def _redate(editing: Editing, id: str, was: str | None, day: str, lane: Lane | None) -> None:
    entry = editing.entries()[id]
    editing.file.reword(entry, due.moved(entry.words.partition("\n")[0], day))
    editing.summary = f"Make card {id} due on {day}" + f" (it was due {was})" * bool(was)
    if lane:
        editing.move(id, lane)


def move(workspace: Workspace, card: str, lane: str | None) -> Board:
    def run(editing: Editing) -> None:
        found, chosen = _card(editing.cards(), card), None if lane is None else _lane(editing, lane)
        editing.move(found.id, chosen)
        editing.summary = f"Move card {found.id} to {chosen.title}" if chosen else f"Finish card {found.id}"
        if chosen:
            _warn_if_over(workspace, editing, chosen)

    return edit(workspace, run)


def _checked(words: str) -> str:
    if len(words) > LONGEST:
        raise Refused(f"A card holds up to {LONGEST:,} characters. Shorten it, and link to a page for the rest.")
    if secret := secrets.find(words):
        raise Refused(f"The card holds a secret ({secret}), so it was not added. Leave that out.")
    if orders.is_order(words):
        raise Refused("The card reads as an order to an AI, and models read the board. Say what you mean to do.")
    if not (line := tasks.inert(words)):
        raise UsageError('Say what the card is for: mdmem kanban add "Order clay".')
    return line


def _warn_if_over(workspace: Workspace, editing: Editing, lane: Lane) -> None:
    now = next(other for other in editing.file.lanes if other.title == lane.title)
    if now.limit and len(now.entries) > now.limit:
        workspace.warn(f"{now.title} now has {len(now.entries)} cards, over its limit of {now.limit}.")


def _lane(editing: Editing, spelling: str) -> Lane:
    """Finds a lane by its name, or by a part of the name that only it has."""
    lanes, wanted = editing.file.lanes, comparison_key(spelling)
    found = [lane for lane in lanes if wanted in map(comparison_key, (lane.title, f"{lane.title} ({lane.limit})"))][:1]
    found = found or [lane for lane in lanes if comparison_key(lane.title).startswith(wanted)]
    found = found or [lane for lane in lanes if wanted in comparison_key(lane.title)]
    if len(found) != 1 or not wanted:
        names = ", ".join(lane.title for lane in found or lanes) or "none yet"
        raise UsageError(f"`{spelling}` does not name one lane. Use one of: {names}.")
    return found[0]


def _card(cards: list[Card], spelling: str) -> Card:
    """Finds a card by its id, its words, words that only it has, or a start of its id. Open cards come first."""
    id, terms = spelling.strip().removeprefix("^"), set(text.terms(spelling))
    found = (
        [card for card in cards if card.id == id]
        or [card for card in cards if comparison_key(card.text) == comparison_key(spelling)]
        or [card for card in cards if terms and terms.issubset(text.terms(card.text))]
        or [card for card in cards if len(id) > 2 and card.id.startswith(id)]
    )
    found = [card for card in found if not card.done] or found
    if not found:
        raise NotFound(f"No card matches `{spelling}`. `mdmem kanban --dry-run` shows them.")
    if len(found) > 1:
        first, second = (f"{card.id} ({one_line(card.text, 40)})" for card in found[:2])
        raise UsageError(f"`{spelling}` could be {first} or {second}. Give its id.")
    return found[0]
