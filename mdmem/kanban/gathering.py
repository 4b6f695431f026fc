"""A run of `kanban`: find the action items of a store and its mounts, add the new ones, and mark what is stale."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from mdmem.errors import Refused
from mdmem.formats import board, documents, sections, summaries, working
from mdmem.formats.board import has_tag
from mdmem.formats.summaries import Summary
from mdmem.kanban import sameness, tasks
from mdmem.kanban.editing import Board, Editing, edit, written
from mdmem.kanban.reading import GONE, STALE, Wording, is_done
from mdmem.kanban.tasks import Task
from mdmem.recall import facts
from mdmem.recall.facts import Fact
from mdmem.recall.pages import Page, Pages
from mdmem.store.workspace import Workspace
from mdmem.text import dates, orders, secrets, wikilinks

# The cap is on cards that wait and not on a run, or a daily run would pour the whole backlog in.
MOST_WAITING = 20
MOST_WAITING_IF_FRESH = 30  # so that a backlog does not keep this week's items out
MOST_OF_A_PAGE = 5
SUMMARY_DAYS = 30  # an older conversation's next step has been overtaken
FRESH_DAYS = 7
_NOTE = "note-"
_PASSED_OVER = re.compile(
    r"(?i)(?:^|/)[\W\d_]*(?:archive[ds]?|clippings)/|(?<![a-z])template[rs]?(?:/|\.\w+$)|\.excalidraw\.md$"
)
_NOT_A_SOURCE = ("planning/", "agents/", "transcripts/", "inbox/", "archive/", "MEMORY.md")
_PAGE_TAGS = {"to-read": "Read", "to-watch": "Watch", "to-try": "Try", "to-contact": "Contact"}


class Item(NamedTuple):
    words: str
    state: str  # open, ticked, dead (it repeats a dead note) or unsafe
    origin: str
    link: str
    source: str
    fresh: bool

    @property
    def gist(self) -> sameness.Gist:
        return sameness.gist(self.words)


class _ActionItems:
    """The action items of the nearest store and its own mounts. None cross between a project and the shared store."""

    def __init__(self, workspace: Workspace) -> None:
        self._pages = Pages(workspace)
        owner = workspace.project.id if workspace.project else ""
        mounts = {mount.path for mount in workspace.mounts if mount.project == owner}
        own = [
            page
            for page in self._pages.all
            if page.source.store is workspace.nearest or (page.source.scope == "mount" and page.source.root in mounts)
        ]
        self._dead = [Fact.of(page.file.note) for page in self._pages.all if page.file.note and not page.live]
        self._live = {_origin(page) for page in own if page.live}
        found = [(page, *self._tasks(page)) for page in own if page.live and _is_source(page)]
        dated = [(_time(page, said), page, said, listed) for page, said, listed in found if listed]
        # The handoff repeats the latest summary and is soon replaced, so a card links to the summary.
        dated.sort(key=lambda row: (row[0], row[1].file.kind == "summary", row[1].citation), reverse=True)
        self.items = [item for row in dated for item in self._items(*row)]

    def has_died(self, origin: str) -> bool:
        """True if `origin` is a note that is no longer live. Never of a page, which may be on an absent drive."""
        return origin.startswith(_NOTE) and origin not in self._live

    def _tasks(self, page: Page) -> tuple[str, list[Task]]:
        """Returns when the page's tasks were written ("" if it does not say), and the tasks."""
        if note := page.file.note:
            is_rule = note["type"] in ("preference", "lesson", "decision")
            return note.get("created") or "", (tasks.in_markdown if is_rule else tasks.in_fact)(note["text"])
        if page.file.kind == "summary" and not _is_recent(page.file.date):
            return "", []
        content = page.source.read(page.file.path)
        if page.file.kind == "summary":
            return documents.salvage(content).date(page.file.path) or "", _of_summary(content)
        if page.file.kind == "generated":
            # The shared working memory's section repeats each project's next step, which is on that project's board.
            ours = _of_summary(sections.read(content)) if page.file.path == working.HANDOFF else []
            theirs, said = _of_document(sections.blanked(content)), working.handoff_origin(content)[1]
            return (said, [*theirs, *ours]) if ours and _is_recent(said) else ("", theirs)
        listed = _of_document(content) if tasks.MAY_HAVE_ONE.search(content) else []
        wished = [Task(f"{verb} {page.name}") for tag, verb in _PAGE_TAGS.items() if tag in page.file.tags]
        return page.file.date, [*wished, *listed]

    def _items(self, time: float, page: Page, said: str, listed: list[Task]) -> Iterator[Item]:
        # A vault's files all look new after a copy, so there only a date that is written counts.
        fresh = bool(said or page.source.store) and datetime.now().timestamp() - time < FRESH_DAYS * 86400
        source, session = self._pages.link_to(page), _session(page)
        for task in sorted(listed, key=lambda task: task.ticked):
            if (words := tasks.card_words(task.words)) and not re.search(r"\{\{|<%", task.words):
                yield Item(words, self._state(task, words, session), _origin(page), _link(page, source), source, fresh)

    def _state(self, task: Task, words: str, session: str | None) -> str:
        if task.ticked:
            return "ticked"
        if task.ordered or orders.is_order(words) or secrets.was_redacted(task.words) or secrets.find(words):
            return "unsafe"
        is_dead = session is not None and facts.without(self._dead, task.words, session) != task.words
        return "dead" if is_dead else "open"


def gather(workspace: Workspace, dry_run: bool, everywhere: bool) -> Board:
    if not everywhere:
        has_shared_mounts = workspace.project and any(not mount.project for mount in workspace.mounts)
        if has_shared_mounts and workspace.shared.read_bytes(board.PATH) is None:
            workspace.warn("Folders that are mounted with --shared feed the shared board: run `mdmem kanban --all`.")
        return _gather(workspace, dry_run)
    total = Board(str(workspace.nearest.root / board.PATH), ())
    for place in workspace.everywhere():
        try:
            result = _gather(place, dry_run)
        except Refused as error:
            workspace.warn(f"Skipped a board. {error}")
            continue
        sums = {key: getattr(total, key) + value for key, value in vars(result).items() if key != "path"}
        total = replace(total, **sums)
    return total


def _gather(workspace: Workspace, dry_run: bool) -> Board:
    workspace.ready()
    found = _ActionItems(workspace)
    if unsafe := {item.source for item in found.items if item.state == "unsafe"}:
        names = ", ".join(sorted(unsafe)[:3]) + (", …" if len(unsafe) > 3 else "")
        workspace.warn(f"Items with a secret or an order to an AI were passed over, in: {names}.")
    latest: dict[str, Item] = {}  # a task that is carried from day to day is as its newest page has it
    for item in found.items:
        if item.state in ("open", "ticked"):
            latest.setdefault(item.gist.whole, item)

    def run(editing: Editing) -> None:
        _follow(editing, found, latest)
        _add(editing, [item for item in latest.values() if item.state == "open"])
        _mark_stale(editing)

    return edit(workspace, run, dry_run)


def _follow(editing: Editing, found: _ActionItems, latest: dict[str, Item]) -> None:
    """Finishes or withdraws each card whose source was ticked or died. It does so once: a reopened card stays open."""
    states = {(item.origin, item.gist.whole): item.state for item in reversed(found.items)}
    for id, entry in editing.entries().items():
        trace = editing.traces.get(id)
        if not trace or not trace.origin or not trace.gists or is_done(entry):
            continue
        state, newest = states.get((trace.origin, trace.gists[0])), latest.get(trace.gists[0])
        if state == "ticked" or (newest and newest.state == "ticked"):
            editing.move(id, None)
            trace.origin = ""
        elif state == "dead" or found.has_died(trace.origin):
            _withdraw(editing, id)


def _withdraw(editing: Editing, id: str) -> None:
    """Tags a card whose source is gone. An untouched one is dropped and forgotten, so it returns if asked for again."""
    entry, trace = editing.entries()[id], editing.traces[id]
    if not trace.moved and written(entry) == trace.written:
        editing.file.remove(entry)
        del editing.traces[id]
    else:
        editing.file.tag(entry, GONE)
        trace.origin = ""


def _add(editing: Editing, items: list[Item]) -> None:
    known = editing.known(editing.traces)
    waiting = Counter(editing.traces[id].origin for id in editing.waiting())
    room, on_board = _room(editing), editing.open_but_for_dates()
    for item in items:
        if known.find(item.gist) or (undated := Wording(item.words, None).undated) in on_board:
            continue
        most = MOST_WAITING_IF_FRESH if item.fresh else MOST_WAITING
        if room > 0 and waiting.total() < most and waiting[item.origin] < MOST_OF_A_PAGE:
            tag = "" if tasks.tagged_kind(item.words) else f" #{tasks.kind_of(item.words)}"
            id = editing.add(editing.intake(), f"{item.words} ({item.link}){tag}", item.gist, item.origin)
            known.add(id, editing.traces[id].gists, editing.traces[id].near)
            waiting[item.origin] += 1
            on_board[undated] = id
            room -= 1
        else:
            editing.left += 1


def _room(editing: Editing) -> int:
    """Returns how many more cards the intake lane takes, under the limit that the person has set on it."""
    lane = editing.intake() if editing.has_intake() else None
    return lane.limit - len(lane.entries) if lane and lane.limit else MOST_WAITING_IF_FRESH


def _mark_stale(editing: Editing) -> None:
    for id, entry in editing.entries().items():
        if not (trace := editing.traces.get(id)):
            continue
        if not editing.is_stale(entry, trace):
            if trace.marked:
                editing.file.untag(entry, STALE)
                trace.marked = False
        elif not has_tag(entry.words, STALE):
            editing.file.tag(entry, STALE)
            trace.marked = True


def _is_source(page: Page) -> bool:
    path = page.file.path
    if page.source.store and path.startswith(_NOT_A_SOURCE):
        return False
    return bool(page.file.note) or not _PASSED_OVER.search(path)


def _is_recent(time: str) -> bool:
    day = dates.parse(time)
    return not day or dates.days_since(day) <= SUMMARY_DAYS


def _of_document(content: str) -> list[Task]:
    """Returns a document's tasks, or none if it is another board: those are on a board already."""
    document = documents.salvage(content)
    return [] if "kanban-plugin" in document.fields else tasks.in_markdown(document.body)


def _of_summary(content: str) -> list[Task]:
    summary = Summary._make(
        tuple(working.line_origin(line, "")[0] for line in lines) for lines in summaries.parse(content)
    )
    return [*map(Task, summary.next), *(Task(line, ticked=True) for line in summary.done)]


def _session(page: Page) -> str | None:
    """Returns the conversation that the page sums up, if it does."""
    if page.file.kind == "generated" and page.file.path == working.HANDOFF:
        return working.handoff_origin(page.source.read(page.file.path))[0] or None
    return page.name if page.file.kind == "summary" else None


def _time(page: Page, said: str) -> float:
    with suppress(OSError):
        return dates.moment_of(said) or os.stat(page.path).st_mtime
    return 0.0


def _origin(page: Page) -> str:
    return _NOTE + sameness.digest(page.id) if page.id else sameness.digest(page.citation)


def _link(page: Page, source: str) -> str:
    shown = f"note {page.id.removeprefix('mem_')[:6]}" if page.id and page.id.isidentifier() else page.name
    return wikilinks.render(source, shown) or f"[source]({quote(source, errors='replace')}.md)"
