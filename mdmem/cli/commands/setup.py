import os
from typing import Annotated

import typer

from mdmem.cli import ask, output
from mdmem.cli.commands.sync import show_synced
from mdmem.cli.options import Json
from mdmem.cli.output import note, say, short, style
from mdmem.cli.progress import open_memory
from mdmem.config import SETTINGS
from mdmem.errors import UsageError

_DONE = {
    "created": "Made a store in {}.",
    "accepted": "Accepted the store in {}.",
    "restored": "Restored the store in {}.",
    "unchanged": "The store in {} is ready; nothing changed.",
}


def init(
    folder: Annotated[str, typer.Argument(metavar="[DIR]", help="The project's folder.")] = ".",
    scaffold: Annotated[
        str | None, typer.Option(metavar="NAME", help="code (the default), research, shared, or a folder.")
    ] = None,
    store: Annotated[
        str | None, typer.Option(metavar="PATH", help="Keep the store in this folder, not in .mdmem.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a project's store, or accept one from elsewhere. Safe to repeat.

    Example: mdmem init --scaffold research
    """
    try:
        os.makedirs(os.path.expanduser(folder), exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot use {folder}: {error.strerror}. Name a folder.") from error
    with open_memory(folder) as memory:
        made = memory.init(scaffold=scaffold, store=store and os.path.abspath(os.path.expanduser(store)))
        if as_json:
            return output.json(made)
        say(_DONE[made.status].format(short(made.path)))
        if made.found:
            say(f"Also searched, read-only: {', '.join(made.found)}")
        ask.ready_for_recall(memory)
        if made.remote:
            note(
                f"The remote carries a memory for this project. `mdmem sync --remote {made.remote}` joins it.", "yellow"
            )
        if made.remote and output.interactive() and ask.key("Join it now?", y="yes", n="no") == "y":
            show_synced(memory.sync(made.remote, confirm=ask.yes))
    return None


def _in_words(value: str | int | None) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value or "")


def config(
    key: Annotated[
        str | None, typer.Argument(metavar="[KEY]", help="A setting.", autocompletion=lambda: list(SETTINGS))
    ] = None,
    value: Annotated[str | None, typer.Argument(metavar="[VALUE]", help="Its new value.")] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Go back to the default.")] = False,
    as_json: Json = False,
) -> None:
    """Show or change this machine's settings.

    Example: mdmem config model ollama/llama3.2
    """
    if unset and (not key or value is not None):
        raise UsageError("--unset takes a setting's name and no value.")
    with open_memory() as memory:
        if value and key in ("model", "consolidate_model") and output.interactive():
            memory.download(value)
        values = memory.config(key, value, unset=unset)
    if as_json:
        output.json(values)
    elif unset:
        note(f"{key} is back to its default.")
    elif key:
        say(_in_words(values[key]))
        if value and os.environ.get(SETTINGS[key].variable or "") not in (None, "", value):
            note(f"Saved, but {SETTINGS[key].variable} is set and comes first.", "yellow")
    else:
        for name, current in values.items():
            say(f"{name:18}", f"{_in_words(current) or '-':24}", style(SETTINGS[name].meaning, "dim"))
