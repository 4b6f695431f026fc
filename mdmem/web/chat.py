"""Routes for conversations: talking, resuming, and consolidating one as a preview."""

import os
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from pydantic import Base64Bytes, BaseModel

from mdmem import disk
from mdmem.chat.conversation import Answer
from mdmem.errors import NotFound, Refused
from mdmem.formats import transcripts
from mdmem.formats.notes import Note
from mdmem.text import thinking
from mdmem.web import markup
from mdmem.web.desk import AtDesk, Desk, Flag, MaybeText, Talk, Text
from mdmem.web.files import rendered
from mdmem.web.streams import Stream

router = APIRouter()

_KEPT_PREVIEWS = 20


class Attached(BaseModel):
    name: str
    data: Base64Bytes


def _talk(desk: Desk, session: str | None) -> Talk:
    if session not in desk.talks:
        conversation = desk.memory.conversation(session)
        return desk.talks.setdefault(conversation.session, Talk(conversation))
    return desk.talks[session]


@router.get("/conversations")
def conversations(desk: AtDesk) -> Response:
    return desk.answer([vars(session) | {"pending": session.pending} for session in reversed(desk.memory.sessions())])


@router.get("/conversation")
def conversation(desk: AtDesk, session: str) -> Response:
    """Returns a conversation's turns. They are read from its transcript, which needs no model."""
    opened = desk.files.open(desk.files.places()[0].citation + transcripts.path_of(session), glance=True)
    answers = desk.talks[session].answers if session in desk.talks else {}
    return desk.answer({"parts": rendered(opened), "answers": answers.copy()})


@router.post("/begin")
def begin(desk: AtDesk, session: MaybeText = None) -> Response:
    """Opens a conversation. It is called at the first key press, so the model's client loads during typing."""
    talk = _talk(desk, session)
    talk.conversation.warm()
    return desk.answer(talk.conversation.session)


@router.post("/send")
async def send(
    desk: AtDesk,
    session: Text,
    message: Text,
    attachments: Annotated[tuple[Attached, ...], Body()] = (),
    trust: Flag = False,
    asking: Flag = False,
    instead_of: MaybeText = None,
) -> Response:
    """Streams the reply to a message. The page stops it by hanging up. With `asking`, it answers through /decide."""
    attached: dict[str, str] = {}
    for file in attachments:
        names = (file.name, *(f"{file.name} ({number})" for number in range(2, len(attached) + 2)))
        attached[next(name for name in names if name not in attached)] = _text_of(file)

    def run(stream: Stream) -> object:
        approve = partial(desk.questions.ask, stream) if asking else None
        options = {"attachments": attached, "trust": trust, "approve": approve, "instead_of": instead_of}
        return _reply(desk, _talk(desk, session), message, options, stream)

    return desk.work(run)


@router.post("/decide")
def decide(desk: AtDesk, key: Text, text: MaybeText = None) -> Response:
    desk.questions.answer(key, text)
    return desk.answer()


@router.post("/keep")
async def keep(desk: AtDesk, session: Text, name: Text) -> Response:
    """Keeps the last reply as a document."""
    return desk.work(lambda stream: _talk(desk, session).conversation.save(name, partial(desk.questions.ask, stream)))


def _text_of(attached: Attached) -> str:
    try:
        return disk.decode(attached.data)
    except Refused as error:
        raise Refused(f"Cannot attach {attached.name}: {error}.") from error


def _reply(desk: Desk, talk: Talk, message: str, options: dict[str, Any], stream: Stream) -> object:
    words: list[str] = []

    def heard(more: str) -> None:
        words.append(more)
        stream.report("html", lambda: markup.render(thinking.answer("".join(words))))

    with talk.turn:  # a reply that was stopped ends in a moment, and its turn is written first
        if (model := desk.memory.model()) and model != talk.conversation.model:
            talk.conversation.model = model
        answer = talk.conversation.send(message, on_text=heard, on_wait=stream.check, **options)
        turn = len(talk.conversation.messages)
        talk.answers[turn] = shown = vars(answer) | {"turn": turn, "loaded": _loaded(desk, answer)}
    if links := desk.files.links(answer.reply):
        stream.send("html", markup.render(answer.reply, links=links))
    return shown


def _loaded(desk: Desk, answer: Answer) -> list[Note]:
    """Returns the notes that answer but were not sent, since the model had them already."""
    ids = set(answer.recall.notes) - {hit.id for hit in answer.recall.hits}
    return [note for note in desk.memory.list() if note.id in ids] if ids else []


@router.post("/preview")
async def preview(desk: AtDesk, session: Text, again: Flag = False) -> Response:
    def read(_: Stream) -> dict[str, Any]:
        found, key = desk.memory.preview(session, again=again), os.urandom(8).hex()
        desk.previews = dict([*desk.previews.items(), (key, found)][-_KEPT_PREVIEWS:])
        return {"key": key, "facts": found.facts, "summary": found.summary, "turns": found.turns}

    return desk.work(read)


@router.get("/stale")
def stale(desk: AtDesk, key: str) -> Response:
    return desk.answer(key not in desk.previews or desk.previews[key].is_stale)


@router.post("/consolidate")
def consolidate(
    desk: AtDesk,
    key: Text,
    decisions: Annotated[dict[int, str | None], Body()],
    summary: Annotated[dict[str, list[str]] | None, Body()] = None,
) -> Response:
    if key not in desk.previews:
        raise NotFound("That preview is no longer kept. Consolidate the conversation again.")
    if desk.previews[key].is_stale:
        raise Refused("Nothing was changed: this preview is stale, since the conversation has gone on. Read it again.")
    return desk.answer(desk.previews[key].commit(decisions, summary))
