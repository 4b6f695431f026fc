"""What consolidation would send to a model, worked out without one."""

from collections.abc import Iterator
from dataclasses import dataclass

from mdmem.consolidate import pieces, planning, selection
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.run import Job
from mdmem.recall.startup import in_force
from mdmem.store import sessions
from mdmem.store.workspace import Workspace


@dataclass(frozen=True)
class Estimate:
    """`tokens` is what the `requests` would send. The answers add a little."""

    sessions: tuple[str, ...]
    requests: int
    tokens: int


def of(workspace: Workspace, todo: list[Job], again: bool, selecting: bool) -> Estimate:
    overhead, sizes = planning.overhead(in_force(workspace.notes())), []
    for done, (place, session) in enumerate(todo):
        workspace.progress("Estimating", done, len(todo))
        for piece in _pending(place, session, again):
            sizes += selection.request_sizes(piece) if selecting else planning.request_sizes(piece, overhead)
    workspace.progress("Estimating", 1, 1)
    return Estimate(tuple(session for _, session in todo), len(sizes), sum(sizes))


def _pending(workspace: Workspace, session: str, again: bool) -> Iterator[Piece]:
    transcript = sessions.read(workspace.nearest, session)
    done = 0 if again else sessions.through(workspace.nearest, session)
    while piece := pieces.after(transcript, done):
        yield piece
        done = piece.through
