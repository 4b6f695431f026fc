"""The board: action items from notes, summaries and mounted folders, as cards."""

from mdmem.kanban.editing import Board, add, move
from mdmem.kanban.gathering import gather
from mdmem.kanban.reading import Card, cards

__all__ = ["Board", "Card", "add", "cards", "gather", "move"]
