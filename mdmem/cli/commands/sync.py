from typing import TYPE_CHECKING, Annotated, cast

import typer

from mdmem.cli import ask, output
from mdmem.cli.options import Everywhere, Json
from mdmem.cli.output import count, note, say, short
from mdmem.cli.progress import open_memory
from mdmem.errors import MdmemError, UsageError

if TYPE_CHECKING:
    from mdmem.sync.syncing import Synced


def sync(
    remote: Annotated[
        str | None, typer.Option(metavar="URL", help="Set the remote: a URL, a path, or a name such as origin.")
    ] = None,
    shared: Annotated[bool, typer.Option("--shared", help="The shared store alone.")] = False,
    everywhere: Everywhere = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Stop syncing this store. The remote keeps what it has.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Exchange memory with your other machines, through any git remote.

    A project's memory travels on a branch named mdmem, so the project's own remote can carry it.
    Whoever can read that remote can read your notes.

    Example: mdmem sync --remote origin
    Example: mdmem sync --shared --remote git@example.com:me/memory.git
    """
    if sum([bool(remote), everywhere, remove]) > 1:
        raise UsageError("Give only one of --remote, --all and --remove.")
    with open_memory() as memory:
        try:
            done = memory.sync(
                remote, shared=shared, all=everywhere, remove=remove, confirm=ask.yes if output.interactive() else None
            )
        except MdmemError as error:
            if error.partial:
                show_synced(cast("list[Synced]", error.partial), as_json)
            raise
    show_synced(done, as_json)
    if remove:
        note("This store is no longer synced.")
    elif not done:
        note("No remote is set here. `mdmem sync --remote URL` sets one.")


def show_synced(done: "list[Synced]", as_json: bool = False) -> None:
    if as_json:
        return output.json({"stores": done})
    for store in done:
        moved = f"received {count(store.received, 'commit')}, sent {store.sent:,}"
        say(f"{short(store.path)}: {moved if store.received or store.sent else 'up to date'} ({store.remote})")
        for line in store.flagged:
            note(line, "yellow")
    return None
