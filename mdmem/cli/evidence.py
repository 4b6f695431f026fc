"""Showing what waits for review: what would go beside what would stay, each with why it is believed."""

import shutil
import sys
import textwrap
from itertools import zip_longest
from typing import TYPE_CHECKING

from mdmem.cli.output import clean, flow, say, style
from mdmem.cli.show import diff

if TYPE_CHECKING:
    from mdmem.formats.notes import Note
    from mdmem.notes.review import Held

_NARROWEST = 80  # columns, for two side by side

Column = list[tuple[str, str]]  # lines, each with its style


def show(held: "Held", position: str) -> None:
    op, reason = (held.proposed.op, held.proposed.reason) if held.proposed else ("add", "it was put in the inbox")
    why = f"({reason.rstrip('.')})" if op != "merge" else ""
    flow(style(position, "dim"), style(held.id, "cyan"), style(held.question, "bold"), why, indent=2)
    if op == "write":
        diff(held.diff or [f"+{line}" for line in held.text.split("\n")])
        return
    new = held.against or (None if op in ("forget", "promote") and held.targets else held)
    sides = [side for side in (list(held.targets), [new] if new else []) if side]
    labels = ("goes", "stays" if held.against else "comes") if len(sides) == 2 else ("",)
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    if len(sides) == 2 and columns >= _NARROWEST:
        width = min(columns, 140) // 2 - 4
        _side_by_side([_column(label, notes, width) for label, notes in zip(labels, sides, strict=True)], width)
        return
    for label, notes in zip(labels, sides, strict=True):
        for line, name in _column(label, notes, columns - 4 if columns > 20 else 10**6):
            say(" ", style(line, name))


def _column(label: str, notes: "list[Note]", width: int) -> Column:
    lines: Column = [(label, "red" if label == "goes" else "green")] if label else []
    for note in notes:
        about = [
            note.id if note.state != "held" else "",
            f"type {note.type}",
            f"{note.scope} store",
            (note.created or "")[:10],
            f"source {note.source}",
            "locked" * note.locked,
            "pinned" * note.pinned,
            note.expires and f"until {note.expires}",
        ]
        quote = f"{'first from ' * note.corrected}“{note.quote}”" if note.quote and note.quote != note.text else ""
        parts = [(note.text, ""), *((words, "dim") for words in (*note.exchange, quote))]
        for words, name in [*parts, (", ".join(filter(None, about)), "dim")]:
            lines += [(part, name) for line in clean(words).split("\n") for part in textwrap.wrap(line, width)]
    return lines


def _side_by_side(columns: list[Column], width: int) -> None:
    from rich.cells import cell_len

    for (left, left_style), (right, right_style) in zip_longest(*columns, fillvalue=("", "")):
        padded = left + " " * (width - cell_len(left))
        say(" ", style(padded, left_style), style("│", "dim"), style(right, right_style))
