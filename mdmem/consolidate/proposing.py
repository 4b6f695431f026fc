"""From a piece of a conversation to a judged plan, by the method that suits the model. Nothing is locked or written."""

from functools import partial, reduce

from mdmem.checks.plan import Plan
from mdmem.consolidate import cues, judge, pieces, planning, selection, small
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.reader import Reader
from mdmem.errors import UsageError
from mdmem.store.workspace import Workspace

METHODS = ("plan", "select")


def checked_method(method: str | None) -> str:
    if method not in (None, *METHODS):
        raise UsageError(f"There is no method `{method}`. Use plan or select.")
    return method or "plan"


def plan_of(reader: Reader, workspace: Workspace, piece: Piece, method: str) -> Plan:
    by_sentence = method == "select" or reader.model.embedded
    reword = selection.rewords(reader.model, method)
    planner = partial(selection.plan, reword=reword) if by_sentence else planning.plan
    doing, seen = f"Reading {piece.transcript.session}", piece.turns[0].number - 1
    workspace.progress(doing, seen, len(piece.transcript.turns))
    written = (planner(reader, workspace, part) for part in pieces.parts(piece, reader.piece_tokens))
    plan = reduce(Plan.then, written, Plan(piece.transcript.session, piece.through))
    plan = judge.judged(reader, workspace, piece.transcript, plan, seen)
    if reader.model.is_tiny:
        plan = small.with_questions(workspace, plan)
    elif by_sentence:
        plan = cues.added_to(reader, workspace, small.completed(reader, workspace, piece, plan))
    workspace.progress(doing, 1, 1)
    return plan
