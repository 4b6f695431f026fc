from typing import TYPE_CHECKING, Annotated, cast

import typer

from mdmem.cli import output
from mdmem.cli.options import Everywhere, Json
from mdmem.cli.progress import open_memory
from mdmem.errors import MdmemError

if TYPE_CHECKING:
    from mdmem.reports.briefing import Briefing


def briefing(
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="From this day on, and not since the last saved briefing.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Save it in briefings/; the next starts from here.")] = False,
    everywhere: Everywhere = False,
    as_json: Json = False,
) -> None:
    """Print what is due and next, what changed and what deserves a look, as cited Markdown.

    Needs no model. It covers the time since the last briefing saved with --write, or else the last 7 days.

    Example: mdmem briefing
    Example: 0 7 * * * mdmem briefing --all --write   (in cron)
    """
    with open_memory() as memory:
        try:
            _show(memory.briefing(since=since, write=write, all=everywhere), as_json)
        except MdmemError as error:
            if error.partial:
                _show(cast("Briefing", error.partial), as_json)
            raise


def _show(result: "Briefing", as_json: bool) -> None:
    if as_json:
        return output.json(result)
    output.write(result.text)
    for report in result.reports:
        if report.path:
            output.note(f"Saved as {output.short(report.path)}.")
    return None
