from typing import TYPE_CHECKING, Annotated

import typer

from mdmem.cli import drawing, output
from mdmem.cli.options import Json, note_ids
from mdmem.cli.output import count, note
from mdmem.cli.progress import open_memory
from mdmem.errors import UsageError

if TYPE_CHECKING:
    from mdmem.reports.graph import Graph


def graph(
    around: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID|PAGE]",
            help="A note's id; a page's citation, path or name; an entity; or a whole mount, as NAME:.",
            autocompletion=note_ids,
        ),
    ] = None,
    depth: Annotated[int, typer.Option(metavar="N", help="How many steps to follow from it.")] = 1,
    shared: Annotated[bool, typer.Option("--shared", help="The shared store, without this project.")] = False,
    form: Annotated[str, typer.Option("--format", metavar="FORMAT", help="tree or mermaid.")] = "tree",
    as_json: Json = False,
) -> None:
    """Show wikilinks, backlinks, entities and supersession around a note or page, or in the whole store.

    Example: mdmem graph 7c10e3 --depth 2
    Example: mdmem graph --format mermaid > memory.mmd
    """
    if form not in ("tree", "mermaid"):
        raise UsageError(f"`{form}` is not a format. Use tree or mermaid, or give --json.")
    with open_memory() as memory:
        result = memory.graph(around, depth=depth, shared=shared)
    if as_json:
        output.json(result)
    elif form == "mermaid":
        output.say("\n".join(drawing.mermaid(result)))
    else:
        drawing.tree(result)
    if not as_json:
        _say_what_is_not_drawn(result)


def _say_what_is_not_drawn(result: "Graph") -> None:
    connected = {end for edge in result.edges for end in (edge.source, edge.target)}
    if not connected:
        mounts = "" if result.around else " `mdmem graph NAME:` draws a mounted folder."
        note(f"Nothing is connected here; a [[wikilink]] or `entities:` in a note does that.{mounts}")
    elif left_out := result.left_out + len(result.nodes) - len(connected):
        in_a_store = "unconnected, or past the limit" if result.left_out else "unconnected"
        why = "past the limit" if result.around else in_a_store
        note(f"Not drawn: {count(left_out, 'other')} ({why}). `mdmem graph ID` starts from any one.")
