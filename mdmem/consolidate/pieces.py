"""The next piece of a conversation: as many pending turns as a model can read well at once."""

from typing import NamedTuple

from mdmem import text
from mdmem.formats.transcripts import Transcript, Turn
from mdmem.recall import frame

TOKENS = 6000
_ATTACHMENT_TOKENS = 200  # enough to tell what was discussed; nothing in one becomes a note unreviewed


class Piece(NamedTuple):
    transcript: Transcript
    turns: list[Turn]

    @property
    def through(self) -> int:
        return self.turns[-1].number


def after(transcript: Transcript, through: int, budget: int = TOKENS) -> Piece | None:
    turns: list[Turn] = []
    for turn in transcript.turns:
        if turn.number > through:
            budget -= text.tokens(render(turn))
            if turns and budget < 0:
                break
            turns.append(turn)
    return Piece(transcript, turns) if turns else None


def parts(piece: Piece, budget: int) -> list[Piece]:
    """A single turn that is over the budget is read in several requests, so that none of it is skipped."""
    rest, found = piece.turns[0].text, []
    if len(piece.turns) > 1 or text.tokens(rest) <= budget:
        return [piece]
    while rest:
        start = text.clip(rest, budget) or rest
        found.append(Piece(piece.transcript, [piece.turns[0]._replace(text=start)]))
        rest = rest[len(start) :]
    return found


def render(turn: Turn) -> str:
    lines = [
        f'<turn number="{turn.number}" role="{turn.role}" date="{frame.defused(turn.time[:10])}">',
        frame.defused(turn.text),
    ]
    for attachment in turn.attachments[:5]:
        start = text.clip(attachment.text, _ATTACHMENT_TOKENS)
        lines.append(frame.framed(start + ("\n(cut)" if start != attachment.text else ""), "untrusted"))
    return "\n".join([*filter(None, lines), "</turn>"])
