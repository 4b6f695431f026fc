from typing import TYPE_CHECKING, Annotated

import typer

from mdmem.cli import output, show
from mdmem.cli.options import Everywhere, Json
from mdmem.cli.output import count, flow, note, say, style
from mdmem.cli.passages import TIERS
from mdmem.cli.progress import open_memory

if TYPE_CHECKING:
    from mdmem.reports.ledger import Ledger, Tally

_BAR = 24


def ledger(
    mark: Annotated[str | None, typer.Argument(metavar="[MARK]", help="helped, wrong or upkeep.")] = None,
    about: Annotated[
        list[str] | None, typer.Argument(metavar="[ABOUT]", help="A note's id or a few words; for upkeep, minutes.")
    ] = None,
    weeks: Annotated[int, typer.Option(metavar="N", help="How many weeks to report.")] = 8,
    everywhere: Everywhere = False,
    as_json: Json = False,
) -> None:
    """Show what the memory costs and what it is used for, or add a mark of your own.

    A note that is marked wrong goes to review, and is not recalled meanwhile.

    Example: mdmem ledger
    Example: mdmem ledger wrong 7c10e3
    Example: mdmem ledger upkeep 10
    """
    with open_memory() as memory:
        if mark:
            marked = memory.mark(mark, " ".join(about or ()))
            return output.json(marked) if as_json else show.marked(marked)
        found = memory.ledger(weeks=weeks, all=everywhere)
    if as_json:
        return output.json(found)
    if not found.weeks:
        return note("Nothing has been counted here in these weeks. Chat turns and recalls are counted.")
    return _report(found)


def _report(found: "Ledger") -> None:
    total = found.total
    say(style(f"Since {found.since}: {count(total.turns, 'turn')}", "bold"))
    _chart("Turns by tier", {f"{tier} {name}": total.tiers[tier] for tier, name in enumerate(TIERS)})
    tokens = {"sent": total.tokens, "always searching": total.searching, "loading everything": total.everything}
    _chart("Tokens for those turns", tokens)
    say()
    unpriced = f", and {count(total.unpriced, 'call')} of unknown price" if total.unpriced else ""
    say(f"Start-up blocks: {total.startup_tokens:,} tokens, each counted once.")
    say(f"Consolidation: {total.consolidation_tokens:,} tokens, ${total.consolidation_cost:.2f}{unpriced}.")
    say(f"Your marks: {total.helped:,} helped, {total.wrong:,} wrong, {total.upkeep_minutes:g} minutes of upkeep.")
    _table("Week of", found.weeks)
    _table("Surface", found.surfaces)
    sections = {"Most used": found.most_used, f"Never used: {found.never_used_count:,}": found.never_used}
    for heading, uses in sections.items():
        if uses:
            say()
            say(style(heading, "cyan"))
        for use in uses:
            flow(f"{use.count:5,}" if use.count else " ", style(use.id, "dim"), show.line(use.text, 100), indent=6)


def _bar(value: int, most: int) -> str:
    block = "█" if output.can_show("█") else "#"
    return style(block * (max(round(_BAR * value / most), 1) if value else 0), "cyan")


def _chart(heading: str, values: dict[str, int]) -> None:
    say()
    say(style(heading, "cyan"))
    for name, value in values.items():
        say(f"  {name:18} {value:13,}", _bar(value, max(values.values())))


def _table(heading: str, rows: "tuple[Tally, ...]") -> None:
    width = max(12, *(len(row.name) for row in rows))
    say()
    say(style(f"{heading:{width}}   turns    tokens helped wrong", "cyan"))
    for row in rows:
        cells = f"{row.name:{width}} {row.turns:7,} {row.tokens:9,} {row.helped:6,} {row.wrong:5,}"
        say(cells, _bar(row.turns, max(other.turns for other in rows)))
