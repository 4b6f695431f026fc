"""The open cards as a model or a briefing is given them: what is pressing first."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from mdmem import text
from mdmem.errors import Refused
from mdmem.formats import board
from mdmem.index import pieces
from mdmem.kanban.reading import Card, Reading
from mdmem.recall import facts, startup
from mdmem.store.workspace import Workspace
from mdmem.text import dates, one_line, orders

SOON_DAYS = 7
_IN_PROGRESS = r"(?i)\b(doing|progress|wip|active|now|today)\b"


def is_in_progress(card: Card) -> bool:
    return bool(re.search(_IN_PROGRESS, card.lane))


def is_pressing(card: Card) -> bool:
    return card.due is not None and dates.days_since(card.due) >= -SOON_DAYS


def title(card: Card) -> str:
    """Returns a card's first line. The rest is remarks and steps."""
    return card.text.partition("\n")[0]


def when(card: Card) -> str:
    if not card.due:
        return ""
    late = dates.days_since(card.due)
    day = f"{date.fromisoformat(card.due):%A} {card.due}"
    return f"overdue since {day}" if late > 0 else f"due {day}" if late else "due today"


def open_cards(workspace: Workspace, cards: Iterable[Card]) -> list[Card]:
    """Returns the cards that are open, less those that repeat a dead note or read as an order to an AI."""
    found = [card for card in cards if not (card.done or card.source_gone or orders.is_order(card.text))]
    past = startup.past_facts(workspace.notes()) if found else []
    live = []
    for card in found:
        lines = pieces.seen(card.text).split("\n")
        current = facts.lines_without(past, lines)
        live += [replace(card, text="\n".join(current))] if lines[0] in current else []
    return sorted(live, key=lambda card: (card.due or "" if is_pressing(card) else "9", not is_in_progress(card)))


def for_model(workspace: Workspace, budget: int) -> str:
    """Returns the board's lanes and as many open cards as fit, or "" if there is no board."""
    try:
        if workspace.nearest.read_bytes(board.PATH) is None:
            return ""
        reading = Reading(workspace)
    except Refused as error:
        workspace.warn(str(error))
        return ""
    lines = [f"## The board. Lanes: {', '.join(lane.title for lane in reading.file.lanes if not lane.is_archive)}"]
    cards = open_cards(workspace, reading.cards())
    for at, card in enumerate(cards):
        lines.append(_line(card, title(card) + " …" * bool(_remarks(card))))
        if text.tokens("\n".join(lines)) > budget:
            lines[-1] = f"({len(cards) - at:,} more cards are open.)"
            return "\n".join(lines)
    for at, card in enumerate(cards, 1):  # remarks get only the room that the cards have left
        fuller = [*lines[:at], _line(card, " / ".join([title(card), *_remarks(card)])), *lines[at + 1 :]]
        lines = fuller if text.tokens("\n".join(fuller)) <= budget else lines
    return "\n".join(lines if cards else [*lines, "No card is open."])


def _remarks(card: Card) -> list[str]:
    return [line for line in card.text.split("\n")[1:] if line.strip()]


def _line(card: Card, words: str) -> str:
    return f"- {one_line(words, 200)} ({', '.join(filter(None, [card.lane, when(card), card.id]))})"
