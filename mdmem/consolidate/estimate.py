"""What consolidation would send to a model, worked out without one."""

from dataclasses import dataclass

from mdmem import text
from mdmem.consolidate import judge, pieces, planning, selection, small_examples
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.reader import by_example
from mdmem.consolidate.run import Job
from mdmem.formats.transcripts import Transcript, Turn
from mdmem.llm import Message, Model
from mdmem.store import sessions
from mdmem.store.workspace import Workspace

_OPERATIONS_TOKENS = 150  # a few operations, as the judge is shown them


@dataclass(frozen=True)
class Estimate:
    """`tokens` is what the `requests` would send, with one to the judge for each piece. The answers add a little."""

    sessions: tuple[str, ...]
    requests: int
    tokens: int


def of(workspace: Workspace, todo: list[Job], again: bool, method: str, model: Model | None) -> Estimate:
    is_small, budget = bool(model and model.embedded), pieces.tokens_for(model)
    sizes: list[int] = []
    overhead = text.tokens(planning.prompt(workspace, Piece(Transcript("", {}, []), [Turn("assistant", "")]), budget))
    judging = _size(by_example(small_examples.JUDGE_TASK, small_examples.JUDGED, "")) if is_small else 0
    judging = (judging or text.tokens(judge.INSTRUCTIONS)) + _OPERATIONS_TOKENS
    for done, (place, session) in enumerate(todo):
        workspace.progress("Estimating", done, len(todo))
        transcript = sessions.read(place.nearest, session)
        pending = list(pieces.all_after(transcript, 0 if again else sessions.through(place.nearest, session), budget))
        lengths = list(map(_length, pending))
        for at, piece in enumerate(pending):
            for part in pieces.parts(piece, budget):
                if method == "select" or is_small:
                    sizes += map(_size, selection.requests(part, selection.rewords(model, method)))
                else:
                    sizes.append(overhead + _length(part))
            if not (model and model.is_tiny):
                sizes.append(judging + min(sum(lengths[at:]), judge.turns_budget(budget)))
    workspace.progress("Estimating", 1, 1)
    return Estimate(tuple(session for _, session in todo), len(sizes), sum(sizes))


def _length(piece: Piece) -> int:
    return sum(text.tokens(pieces.render(turn)) for turn in piece.turns)


def _size(request: list[Message]) -> int:
    return sum(text.tokens(message["content"]) for message in request)
