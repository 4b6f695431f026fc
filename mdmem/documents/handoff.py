"""A handoff that an agent or a person writes outright, with no conversation to consolidate."""

from dataclasses import dataclass

from mdmem.checks import summaries
from mdmem.errors import Refused, UsageError
from mdmem.formats import working
from mdmem.formats.summaries import Summary
from mdmem.recall import startup
from mdmem.store import create
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import writing
from mdmem.text import dates, secrets


@dataclass(frozen=True)
class Handoff:
    """The handoff's `text` as it now stands, and the commits that wrote it, if any."""

    text: str
    commits: tuple[Commit, ...]


def handoff(workspace: Workspace, given: Summary) -> Handoff:
    summary = Summary._make(tuple(filter(None, map(str.strip, lines))) for lines in given)
    commits = _write(workspace, _checked(summary)) if any(summary) else []
    past = startup.past_facts(workspace.notes())
    content = startup.current(workspace, workspace.project, working.HANDOFF, past) if workspace.project else ""
    return Handoff("\n".join(working.entries(content)), tuple(commits))


def _checked(summary: Summary) -> Summary:
    """Returns the summary if it passes the checks. It is refused and never trimmed, since its writer can try again."""
    for lines in summary:
        if len(lines) > working.HANDOFF_LINES or any(len(line) > summaries.LONGEST_LINE for line in lines):
            raise Refused(
                f"Nothing was changed: a handoff has at most {working.HANDOFF_LINES} lines of each kind, "
                f"of {summaries.LONGEST_LINE} characters each. Shorten it."
            )
        if kind := secrets.find("\n".join(lines)):
            raise Refused(f"Nothing was changed: it holds a secret ({kind}). Say where the secret is kept instead.")
    checked = summaries.checked(summary, [], lambda _: None)
    if list(map(len, checked)) != list(map(len, summary)):
        raise Refused("Nothing was changed: a line reads as an order to an AI. Say only where the work stands.")
    return checked


def _write(workspace: Workspace, summary: Summary) -> list[Commit]:
    create.ensure_project(workspace)
    if not workspace.project:
        raise UsageError("A handoff belongs to a project, and there is none here. Run `mdmem init` in one.")
    name, now, origin = workspace.project.name, dates.now(), workspace.agent or "cli"
    with writing(workspace, "handoff") as change:
        change.draft("project").rewrite(working.HANDOFF, lambda text: working.with_handoff(text, origin, now, summary))
        change.draft("shared").rewrite(
            working.WORKING_MEMORY,
            lambda text: working.with_activity(text, name, now[:10], " ".join(summary.next) or None),
        )
        latest = (summary.next or summary.blocked or summary.done or summary.broke or summary.verified)[0]
        change.summaries = {"project": f"Hand off: {latest}", "shared": f"Note the work on {name}"}
    return change.commits
