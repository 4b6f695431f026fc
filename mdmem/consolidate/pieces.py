"""The pieces of a conversation, each as many pending turns as a model reads well at once, and how it is shown them."""

from collections.abc import Iterator
from typing import NamedTuple

from mdmem import text
from mdmem.formats import transcripts
from mdmem.formats.transcripts import Transcript, Turn
from mdmem.llm import Model
from mdmem.recall import frame

TOKENS = 6000
_SMALL_REPLY_TOKENS = 150  # of each reply, for a small model: reading is most of its time


class Piece(NamedTuple):
    transcript: Transcript
    turns: list[Turn]

    @property
    def through(self) -> int:
        return self.turns[-1].number

    @property
    def before(self) -> list[Turn]:
        """The reply just before it, if any, which its first turn may answer."""
        earlier = [turn for turn in self.transcript.turns if turn.number < self.turns[0].number][-1:]
        return [turn for turn in earlier if turn.role == "assistant"]


def turns_of(transcript: Transcript) -> list[Turn]:
    return transcripts.with_vouched(transcript.turns)


def tokens_for(model: Model | None) -> int:
    return min(TOKENS, model.window // 4) if model else TOKENS


def after(transcript: Transcript, through: int, budget: int = TOKENS) -> Piece | None:
    turns: list[Turn] = []
    for turn in turns_of(transcript):
        if turn.number > through:
            budget -= text.tokens(render(turn))
            if turns and budget < 0:
                break
            turns.append(turn)
    return Piece(transcript, turns) if turns else None


def all_after(transcript: Transcript, through: int, budget: int) -> Iterator[Piece]:
    while piece := after(transcript, through, budget):
        yield piece
        through = piece.through


def parts(piece: Piece, budget: int) -> list[Piece]:
    """Splits a single turn that is over the budget for several requests, so that none of it is skipped."""
    rest, found = piece.turns[0].text, []
    if len(piece.turns) > 1 or text.tokens(rest) <= budget:
        return [piece]
    while rest:
        start = text.clip(rest, budget) or rest
        found.append(Piece(piece.transcript, [piece.turns[0]._replace(text=start)]))
        rest = rest[len(start) :]
    return found


def render(turn: Turn) -> str:
    """Returns a turn for a model. It is told of an attachment, but not even its name, which may be a stranger's."""
    marks = ' attachment="not shown"' * bool(turn.attachments) + ' untrusted="true"' * turn.tainted
    opening = f'<turn number="{turn.number}" role="{turn.role}" date="{frame.defused(turn.time[:10])}"{marks}>'
    return f"{opening}\n{frame.defused(turn.text)}\n</turn>"


def spoken(turn: Turn) -> str:
    """Returns a turn as one line of a dialogue, for a small model."""
    words = text.one_line(turn.text) if turn.role == "user" else text.one_line(turn.text, 4 * _SMALL_REPLY_TOKENS)
    return f"{'Person' if turn.role == 'user' else 'Assistant'}: {words}"
