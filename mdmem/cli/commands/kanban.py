from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from mdmem.cli import output, show
from mdmem.cli.options import DryRun, Everywhere, Json
from mdmem.cli.output import count, flow, note, say, short, style
from mdmem.cli.progress import open_memory
from mdmem.errors import UsageError

if TYPE_CHECKING:
    from mdmem.kanban import Board, Card

_FORMS = "Use `mdmem kanban`, or one of: add TEXT, move CARD LANE, done CARD."


def kanban(
    action: Annotated[str | None, typer.Argument(metavar="[ACTION]", help="add, move or done.")] = None,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]", help="A new card's text, or a card's id or words; for move, then a lane."),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="With add: tool-to-try, person-to-research, idea-to-prototype, read-deeper, reach-out or task.",
        ),
    ] = None,
    lane: Annotated[str | None, typer.Option("--lane", metavar="LANE", help="With add: where it goes.")] = None,
    dry_run: DryRun = False,
    everywhere: Everywhere = False,
    as_json: Json = False,
) -> None:
    """Gather action items from notes, summaries and mounted folders onto a board, or add or move a card.

    The board is planning/kanban.md, and opens in Obsidian's Kanban plugin.

    Example: mdmem kanban
    Example: mdmem kanban add "Ask Ann about the invoice"
    Example: mdmem kanban move invoice Doing
    Example: mdmem kanban done invoice
    """
    words = words or []
    if action and (dry_run or everywhere):
        raise UsageError("--dry-run and --all are for gathering. Give them with no action.")
    if (kind or lane) and action != "add":
        raise UsageError(f"--kind and --lane go with add. {_FORMS}")
    with open_memory() as memory:
        if action is None:
            board = memory.kanban(dry_run=dry_run, all=everywhere)
        elif action == "add" and words:
            board = memory.add_card(" ".join(words), kind=kind, lane=lane)
        elif action == "move" and len(words) > 1:
            board = memory.move_card(" ".join(words[:-1]), words[-1])
        elif action == "done" and words:
            board = memory.move_card(" ".join(words))
        else:
            raise UsageError(_FORMS)
    if as_json:
        return output.json(board)
    _show(board, whole=not action)
    show.commits(board.commits)
    return None if action else note(_outcome(board, dry_run))


def _show(board: "Board", whole: bool) -> None:
    touched = {*board.added, *board.changed}
    shown = [card for card in board.cards if card.id in touched or (whole and not card.done)]
    for path, on_board in groupby(shown, key=lambda card: card.board):
        if whole:
            say(style(short(path), "bold"))
        for lane, cards in groupby(on_board, key=lambda card: card.lane):
            say(style(lane, "cyan"))
            for card in cards:
                _show_card(card, whole and card.id in board.added)


def _show_card(card: "Card", new: bool) -> None:
    marks = {"done": card.done, "stale": card.stale, "source gone": card.source_gone}
    flow(
        style("+", "green") if new else " ",
        style(card.id, "dim"),
        show.line(card.text, 200),
        style(f"#{card.kind}", "dim"),
        style(f"({card.source})" if card.source else "", "dim"),
        *(style(f"[{mark}]", "yellow") for mark, applies in marks.items() if applies),
        indent=9,
    )


def _outcome(board: "Board", dry_run: bool) -> str:
    if not board.cards and not board.left and not board.removed:
        return "No action items were found. They are lines such as `- [ ] …` or `TODO: …`; `mdmem kanban add` adds one."
    parts = [f"{count(len(board.added), 'card')} {'would be ' * dry_run}added." if board.added else "Nothing new."]
    if board.removed:
        parts.append(f"{count(len(board.removed), 'card')} {'would be ' * dry_run}removed: the note is dead.")
    if board.left:
        parts.append(f"{count(board.left, 'more item')} will follow as you move, finish or delete new cards.")
    return " ".join(parts)
