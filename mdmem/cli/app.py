"""The command line: which commands there are, and how help groups them."""

import inspect
from typing import Annotated

import typer

from mdmem.cli import output
from mdmem.cli.commands import (
    agents,
    briefing,
    chat,
    consolidate,
    doctor,
    folders,
    graph,
    history,
    importing,
    kanban,
    ledger,
    notes,
    recall,
    review,
    setup,
    status,
    sync,
    tidy,
    ui,
)
from mdmem.cli.options import Json

GROUPS = {
    "Talk and learn": (chat.chat, chat.sessions, consolidate.consolidate, review.review, ui.ui),
    "Look things up": (status.status, recall.recall, recall.context, notes.list_, notes.show, history.log),
    "Change the memory": (notes.remember, notes.forget, notes.edit, history.undo),
    "Keep it alive": (
        tidy.tidy,
        briefing.briefing,
        kanban.kanban,
        importing.digest,
        notes.promote,
        graph.graph,
        ledger.ledger,
    ),
    "Work with other tools": (agents.connect, importing.import_, agents.handoff, agents.mcp, agents.hook),
    "Set up": (setup.init, folders.mount, sync.sync, folders.index, doctor.doctor, setup.config),
}

app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})


@app.callback(invoke_without_command=True, epilog="Example: mdmem chat", subcommand_metavar="[COMMAND]")
def root(
    invocation: typer.Context,
    # These two are taken out of the arguments by `main`, and declared here for the help.
    folder: Annotated[str | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Write as this agent (or set MDMEM_AGENT).")] = None,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    as_json: Json = False,
) -> None:
    """A long-term memory for any LLM, made of Markdown files in git.

    With no command, shows where things stand.
    """
    if version:
        from importlib.metadata import version as version_of

        output.say(f"mdmem {version_of('mdmem')}")
        raise typer.Exit
    if invocation.invoked_subcommand is None:
        status.status(as_json)
    elif as_json:
        raise typer.BadParameter("it goes after the command.", param_hint="--json")


for group, commands in GROUPS.items():
    for command in commands:
        text, *examples = (inspect.getdoc(command) or "").split("\nExample: ")
        paragraphs = "\n\n".join(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))
        epilog = "\n\n".join(f"Example: {example.strip()}" for example in examples)
        app.command(command.__name__.rstrip("_"), help=paragraphs, epilog=epilog, rich_help_panel=group)(command)
