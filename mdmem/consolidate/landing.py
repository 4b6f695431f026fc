"""Applying one plan as one change: notes, summary, handoff and the project's line in working memory."""

from collections.abc import Iterator

from mdmem import disk, text
from mdmem.checks import admit, evidence, support
from mdmem.checks.borrowing import Untrusted
from mdmem.checks.plan import Plan
from mdmem.checks.rules import Rules, Ruling
from mdmem.documents import handoff
from mdmem.formats import documents, fields, summaries, transcripts
from mdmem.formats.transcripts import Transcript
from mdmem.store.draft import Draft
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change, writing
from mdmem.text import dates


def land(
    workspace: Workspace, transcript: Transcript, plan: Plan, seen: int
) -> tuple[list[Ruling], list[Commit]] | None:
    """Commits a plan for a transcript that ends at its last turn. Returns None if another run has read past `seen`."""
    with writing(workspace, "consolidate") as change:
        draft, path = change.draft("project"), summaries.path_of(transcript.session)
        if summaries.through_of(disk.decode(draft.read(path) or b"")) != seen:
            return None
        rulings = Rules(workspace, change.notes, transcript).all(plan.ops)
        for ruling in rulings:
            admit.carry_out(change, ruling)
        _describe(change, transcript.session, rulings)
        if not any(changed.files for changed in change.drafts):
            change.trailers["Learned"] = "nothing"
        _write_summary(draft, transcript, plan, seen)
        if workspace.project and "imported" not in transcript.header:
            time, closed = dates.parse(transcript.turns[-1].time) or dates.now(), _closed(plan, transcript)
            handoff.carry_forward(
                change, transcript.session, time, plan.summary, closed, transcript.turns[-1].number > seen
            )
    return rulings, change.commits


def _describe(change: Change, session: str, rulings: list[Ruling]) -> None:
    change.trailers["Session"] = session
    for draft in change.drafts:
        scope = draft.store.scope
        in_scope = [ruling for ruling in rulings if ruling.note and ruling.note.scope == scope]
        if message := admit.message(in_scope, session):
            change.summaries[scope] = message
        elif draft.store is change.workspace.nearest:
            change.summaries[scope] = f"Summarise {session}"
        else:
            change.summaries[scope] = f"Note the work on {change.workspace.nearest.name}"


def _write_summary(draft: Draft, transcript: Transcript, plan: Plan, seen: int) -> None:
    summary = plan.summary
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
    passing = {*fields.list_of(documents.salvage(before).fields.get("passing")), *_passing_keys(plan, transcript)}
    changes = {"through": max(seen, last.number), "passing": sorted(passing)}
    draft.rewrite(path, lambda _: documents.with_fields(header + (body.strip() and f"{body.strip()}\n"), changes))


def _passing_keys(plan: Plan, transcript: Transcript) -> Iterator[str]:
    """Yields the key of each of the person's sentences that was an instruction for one reply, which recall hides."""
    for quote in plan.passing:
        if (said := evidence.find(quote, quote, transcript.turns)) and said.speaker == "user":
            yield from map(summaries.sentence_key, text.sentences(said.near))


def _closed(plan: Plan, transcript: Transcript) -> tuple[str, ...]:
    """Returns what the plan closes. Beside untrusted text, that is only what the person spoke of."""
    turns = transcripts.for_learning(transcript.turns)
    if not Untrusted(turns):
        return plan.closed
    said = support.subject("\n".join(turn.text for turn in turns if turn.role == "user"))
    return tuple(item for item in plan.closed if not said.isdisjoint(support.subject(item)))
