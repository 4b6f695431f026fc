from typing import Annotated

import typer

from mdmem.cli import ask, output, shortcut, show
from mdmem.cli.options import DryRun, Json
from mdmem.cli.output import note, say, short, style
from mdmem.cli.progress import open_memory

_DONE = {"created": "Created", "changed": "Changed", "deleted": "Deleted", "unchanged": "No change to"}
_WOULD = {**_DONE, "created": "Would create", "changed": "Would change", "deleted": "Would delete"}


def _tool_names() -> list[str]:
    from mdmem.integrations.connect.tools import NAMES

    return list(NAMES)


def connect(
    tool: Annotated[
        str,
        typer.Argument(metavar="TOOL", help="claude, codex, gemini, cursor or agents-md.", autocompletion=_tool_names),
    ],
    user: Annotated[bool, typer.Option("--user", help="Change your own settings, for every project.")] = False,
    dry_run: DryRun = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take mdmem out of the settings again.")] = False,
    as_json: Json = False,
) -> None:
    """Give another agent this memory: add mdmem's MCP server and hooks to its settings. Safe to repeat.

    Everything else in each file is kept. agents-md adds a section to AGENTS.md, for any agent with a shell.

    Example: mdmem connect claude --dry-run
    """
    from mdmem.integrations.connect import run

    done = run.connect(tool.lower(), user=user, dry_run=dry_run, remove=remove, notify=note)
    if as_json:
        return output.json(done)
    for change in done.files:
        say((_WOULD if dry_run else _DONE)[change.status], style(short(change.path), "bold"))
        for line in change.diff:
            say(style(f"  {line}", "green" if line[0] == "+" else "red"))
    if not dry_run and not remove:
        with open_memory() as memory:
            ask.ready_for_recall(memory)
    if done.next:
        output.flow("Next:", done.next)
    return None


def mcp() -> None:
    """Serve the memory to an agent over MCP, on stdin and stdout. `connect` sets this up.

    Example: mdmem mcp --agent claude
    """
    from mdmem.integrations.mcp import server

    server.run()


def hook(event: Annotated[str, typer.Argument(metavar="EVENT", help="start, prompt or end.")]) -> None:
    """Answer a coding agent's hook, given its JSON on stdin. It always exits with 0. `connect` sets this up.

    Example: mdmem hook start --agent claude
    """
    shortcut.hook([event])


def _lines_option(meaning: str) -> object:
    return typer.Option(metavar="TEXT", help=f"{meaning}; may be repeated.")


def handoff(
    done: Annotated[list[str] | None, _lines_option("What was done")] = None,
    verified: Annotated[list[str] | None, _lines_option("What was seen to work")] = None,
    broke: Annotated[list[str] | None, _lines_option("What broke")] = None,
    blocked: Annotated[list[str] | None, _lines_option("What is in the way")] = None,
    next: Annotated[list[str] | None, _lines_option("The next step")] = None,
    avoid: Annotated[list[str] | None, _lines_option('What must not be touched, until given again or as ""')] = None,
    as_json: Json = False,
) -> None:
    """Say where the work stands, replacing the last handoff. With no options, show it.

    Example: mdmem handoff --done "Refunds pass in staging" --next "Move the webhooks over"
    """
    parts = {"done": done, "verified": verified, "broke": broke, "blocked": blocked, "next": next}
    with open_memory() as memory:
        result = memory.handoff(avoid=avoid, **{name: lines or () for name, lines in parts.items()})
    if as_json:
        output.json(result)
    elif result.commits:
        show.commits(result.commits)
    elif result.text:
        say(result.text)
    else:
        note("There is no handoff yet.")
