"""Where things stand: what bare `mdmem` shows."""

from dataclasses import dataclass

from mdmem.formats import working
from mdmem.recall import startup
from mdmem.store import sessions
from mdmem.store.allowance import Allowance
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace


@dataclass(frozen=True)
class Status:
    """An overview. `project` is the project store's path, or None outside a project. `pending` names conversations.

    `paused` says why `auto_consolidate` has left them, if its cap is the reason.
    """

    project: str | None
    shared: str
    notes: int
    held: int
    pending: tuple[str, ...]
    working_memory: str
    handoff: str
    paused: str | None = None


def status(workspace: Workspace) -> Status:
    known = workspace.notes()
    states, past = [note.state for note in known], startup.past_facts(known)

    def entries(store: Store, path: str) -> str:
        return "\n".join(working.entries(startup.current(workspace, store, path, past)))

    listed = [talk for store in workspace.stores for talk in sessions.sessions_of(workspace, store)]
    return Status(
        project=str(workspace.project.root) if workspace.project else None,
        shared=str(workspace.shared.root),
        notes=states.count("live"),
        held=states.count("held"),
        pending=tuple(talk.session for talk in listed if talk.pending and not talk.imported),
        working_memory="\n".join(filter(None, (entries(store, working.WORKING_MEMORY) for store in workspace.stores))),
        handoff=entries(workspace.project, working.HANDOFF) if workspace.project else "",
        paused=Allowance(workspace.config).reason,
    )
