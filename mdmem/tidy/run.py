"""A run of `tidy`: gather the faults, leave out what was dismissed, and with `apply` mend or hold them."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from mdmem.errors import ModelError, NotFound, Refused, UsageError
from mdmem.formats.notes import Note
from mdmem.llm import Model
from mdmem.notes import proposals
from mdmem.recall.startup import in_force
from mdmem.store import dismissals
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change, writing
from mdmem.tidy import aged, alike, files, merges
from mdmem.tidy.findings import Fault, Finding

_FOUND_EVERY_RUN = ("contradiction-", "duplicate-", "outgrown-")
MOST_HELD = 30  # new proposals in one run: a longer queue is not gone through


@dataclass(frozen=True)
class Tidied:
    findings: tuple[Finding, ...]
    commits: tuple[Commit, ...]


def tidy(workspace: Workspace, apply: bool, everywhere: bool, model: Model | None) -> Tidied:
    findings: dict[str, Finding] = {}
    commits: list[Commit] = []
    for place in workspace.everywhere() if everywhere else [workspace]:
        known = place.notes()
        faults = _faults(place, known, model)
        if apply and (faults or _obsolete_proposals(place, known, faults)):
            faults, made = _apply(place, faults)
            commits += made
        new = [fault.finding for fault in faults if fault.finding.id not in findings]
        findings |= {finding.id: _seen_from(workspace, place, finding) for finding in new}
    return Tidied(tuple(findings.values()), tuple(commits))


def _seen_from(workspace: Workspace, place: Workspace, finding: Finding) -> Finding:
    """Returns the finding with `-C FOLDER` in its command if it is another project's, since it must be run there."""
    folder = place.project.project if place is not workspace and place.project else None
    there = f"mdmem -C {shlex.quote(str(folder))} "
    return replace(finding, command=finding.command.replace("mdmem ", there)) if folder else finding


def dismiss(workspace: Workspace, spelling: str) -> list[Commit]:
    if workspace.agent:
        raise Refused("Only a person dismisses a finding. Ask them to run `mdmem tidy --dismiss`.")
    found = [fault for fault in _faults(workspace, workspace.notes(), None) if fault.finding.id.startswith(spelling)]
    if not found or not spelling:
        raise NotFound(f"There is no finding {spelling}. `mdmem tidy` shows each one's id.")
    if len(found) > 1:
        raise UsageError(f"{spelling} could be {found[0].finding.id} or {found[1].finding.id}. Give more of the id.")
    finding, shared = found[0].finding, workspace.shared.root
    is_shared = all(path.startswith(str(shared)) for path in [finding.path, *(note.path for note in found[0].notes)])
    with writing(workspace, "tidy") as change:
        dismissals.add(change.draft("shared" if is_shared else "project"), finding.id)
        proposals.withdraw(change, [note for note in change.notes if proposals.finding(note) == finding.id])
        change.summary = f"Dismiss {finding.id}"
    return change.commits


def _faults(workspace: Workspace, known: list[Note], model: Model | None) -> list[Fault]:
    live, dismissed = in_force(known), dismissals.read(workspace.stores)
    outdated = proposals.outdated(known)
    waiting = {proposals.finding(note) for note in known if proposals.finding(note) and note not in outdated}

    def undismissed(faults: Iterator[Fault]) -> Iterator[Fault]:
        for fault in faults:
            if fault.finding.id not in dismissed:
                yield _with_status(fault, "held") if fault.finding.id in waiting else fault

    faults = [*undismissed(alike.faults(live)), *undismissed(aged.outgrown(workspace, live))]
    faults.sort(key=lambda fault: fault.finding.kind == "duplicate")  # what may be wrong comes before what is untidy
    flagged = {id for fault in faults for id in fault.finding.notes}
    others = [note for note in live if note.id not in flagged]
    faults += undismissed(aged.expired(workspace, known))
    faults += undismissed(files.sync_copies(workspace))
    faults += undismissed(files.broken_links(workspace, known))
    faults += undismissed(files.working_memory(workspace))
    faults += undismissed(alike.common(workspace, others))
    faults += islice(undismissed(aged.unused(workspace, others)), aged.MOST_UNUSED)
    try:
        faults += undismissed(merges.faults(workspace, known, others, model)) if model else ()
    except ModelError as error:
        workspace.notify(f"No merges were looked for. {error}")
    return faults


def _with_status(fault: Fault, status: str) -> Fault:
    command = "mdmem review" if status == "held" else "mdmem undo"
    return fault._replace(finding=replace(fault.finding, status=status, command=command))


def _obsolete_proposals(workspace: Workspace, known: list[Note], faults: list[Fault]) -> list[Note]:
    """Returns proposals that are outdated, dismissed, asked twice (as by two machines), or whose cause has gone."""
    found, settled = {fault.finding.id for fault in faults}, dismissals.read(workspace.stores)
    obsolete = proposals.outdated(known)
    for note in sorted(filter(proposals.finding, known), key=lambda note: note.id):
        id = proposals.finding(note) or ""
        has_gone = id.startswith(_FOUND_EVERY_RUN) and id not in found and note.scope == workspace.nearest.scope
        if note not in obsolete and (has_gone or id in settled):
            obsolete.append(note)
        settled.add(id)
    return obsolete


def _apply(workspace: Workspace, faults: list[Fault]) -> tuple[list[Fault], list[Commit]]:
    with writing(workspace, "tidy") as change:
        now = {note.path: note for note in change.notes}
        obsolete = _obsolete_proposals(workspace, change.notes, faults)
        waiting = {proposals.finding(note) for note in now.values() if note not in obsolete}
        proposals.withdraw(change, obsolete)
        room, done = MOST_HELD, []
        for fault in faults:
            # It was found without the lock, so its notes may have changed, or another run may have been first.
            as_found = fault.finding.id not in waiting and all(now.get(note.path) == note for note in fault.notes)
            if as_found and (fault.mend or (fault.proposal and room)):
                fault = _carry_out(change, fault)
                room -= fault.finding.status == "held"
            done.append(fault)
        _describe(change, [after.finding for before, after in zip(faults, done, strict=True) if after is not before])
    if left := sum(bool(fault.proposal) and fault.finding.status == "found" for fault in done):
        workspace.notify(f"{left:,} more could go to review. Run `mdmem tidy --apply` again after `mdmem review`.")
    return done, change.commits


def _carry_out(change: Change, fault: Fault) -> Fault:
    try:
        if fault.mend:
            fault.mend(change)
        elif note := fault.proposal:
            change.draft(note.scope).add(replace(note, extra=note.extra | {proposals.FINDING: fault.finding.id}))
    except Refused as error:
        change.workspace.warn(str(error))
        return fault
    return _with_status(fault, "applied" if fault.mend else "held")


def _describe(change: Change, handled: list[Finding]) -> None:
    """Sets the commit's summary. It has only counts: the shared store's commit must not tell of a project's notes."""
    mended = sum(finding.status == "applied" for finding in handled)
    counts = [f"mend {mended}"] * bool(mended) + [f"hold {len(handled) - mended} for review"] * (len(handled) > mended)
    change.summary = f"Tidy: {', '.join(counts) or 'withdraw what no longer applies'}"
