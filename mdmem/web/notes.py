"""Routes that mirror the commands about notes: status, show, review, log, undo, graph and the ledger."""

import re
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from mdmem.errors import NotFound
from mdmem.web import markup
from mdmem.web.desk import AtDesk, Flag, MaybeText, Text

router = APIRouter()

Count = Annotated[int, Query(gt=0, le=10**6)]
_MOST_DIFF_LINES = 2000
_NEWER_COMMITS = 100  # that may have landed since the page listed them


@router.get("/status")
def status(desk: AtDesk) -> Response:
    found = desk.memory.status()
    entries = {"working_memory": _entries(found.working_memory), "handoff": _entries(found.handoff)}
    return desk.answer({"notes": found.notes, "held": found.held, "pending": found.pending, **entries})


def _entries(text: str) -> str:
    """Renders entries, which come a line each, as HTML. A label that ends in a colon becomes a heading."""
    return markup.render(re.sub(r"(?m)^([^-*+\s].*):$", r"#### \1", text))


@router.get("/why")
def why(desk: AtDesk, id: str) -> Response:
    return desk.answer(desk.memory.show(id))


@router.get("/graph")
def graph(desk: AtDesk, around: str, depth: Count = 1) -> Response:
    return desk.answer(desk.memory.graph(around, depth=depth))


@router.post("/remember")
def remember(desk: AtDesk, text: Text, type: Text, scope: Text) -> Response:
    return desk.answer(desk.memory.remember(text, type, scope))


@router.post("/forget")
def forget(desk: AtDesk, id: Text) -> Response:
    return desk.answer(desk.memory.forget(id))


@router.get("/review")
def review(desk: AtDesk) -> Response:
    return desk.answer(desk.memory.review())


@router.post("/accept")
def accept(desk: AtDesk, id: Text, text: MaybeText = None, keep_both: Flag = False, reverse: Flag = False) -> Response:
    return desk.answer(desk.memory.accept(id, text, keep_both=keep_both, reverse=reverse))


@router.post("/reject")
def reject(desk: AtDesk, id: Text) -> Response:
    return desk.answer(desk.memory.reject(id))


@router.get("/log")
def log(desk: AtDesk, limit: Count, id: str | None = None) -> Response:
    desk.files.commit_edits()
    return desk.answer(desk.memory.log(id, limit=limit))


@router.get("/diff")
def diff(desk: AtDesk, commit: str, within: Count, id: str | None = None) -> Response:
    """Returns the diff of a commit, which must be among the latest `within`."""
    commits = [entry.commit for entry in desk.memory.log(id, limit=within + _NEWER_COMMITS)]
    patched = desk.memory.log(id, limit=commits.index(commit) + 1, patch=True) if commit in commits else []
    if not patched or patched[-1].commit != commit:
        raise NotFound(f"The history has moved on from {commit[:7]}. Open it again.")
    lines = (patched[-1].patch or "").splitlines()
    return desk.answer({"lines": lines[:_MOST_DIFF_LINES], "total": len(lines)})


@router.post("/undo")
def undo(desk: AtDesk, commit: Annotated[str, Body(embed=True, min_length=1)]) -> Response:
    return desk.answer(desk.memory.undo(commit))


@router.get("/ledger")
def ledger(desk: AtDesk, weeks: int = 8) -> Response:
    return desk.answer(desk.memory.ledger(weeks=weeks))


@router.post("/mark")
def mark(desk: AtDesk, kind: Text, about: Text = "") -> Response:
    return desk.answer(desk.memory.mark(kind, about))
