"""Turning ranked passages into hits that fit a budget, citations included."""

from collections.abc import Iterable
from typing import NamedTuple

from mdmem import text
from mdmem.recall import frame
from mdmem.recall.request import Hit
from mdmem.recall.scoring import Candidate

_GIVE_UP = 12  # passages in a row that did not fit


class Choice(NamedTuple):
    """A passage, with the words of it that may be shown."""

    candidate: Candidate
    text: str
    marks: tuple[str, ...] = ()

    @property
    def score(self) -> float:
        return self.candidate.score


def hit_of(choice: Choice, tier: int, explain: bool) -> Hit:
    candidate = choice.candidate
    source, file, passage = candidate.shelf.source, candidate.file, candidate.passage
    return Hit(
        path=source.absolute(file.path),
        scope=source.scope,
        id=file.note["id"] if file.note else None,
        lines=(passage.first, passage.last),
        date=file.date or None,
        text=f"{passage.role}: {choice.text}" if passage.role else choice.text,
        score=round(candidate.score, 4),
        tier=tier,
        citation=source.prefix + file.path,
        marks=choice.marks,
        signals={name: round(share, 4) for name, share in candidate.signals.items() if share} if explain else None,
    )


def pack(hits: Iterable[Hit], budget: int) -> list[Hit]:
    """Single passages in score order; padding them with their neighbours measures worse."""
    chosen: list[Hit] = []
    files: dict[str, tuple[list[Hit], int]] = {}
    room, misses = 4 * budget + 1, 0
    for hit in hits:
        others, before = files.get(hit.path, ([], 0))
        after = text.width(frame.render_file([*others, hit])) + 1
        if after - before <= room:
            files[hit.path] = [*others, hit], after
            chosen.append(hit)
            room, misses = room - (after - before), 0
        elif (misses := misses + 1) >= _GIVE_UP:
            break
    return chosen
