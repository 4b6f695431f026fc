"""Routes for browsing, searching and editing files."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from mdmem.chat.conversation import MAX_ATTACHMENT_BYTES
from mdmem.documents import saving
from mdmem.documents.files import PAGE
from mdmem.documents.opening import Opened
from mdmem.formats.notes import TYPES
from mdmem.web import markup
from mdmem.web.desk import AtDesk, MaybeText, Text

router = APIRouter()


@router.get("/start")
def start(desk: AtDesk) -> Response:
    """Returns all that the first paint needs, without looking at any file."""
    limits = {"types": TYPES, "attachment_bytes": MAX_ATTACHMENT_BYTES, "page": PAGE}
    found = {"places": desk.files.places(), "model": desk.memory.model(), "warnings": desk.warnings}
    return desk.answer(found | limits)


@router.get("/changes")
async def changes(desk: AtDesk) -> Response:
    return desk.live.listen()


@router.get("/folder")
def folder(desk: AtDesk, folder: str = "", limit: Annotated[int, Query(gt=0)] = PAGE) -> Response:
    return desk.answer(desk.files.folder(folder, limit=limit))


@router.get("/file")
def file(desk: AtDesk, file: str, glance: bool = False) -> Response:
    opened = desk.files.open(file, glance=glance)
    properties = {key: markup.render_property(value, opened.links) for key, value in opened.fields.items()}
    return desk.answer(vars(opened) | {"parts": rendered(opened), "properties": properties})


def rendered(opened: Opened) -> list[dict[str, Any]]:
    """Returns a file's parts with their HTML. An attachment has none: it is shown as it came."""
    links = opened.links | {"": opened.citation}  # a link with only a heading
    return [
        vars(part) | {"html": markup.render(part.text, part.line, links) if part.name is None else None}
        for part in opened.parts
    ]


@router.get("/new")
def new(desk: AtDesk, file: str) -> Response:
    desk.files.check_new(file)
    return desk.answer()


@router.post("/save")
def save(desk: AtDesk, file: Text, text: Text, version: MaybeText = None) -> Response:
    return desk.answer(desk.files.save(file, text, version))


@router.post("/merge")
def merge(desk: AtDesk, base: Text, mine: Text, theirs: Text) -> Response:
    text, clashes = saving.merged(base, mine, theirs)
    return desk.answer({"text": text, "clashes": clashes})


@router.get("/search")
def search(desk: AtDesk, query: str) -> Response:
    return desk.answer(desk.files.search(query))
