"""Where work stands: the handoff, written outright or carried forward, and the working memories that follow it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mdmem import disk
from mdmem.checks import summaries
from mdmem.errors import Refused, UsageError
from mdmem.formats import working
from mdmem.formats.summaries import Summary
from mdmem.recall import startup
from mdmem.store import create, identity, stamps
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change, writing
from mdmem.text import terms
from mdmem.text.compare import comparison_key

_SAME_ITEM = 0.8


@dataclass(frozen=True)
class Handoff:
    """The handoff's `text` as it now stands, and the commits that wrote it, if any."""

    text: str
    commits: tuple[Commit, ...]


def handoff(workspace: Workspace, given: Summary, keep_avoid: bool) -> Handoff:
    """Replaces the handoff, unless nothing is given. With `keep_avoid`, what must not be touched stays as it is."""
    summary = summaries.as_written(given)
    if any(
        len(lines) > working.HANDOFF_LINES or max(map(len, lines), default=0) > summaries.LONGEST_LINE
        for lines in summary
    ):
        raise Refused(
            f"Nothing was changed: a handoff has at most {working.HANDOFF_LINES} lines of each kind, "
            f"of {summaries.LONGEST_LINE} characters each. Shorten it."
        )
    off_limits = [] if keep_avoid else open_items(workspace, ["avoid"])
    commits = _replace(workspace, summary, keep_avoid) if any(summary) or not keep_avoid else []
    kept = set(map(comparison_key, summary.avoid))
    if lifted := [line for line in off_limits if comparison_key(line) not in kept]:
        workspace.notify(f"No longer under “Do not touch”: {'; '.join(lifted)}")
    return Handoff("\n".join(working.entries(_current(workspace))), tuple(commits))


def _current(workspace: Workspace) -> str:
    past = startup.past_facts(workspace.notes())
    return startup.current(workspace, workspace.project, working.HANDOFF, past) if workspace.project else ""


def open_items(workspace: Workspace, kinds: Iterable[str]) -> list[str]:
    content = _current(workspace)
    return [
        working.line_origin(line, content)[0] for kind in kinds for line in getattr(working.handoff_of(content), kind)
    ]


def _replace(workspace: Workspace, summary: Summary, keep_avoid: bool) -> list[Commit]:
    create.ensure_project(workspace)
    if not workspace.project:
        raise UsageError("A handoff belongs to a project, and there is none here. Run `mdmem init` in one.")
    name, now, origin = workspace.project.name, stamps.now(workspace), workspace.writer

    def replaced(text: str) -> str:
        before = working.carried_forward(text, origin, now, Summary(), ())
        kept = summary._replace(avoid=before.avoid) if keep_avoid else summary
        # Given alone, what must not be touched leaves the rest as it is.
        return working.with_handoff(text, origin, now, kept if any(summary[:-1]) else before._replace(avoid=kept.avoid))

    with writing(workspace, "handoff") as change:
        change.draft("project").rewrite(working.HANDOFF, replaced)
        _update_working_memories(change, now)
        lines = (*summary.next, *summary.blocked, *summary.done, *summary.broke, *summary.verified, *summary.avoid)
        change.summaries = {
            "project": f"Hand off: {''.join(lines[:1]) or 'nothing is off limits'}",
            "shared": f"Note the work on {name}",
        }
    return change.commits


def carry_forward(
    change: Change, origin: str, time: str, summary: Summary, closed: tuple[str, ...], is_news: bool
) -> None:
    """Adds a conversation's summary to the handoff. An open item stays, unless it is in `closed` or was done.

    A conversation that is learned after a later one only adds its open items, and not if it is being read again.
    """

    def carried(text: str) -> str:
        if stamps.Order(change.workspace).is_later(working.handoff_origin(text)[1], time):
            return working.with_earlier_items(text, origin, time, summary) if is_news else text
        gone = _settled(text, closed, summary.done)
        if not any(summary) and not gone:
            return text
        return working.with_handoff(text, origin, time, working.carried_forward(text, origin, time, summary, gone))

    _edit(change, "project", working.HANDOFF, carried)
    _update_working_memories(change, time)


def _settled(text: str, closed: tuple[str, ...], done: tuple[str, ...]) -> set[str]:
    """Returns the one open item that each line of `closed` copies, and the steps that `done` has in the same words."""
    old = working.handoff_of(text)
    items = {kind: [working.line_origin(line, text)[0] for line in getattr(old, kind)] for kind in working.OPEN}
    gone = {step for step in items["next"] if any(_likeness(step, line) == 1 for line in done)}
    for line in closed:
        words = working.line_origin(line.removeprefix("- "), text)[0]
        ranked = [(_likeness(item, words), item == words, item) for kind in items.values() for item in kind]
        gone |= {item for likeness, _, item in sorted(ranked)[-1:] if likeness >= _SAME_ITEM}
    return gone


def _likeness(item: str, line: str) -> float:
    """Returns the share of terms that a line has in common with an item, with or without the name of its thread."""
    said = set(terms(line))
    wordings = (set(terms(words)) for words in (item, working.thread_of(item)[1]))
    return 1 if item == line else max(len(said & own) / (len(said | own) or 1) for own in wordings)


def _update_working_memories(change: Change, time: str) -> None:
    """Gives the project's working memory a line for each thread, and the shared one the project's latest step."""
    try:
        content = disk.decode(change.draft("project").read(working.HANDOFF) or b"")
    except Refused:
        return  # writing the handoff has reported it
    steps = [working.line_origin(line, content)[0] for line in working.handoff_of(content).next]
    store, names = change.workspace.nearest, change.workspace.project_names()
    name, step = names.get(store.id or "", store.name), steps[0] if steps else None

    def with_project(text: str) -> str:
        return working.with_activity(
            working.with_names(text, identity.renamed(store.home, names)), name, time[:10], step
        )

    _edit(change, "project", working.WORKING_MEMORY, lambda text: working.with_threads(text, content))
    _edit(change, "shared", working.WORKING_MEMORY, with_project)


def _edit(change: Change, scope: str, path: str, edit: Callable[[str], str]) -> None:
    """Rewrites a hand-kept file. One that cannot be changed gets a warning, and costs the change nothing else."""
    try:
        change.draft(scope).rewrite(path, edit)
    except Refused as error:
        change.workspace.warn(str(error))
