"""A run of `briefing`: one report for each store, as sections and as Markdown, saved if wanted."""

from dataclasses import dataclass, replace
from datetime import datetime

from mdmem.errors import MdmemError, StoreError
from mdmem.formats import documents
from mdmem.recall import frame
from mdmem.reports.briefing import actions, changes, material
from mdmem.reports.briefing.connections import connections
from mdmem.reports.briefing.material import Item, Material, Period
from mdmem.store import sessions
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import writing
from mdmem.text import dates, one_line

MOST = 8
FEW = 5
# Each kind's heading, and where the rest of it is.
_HEADINGS = {
    "due": ("Due", "`mdmem kanban` shows"),
    "next": ("Next", "`mdmem` and `mdmem kanban` show"),
    "new": ("New notes", "`mdmem list` shows"),
    "replaced": ("Changed notes", "`mdmem log` shows"),
    "retired": ("Retired notes", "`mdmem list --archived` shows"),
    "conversations": ("Conversations", "sessions/ has"),
    "pages": ("Changed pages", ""),
    "connections": ("Connections that nobody linked", ""),
    "second_look": ("Worth a second look", ""),
    "stale_cards": ("Stale cards", "`mdmem kanban` shows"),
}
_AHEAD = ("due", "next")
_NEWS = ("new", "replaced", "retired", "conversations", "pages")


@dataclass(frozen=True)
class Section:
    """The items under one heading. `more` counts those that a cap left out."""

    kind: str
    items: tuple[Item, ...]
    more: int


@dataclass(frozen=True)
class Report:
    """One briefing. `store` is a project's name or "shared", `pending` counts conversations, `path` is its file."""

    store: str
    since: str
    sections: tuple[Section, ...]
    held: int
    pending: int
    path: str | None = None


@dataclass(frozen=True)
class Briefing:
    """The `reports` of one run, and as `text` the Markdown of them all."""

    text: str
    reports: tuple[Report, ...]
    commits: tuple[Commit, ...]


def briefing(workspace: Workspace, since: str | None, write: bool, everywhere: bool) -> Briefing:
    """Reports on this store, or on every one. A failure is raised last, so that the others are still reported."""
    reports: list[Report] = []
    commits: list[Commit] = []
    failure: MdmemError | None = None
    for place in workspace.everywhere() if everywhere else [workspace]:
        try:
            found, made = _saved(place, since, everywhere) if write else _read(place, since, everywhere)
        except StoreError as error:
            if failure:
                workspace.notify(str(error))
            failure = failure or error
            continue
        reports.append(found)
        commits += made
    result = Briefing("\n".join(map(markdown, reports)), tuple(reports), tuple(commits))
    if failure:
        failure.partial = result if reports else None
        raise failure
    return result


def _read(workspace: Workspace, since: str | None, alone: bool) -> tuple[Report, list[Commit]]:
    return report(Material(workspace, Period(workspace, since), alone))[0], []


def _saved(workspace: Workspace, since: str | None, alone: bool) -> tuple[Report, list[Commit]]:
    """Makes and saves a report. The commits are noted before reading, so a change meanwhile is told twice, not lost."""
    store, covered = workspace.nearest, Period(workspace, since)
    with writing(workspace, "briefing"):
        pass  # commits hand edits, or the next briefing would find them new again
    created, seen = datetime.now().astimezone().isoformat(timespec="milliseconds"), material.heads(workspace)
    found, looked_at = report(Material(workspace, covered, alone))
    header = {"created": created, "author": workspace.person.name, "since": found.since, "seen": seen}
    body = markdown(without_shared(found) if workspace.project else found)
    with writing(workspace, "briefing", [store]) as change:
        draft = change.draft(store.scope)
        path = draft.free(material.FOLDER, f"{dates.today()}.md")
        draft.write(path, documents.render(header | {"second_look": looked_at}, body))
        change.summary = f"Save the briefing {path}"
    return replace(found, path=str(store.root / path)), change.commits


def report(material: Material) -> tuple[Report, list[str]]:
    """Returns the report, and the keys of the notes that it offers for a second look."""
    workspace = material.workspace
    new, pages = changes.new_notes(material), changes.changed_pages(material)
    talks, cards = changes.conversations(material), actions.open_cards(material)
    looks = actions.second_look(material, new)
    sections = [
        _capped("due", actions.due_cards(cards), MOST),
        _capped("next", actions.next_actions(material, cards), MOST),
        _capped("new", changes.added(new), MOST),
        _capped("replaced", list(changes.replaced(material, new)), MOST),
        _capped("retired", changes.retired(material), FEW),
        Section("conversations", tuple(changes.talk_item(material, page) for page in talks[:FEW]), len(talks[FEW:])),
        Section("pages", tuple(map(changes.page_item, pages[:FEW])), len(pages[FEW:])),
        _capped("connections", connections(material, new, pages), FEW),
        _capped("second_look", list(looks.values()), actions.MOST_SECOND_LOOKS),
        _capped("stale_cards", actions.stale_cards(cards), FEW),
    ]
    listed = [talk for store in material.stores for talk in sessions.sessions_of(workspace, store)]
    found = Report(
        store=workspace.project.name if workspace.project else "shared",
        since=dates.stamp(datetime.fromtimestamp(material.period.moment)),
        sections=tuple(section for section in sections if section.items),
        held=sum(note.state == "held" for note in material.notes),
        pending=sum(talk.pending and not talk.imported for talk in listed),
    )
    return found, list(looks)[: actions.MOST_SECOND_LOOKS]


def _capped(kind: str, items: list[Item], most: int) -> Section:
    return Section(kind, tuple(items[:most]), len(items[most:]))


def without_shared(report: Report) -> Report:
    """Returns the report with the shared store's items only counted, for a project's store, which a team may read."""
    sections = []
    for section in report.sections:
        own = tuple(item for item in section.items if not item.shared)
        sections.append(Section(section.kind, own, section.more + len(section.items) - len(own)))
    return replace(report, sections=tuple(sections))


def markdown(report: Report) -> str:
    since = report.since[:16].replace("T", " ").removesuffix(" 00:00")
    quiet = not any(section.kind in _NEWS for section in report.sections)
    opening = [f"Nothing has changed since {since}." if quiet else f"Since {since}.", *_waiting(report)]
    title = f"# Briefing: {frame.defused(one_line(report.store))}, {dates.today()}"
    ahead = [_section(section) for section in report.sections if section.kind in _AHEAD]
    behind = [_section(section) for section in report.sections if section.kind not in _AHEAD]
    return f"{title}\n" + "\n\n".join([*ahead, " ".join(opening), *behind]) + "\n"


def _waiting(report: Report) -> list[str]:
    queues = ((report.held, "note", "review"), (report.pending, "conversation", "consolidate"))
    return [
        f"{number:,} {f'{noun} waits' if number == 1 else f'{noun}s wait'} for `mdmem {command}`."
        for number, noun, command in queues
        if number
    ]


def _section(section: Section) -> str:
    heading, rest = _HEADINGS[section.kind]
    lines = [f"## {heading}", *map(_line, section.items)]
    if section.more:
        counted = f"And {section.more:,} more" if section.items else f"{section.more:,} not kept here"
        lines.append(f"- {counted}; {rest} all." if rest else f"- {counted}.")
    return "\n".join(lines)


def _line(item: Item) -> str:
    cited = ", ".join(item.citations)
    date = f" {item.date}" if item.date and item.date not in cited else ""
    return " ".join(filter(None, ["-", item.text, item.reason and f"*{item.reason}*", f"[{cited}{date}]"]))
