"""Applying one plan as one change: notes, summary, handoff and the project's line in working memory."""

from collections.abc import Callable

from mdmem import disk
from mdmem.checks import admit, support
from mdmem.checks.plan import Plan
from mdmem.checks.summaries import checked
from mdmem.checks.verdicts import Judge, Verdict
from mdmem.errors import Refused
from mdmem.formats import documents, sections, summaries, working
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Transcript
from mdmem.store.draft import Draft
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change, writing
from mdmem.text import dates


def land(
    workspace: Workspace, transcript: Transcript, plan: Plan, seen: int
) -> tuple[list[Verdict], list[Commit]] | None:
    """`transcript` ends at the plan's last turn. None if `through` is no longer `seen`: another run was first."""
    summary = checked(plan.summary, transcript.turns, workspace.notify)
    with writing(workspace, "consolidate") as change:
        draft, path = change.draft("project"), summaries.path_of(transcript.session)
        if summaries.through_of(disk.decode(draft.read(path) or b"")) != seen:
            return None
        verdicts = Judge(workspace, change.notes, transcript).all(plan.ops)
        for verdict in verdicts:
            admit.carry_out(change, verdict)
        _describe(change, transcript.session, verdicts)
        if not any(changed.files for changed in change.drafts):
            change.trailers["Learned"] = "nothing"
        whole = _write_summary(draft, transcript, summary, seen)
        if workspace.project and "imported" not in transcript.header:
            _write_progress(change, transcript, whole)
    return verdicts, change.commits


def _describe(change: Change, session: str, verdicts: list[Verdict]) -> None:
    change.trailers["Session"] = session
    for draft in change.drafts:
        scope = draft.store.scope
        in_scope = [verdict for verdict in verdicts if verdict.note and verdict.note.scope == scope]
        if message := admit.message(in_scope, session):
            change.summaries[scope] = message
        elif draft.store is change.workspace.nearest:
            change.summaries[scope] = f"Summarise {session}"
        else:
            change.summaries[scope] = f"Note the work on {change.workspace.nearest.name}"


def _write_summary(draft: Draft, transcript: Transcript, summary: Summary, seen: int) -> Summary:
    path, first, last = summaries.path_of(transcript.session), transcript.turns[0], transcript.turns[-1]
    before = disk.decode(draft.read(path) or b"")
    earlier = summaries.parse(before)
    whole = earlier.then(summary)
    body = documents.salvage(before).body
    if body.strip() == summaries.render(earlier):
        body = summaries.render(whole)
    elif whole != earlier:  # the person has written in it, so add and do not rewrite
        body = f"{body.rstrip()}\n\n{summaries.render(summary)}"
    header = before.removesuffix(documents.salvage(before).body)
    header = (
        header
        or documents.render({"session": transcript.session, "created": dates.parse(first.time)}, "").rstrip() + "\n"
    )
    through = max(seen, last.number)
    draft.rewrite(
        path, lambda _: documents.with_fields(header + (body.strip() and f"{body.strip()}\n"), {"through": through})
    )
    return whole


def _write_progress(change: Change, transcript: Transcript, summary: Summary) -> None:
    time = dates.parse(transcript.turns[-1].time) or dates.now()
    name, action = change.workspace.nearest.name, " ".join(summary.next)
    if any(summary):
        _edit(
            change,
            "project",
            working.HANDOFF,
            lambda text: working.with_handoff(text, transcript.session, time, _carried_on(text, summary)),
        )
    _edit(change, "shared", working.WORKING_MEMORY, lambda text: working.with_activity(text, name, time[:10], action))


def _carried_on(handoff: str, summary: Summary) -> Summary:
    """A conversation about something else leaves what is blocked and what is next as they were."""
    if summary.blocked or summary.next:
        return summary
    before, settled = summaries.parse(sections.read(handoff)), "\n".join(summary.done + summary.verified)
    blocked, steps = (tuple(line for line in lines if support.share(line, settled) < 0.5) for lines in before[3:])
    return summary._replace(blocked=blocked, next=steps)


def _edit(change: Change, scope: str, path: str, edit: Callable[[str], str]) -> None:
    """A hand-kept file that cannot be touched is no reason to lose the notes."""
    try:
        change.draft(scope).rewrite(path, edit)
    except Refused as error:
        change.workspace.warn(str(error))
