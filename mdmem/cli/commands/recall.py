from typing import Annotated

import typer

from mdmem.cli import output, shortcut
from mdmem.cli.options import Everywhere, Json, Tags, Type
from mdmem.cli.progress import open_memory
from mdmem.recall import frame


def recall(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A question, or some words.")],
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="The most tokens to return (1,000 by default).")
    ] = None,
    no_gate: Annotated[bool, typer.Option("--no-gate", help="Fill the budget instead of stopping early.")] = False,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="What was believed on that day.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only files dated then or later.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Only files dated then or earlier.")] = None,
    type: Type = None,
    tags: Tags = None,
    everywhere: Everywhere = False,
    keyword: Annotated[bool, typer.Option("--keyword", help="Skip embeddings.")] = False,
    untrusted: Annotated[bool, typer.Option("--untrusted", help="Also what is hidden from models, marked.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Each signal's share, and why the gate stopped.")] = False,
    as_json: Json = False,
) -> None:
    """Find the passages that answer a question. Needs no model.

    Exits with 1 if nothing matches.

    Example: mdmem recall "when do we deploy to staging?"
    Example: mdmem recall hosting --as-of 2026-02-01
    """
    filters = {"as_of": as_of, "since": since, "until": until, "type": type, "tags": tags or (), "all": everywhere}
    modes = {"gate": not no_gate, "keyword": keyword, "untrusted": untrusted, "explain": explain}
    shortcut.recall(" ".join(query), as_json, budget=budget, **filters, **modes)


def context(
    message: Annotated[
        list[str] | None, typer.Argument(metavar="[MESSAGE]", help="Add what the gate loads for it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print exactly what chat would send as memory, to pipe or paste anywhere.

    Example: mdmem context "plan the release" | pbcopy
    """
    with open_memory() as memory:
        found = memory.context(" ".join(message or ()) or None)
    if as_json:
        output.json(found)
    elif found.text:
        output.say(found.text)
        output.note(f"{found.tokens:,} tokens")
    else:
        output.note(frame.NOTHING)
