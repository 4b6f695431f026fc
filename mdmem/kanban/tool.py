"""The `kanban` tool, as chat and MCP offer it."""

from mdmem.errors import UsageError
from mdmem.kanban import agenda, due, editing
from mdmem.recall import frame
from mdmem.store.workspace import Workspace
from mdmem.text import one_line


def act(workspace: Workspace, action: str, words: str, lane: str, budget: int) -> tuple[str, str]:
    """Returns the tool's result, and a line for the person if the board has changed."""
    if action == "list":
        workspace.ready()
        return frame.framed(agenda.for_model(workspace, budget) or "There is no board yet. A first card makes one."), ""
    if action not in ("add", "move", "done") or not words.strip() or (action == "move" and not lane):
        raise UsageError("The action is list, or add or done with a card's text, or move with its text and a lane.")
    if action == "add" and "@{" in words and not due.of(words):
        raise UsageError("Write the day as @{YYYY-MM-DD}.")
    if action == "add":
        board = editing.add(workspace, words, None, lane or None)
    else:
        board = editing.move(workspace, words, lane if action == "move" else None)
    if not (card := next((card for card in board.cards if card.id in (*board.added, *board.changed)), None)):
        return "Nothing changed: the board has that already, perhaps as done. `move` reopens a card.", ""
    verb = "Added" if board.added else "Finished" if card.done else "Changed"
    said = f"{verb} card {card.id}, in {card.lane}: {one_line(card.text, 200)}"
    said += f". {board.commits[-1].summary}" if action == "add" and not board.added else ""
    return frame.framed(said), said
