"""An agent's own lines: only it adds to them, and only it or a person retires them."""

from mdmem import disk
from mdmem.checks import admit
from mdmem.checks.admit import Remembered
from mdmem.checks.plan import Op
from mdmem.checks.rules import Rules
from mdmem.errors import NotFound, Refused, UsageError
from mdmem.formats import notes
from mdmem.store import agents, create
from mdmem.store.agents import Line
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import writing
from mdmem.text import one_line


def remember(workspace: Workspace, op: Op, speaker: str) -> Remembered:
    """Adds a line to the agent's own file. It is checked like a note, and if held it waits in the inbox as a note."""
    if not workspace.agent:
        raise UsageError("--own is for an agent's own file. Name the agent with --agent or MDMEM_AGENT.")
    if op.overrides or op.pinned or op.expires or op.tags or op.cues:
        raise UsageError("An agent's own line is only words: it has no tags, cues, pin, expiry or overrides.")
    old = _retirable(workspace, op.targets[0]) if op.targets else None
    plain = Op("add", one_line(op.text), type=op.type or "lesson", scope=old.store.scope if old else op.scope)
    create.ensure_project(workspace)
    (ruling,) = Rules(workspace, []).all([plain], speaker)
    if ruling.status == "rejected" or not plain.text:
        raise Refused(f"Nothing was changed: {ruling.reason if plain.text else 'there is no text'}.")
    if ruling.status == "held":
        return admit.remember(workspace, plain, speaker)
    return _add(workspace, agents.line_of(workspace.store(plain.scope), workspace.agent, plain.text), old)


def _add(workspace: Workspace, line: Line, old: Line | None) -> Remembered:
    path = agents.path_of(line.agent)
    with writing(workspace, "remember", [line.store]) as change:
        draft = change.drafts[0]
        lines = agents.lines_in(line.store, line.agent, disk.decode(draft.read(path) or b""))
        known = any(other.id == line.id for other in lines)
        if old and old.id != line.id:
            draft.rewrite(path, lambda content: agents.without_line(content, old))
        if not known:
            draft.rewrite(path, lambda content: agents.with_line(content, line))
        change.summary = f"Keep for {line.agent}: {line.text}" + (f"\n- instead of: {old.text}" if old else "")
    status, reason = ("duplicate", "it is known already") if known else ("added", "the agent's own line")
    return Remembered(line.id, str(line.store.root / path), status, (), line.store.scope, reason)


def forget(workspace: Workspace, id: str) -> list[Commit]:
    line = _retirable(workspace, id)
    with writing(workspace, "forget", [line.store]) as change:
        change.drafts[0].rewrite(agents.path_of(line.agent), lambda content: agents.without_line(content, line))
        change.summary = f"Forget, of {line.agent}'s own: {line.text}"
    return change.commits


def find(workspace: Workspace, id: str) -> Line | None:
    wanted = notes.full_id(id)
    lines = (line for store in workspace.stores for line in agents.all_lines(store))
    found = {line.id: line for line in lines if line.id.startswith(wanted)}
    return next(iter(found.values())) if len(found) == 1 and wanted != "mem_" else None


def _retirable(workspace: Workspace, id: str) -> Line:
    line = find(workspace, id)
    if not line:
        raise NotFound(f"No line of an agent's own has the id {id}. To replace a note, leave out --own.")
    if workspace.agent not in (None, line.agent):
        raise Refused(f"Nothing was changed: {line.id} is {line.agent}'s own line. Only it, or a person, retires that.")
    return line
