"""The board: action items from notes, summaries and mounted folders, as cards."""

from mdmem.kanban.editing import Board, add, move
from mdmem.kanban.gathering import gather
from mdmem.kanban.reading import Card, cards
from mdmem.kanban.tool import act

__all__ = ["Board", "Card", "act", "add", "cards", "gather", "move"]
