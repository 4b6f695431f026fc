"""The start-up block: what a model is given before the first message.

Nothing in it depends on the message, and it changes only when other notes are picked, so prompt caches hit.
"""

import re
from typing import NamedTuple

from mdmem import text
from mdmem.errors import Refused
from mdmem.formats import sections, working
from mdmem.formats.notes import Note
from mdmem.recall import facts, frame, staleness, standing
from mdmem.recall.facts import Fact
from mdmem.store import agents, stamps
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.text import one_line

# What each part is sure of. Whatever a part leaves unused goes to the others, in this order.
SHARES = {"project": 0.45, "shared": 0.3, "router": 0.25}
_FULL_ENOUGH = (
    0.8  # Lines for notes fill the block only so far: tokens are better spent on the notes that each message calls for.
)
_ROUTER_LINE = 280
_SECTIONS = ("Working memory", "Handoff", "Your own notes", "Pinned", "Preferences", "Notes, newest first")
_LEFT_OUT = "({:,} more entries were left out; search memory to find them.)"


class Entry(NamedTuple):
    part: str
    section: str
    text: str
    note: str = ""
    whole: bool = True
    worth: float = 0


class StartUp(NamedTuple):
    text: str
    given: tuple[str, ...]  # every note that has a line
    whole: frozenset[str]  # those whose line says all that they do
    held: int  # notes that wait for review


def block(workspace: Workspace, budget: int) -> StartUp:
    notes = workspace.notes()
    live = in_force(notes)
    past = past_facts(notes)
    entries = [entry for store in workspace.stores for entry in _file_entries(workspace, store, past)]
    entries += _note_entries(workspace, live)
    chosen = _choose(entries, budget)
    lines = []
    for section in _SECTIONS:
        found = [entry.text for entry in chosen if entry.section == section]
        lines += [f"## {section}", *found] if found else []
    if len(chosen) < len(entries):
        lines.append(_LEFT_OUT.format(len(entries) - len(chosen)))
    given = [entry for entry in chosen if entry.note]
    whole = frozenset(entry.note for entry in given if entry.whole)
    held = sum(note.state == "held" for note in notes)
    return StartUp(frame.framed("\n".join(lines)) if lines else "", tuple(entry.note for entry in given), whole, held)


def in_force(notes: list[Note]) -> list[Note]:
    """Returns the live notes, without the shared ones that this project overrides."""
    live = [note for note in notes if note.state == "live"]
    overridden = tuple(target for note in live if note.scope == "project" for target in note.overrides)
    return [note for note in live if note.scope == "project" or not note.id.startswith(overridden)]


def _file_entries(workspace: Workspace, store: Store, past: list[Fact]) -> list[Entry]:
    files = {"Working memory": working.WORKING_MEMORY, "Handoff": working.HANDOFF}
    if workspace.agent:
        files["Your own notes"] = agents.path_of(workspace.agent)
    entries = []
    for section, path in files.items():
        content = current(workspace, store, path, past)
        if section == "Working memory" and store is workspace.project:
            content = working.without_steps_of(content, current(workspace, store, working.HANDOFF, []))
        elif section == "Working memory":
            content = working.with_marks(content, _gone(workspace), "its folder has been moved or deleted")
        if section == "Your own notes":
            content = agents.with_ids(store, workspace.agent or "", content)
        entries += [Entry(store.scope, section, entry) for entry in working.entries(content)]
    return entries


def _gone(workspace: Workspace) -> set[str]:
    """Returns the names of projects that were on this machine. Their lines stay: another machine may have them."""
    is_there = [(known.project.name, known.project.exists()) for known in workspace.config.stores]
    return {name for name, exists in is_there if not exists and (name, True) not in is_there}


def past_facts(notes: list[Note]) -> list[Fact]:
    live = {note.id: vars(note) for note in in_force(notes)}
    # What the assistant found may wait for review; the step that follows from it still belongs in the handoff.
    gone = (note for note in notes if note.id not in live and (note.state, note.source) != ("held", "assistant"))
    return [Fact.of(*past) for past in facts.past(map(vars, gone), live.values())]


def current(workspace: Workspace, store: Store, path: str, past: list[Fact]) -> str:
    """Returns a hand-kept file without the lines of our section that repeat a fact that has died since its summary."""
    try:
        content = store.read(path)
    except Refused as error:
        workspace.warn(str(error))
        return ""

    def kept(line: str) -> str:
        project = re.match(r"- \*\*.+?\*\* \(([\d-]+)\)", line)
        start, words = (project[0], line[project.end() :]) if project else ("", line)
        # A line of working memory names no conversation, so it may come from any of its day.
        origins = {fact.session for fact in past if project and fact.session.startswith(project[1])}
        origins.add(working.line_session(line, content) or "-")
        stays = not line.startswith("- ") or all(facts.without(past, words, origin) == words for origin in origins)
        return line if stays else start

    lines = sections.read(content).split("\n")
    section = "\n".join(kept(line) for line in lines if kept(line) or not line)
    return sections.replace(content, section) if any(lines) else content


def _note_entries(workspace: Workspace, live: list[Note]) -> list[Entry]:
    newest = stamps.newest_first(workspace, live)
    stale, worth, entries = staleness.last_known(workspace, list(map(vars, live))), standing.of(workspace, newest), []
    for note in sorted(newest, key=lambda note: (not note.pinned, note.type != "preference")):
        section = "Pinned" if note.pinned else "Preferences" if note.type == "preference" else _SECTIONS[-1]
        routed = section == _SECTIONS[-1]
        words, about = one_line(note.text, _ROUTER_LINE if routed else 10**6), []
        if note.type == "preference" and note.scope == "project":
            about.append("this project")
        if note.type == "preference" and not workspace.is_person(note.author):
            about.append(f"{note.author}'s")
        about += [(note.created or "")[:10] * routed, frame.expiry(note.expires)]  # or "next Tuesday" means nothing
        line, part = frame.note_line(words, note.id, *about, stale.get(note.id)), "router" if routed else note.scope
        entries.append(Entry(part, section, line, note.id, not words.endswith("…"), worth[note.id]))
    return entries


def _choose(entries: list[Entry], budget: int) -> list[Entry]:
    sections_used = {entry.section for entry in entries}
    overhead = frame.framed("".join(f"## {section}\n" for section in sections_used) + _LEFT_OUT.format(len(entries)))
    total = room = 4 * budget - len(overhead)
    costs = [text.width(entry.text) + 1 for entry in entries]
    chosen: set[int] = set()
    for sure in (True, False):
        for part, share in SHARES.items():
            spare = int(total * (1 - _FULL_ENOUGH)) * (part == "router")
            allowed = int(total * share) if sure else room - spare
            for at in _by_need(entries, part):
                if at not in chosen and costs[at] <= allowed:
                    chosen.add(at)
                    allowed, room = allowed - costs[at], room - costs[at]
    return [entries[at] for at in sorted(chosen)]


def _by_need(entries: list[Entry], part: str) -> list[int]:
    """Orders a part's entries: pinned notes, then the sections in turn, so one long file cannot crowd out the rest."""
    counts: dict[str, int] = {}
    order = []
    for at, entry in sorted(enumerate(entries), key=lambda pair: -pair[1].worth):
        if entry.part == part:
            counts[entry.section] = counts.get(entry.section, 0) + 1
            order.append((0 if entry.section == "Pinned" else counts[entry.section], at))
    return [at for _, at in sorted(order)]
