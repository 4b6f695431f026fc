import os
from typing import Annotated

import typer

from mdmem.cli import output
from mdmem.cli.options import Json
from mdmem.cli.output import count, note, say, short, style
from mdmem.cli.progress import open_memory
from mdmem.errors import UsageError


def mount(
    folder: Annotated[
        str | None, typer.Argument(metavar="[DIR]", help="A folder of Markdown; with none, list the mounts.")
    ] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Search it from every project.")] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Keep these from every model; may be repeated.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Stop searching it.")] = False,
    as_json: Json = False,
) -> None:
    """Search a folder of Markdown where it is. Nothing in it is changed.

    Example: mdmem mount ~/vault --shared --exclude Journal
    """
    if not folder and (shared or exclude or remove):
        raise UsageError("Name the folder.")
    with open_memory() as memory:
        if folder and remove:
            memory.unmount(folder)
            note(f"{folder} is no longer searched.")
        elif folder:
            memory.mount(os.path.expanduser(folder), shared=shared, exclude=exclude or ())
        mounts = memory.mounts()
    if as_json:
        return output.json({"mounts": mounts})
    for mounted in mounts:
        without = f", without {', '.join(mounted.exclude)}" if mounted.exclude else ""
        about = f"({mounted.scope}, {count(mounted.files, 'file')}{without})"
        say(style(f"{mounted.name}:", "cyan"), short(mounted.path), style(about, "dim"))
    return None if mounts or folder else note("Nothing is mounted here.")


def index(
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Read every file again.")] = False,
    keyword: Annotated[bool, typer.Option("--keyword", help="Leave embeddings as they are.")] = False,
    as_json: Json = False,
) -> None:
    """Bring the search index up to date now. It fetches the small model that searches by meaning.

    Keyword search never needs this: every command sees the files as they are.

    Example: mdmem index
    """
    with open_memory() as memory:
        done = memory.index(rebuild=rebuild, keyword=keyword)
    if as_json:
        return output.json(done)
    embedded = f"{done.embedded:,} newly embedded" if done.semantic else "keyword-only"
    return say(f"{count(done.files, 'file')}, {count(done.passages, 'passage')}; {embedded}.")
