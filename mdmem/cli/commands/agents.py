import shutil
from typing import Annotated

import typer

from mdmem.cli import ask, output, shortcut, show
from mdmem.cli.options import DryRun, Json
from mdmem.cli.output import note, say, short, style
from mdmem.cli.progress import open_memory
from mdmem.memory import Memory

_DONE = {"created": "Created", "changed": "Changed", "deleted": "Deleted", "unchanged": "No change to"}
_WOULD = {**_DONE, "created": "Would create", "changed": "Would change", "deleted": "Would delete"}


def _tool_names() -> list[str]:
    from mdmem.integrations.connect.tools import NAMES

    return list(NAMES)


def connect(
    tool: Annotated[
        str,
        typer.Argument(
            metavar="TOOL",
            help="claude, codex, gemini, opencode, cursor, claude-desktop or agents-md.",
            autocompletion=_tool_names,
        ),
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
    if output.interactive() and not dry_run and not remove:
        with open_memory() as memory:
            _offer_the_rest(memory, done.tool)
    if done.next:
        output.flow("Next:", done.next)
    if done.next and not output.interactive():
        note("`mdmem import --found` brings in past conversations, and `mdmem config auto_consolidate true` learns.")
    return None


def _offer_the_rest(memory: Memory, tool: str) -> None:
    """Offers all that makes `connect` the only thing to do: learning by itself, and the project's past."""
    from mdmem.cli import imports
    from mdmem.llm import headless

    settings = memory.config()
    own = f"{headless.PREFIX}{tool}" if tool in headless.AGENTS and shutil.which(tool) else None
    model = settings["consolidate_model"] or own or memory.model()
    if model and not settings["auto_consolidate"] and tool not in ("agents-md", "claude-desktop"):
        say(f"mdmem can learn from each conversation when it ends, in the background, with {model}.")
        if ask.key(f"It uses {settings['daily_tokens']:,} tokens a day at most. Turn that on?", y="yes", n="no") == "y":
            memory.config("auto_consolidate", "true")
            memory.config("consolidate_model", str(model))
    if memory.status().project:
        imports.offer_found(memory)
    ask.ready_for_recall(memory)


def mcp() -> None:
    """Serve the memory to an agent over MCP, on stdin and stdout. `connect` sets this up.

    Example: mdmem mcp --agent claude
    """
    from mdmem.integrations.mcp import server

    server.run()


def hook(event: Annotated[str, typer.Argument(metavar="EVENT", help="start, prompt, action or end.")]) -> None:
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
