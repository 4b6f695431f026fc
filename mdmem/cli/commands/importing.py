import sys
from typing import Annotated

import typer

from mdmem import disk
from mdmem.cli import ask, imports, output, piped
from mdmem.cli.options import ApiBase, DryRun, Json, Model
from mdmem.cli.output import note, say
from mdmem.cli.progress import open_memory
from mdmem.errors import UsageError

_NONE_FOUND = "Claude Code, Codex, Gemini CLI and opencode have nothing new of this project in their usual folders."


def import_(
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="A zip, a folder or a file; - reads a pasted list.")
    ] = None,
    found: Annotated[bool, typer.Option("--found", help="Find what your coding agents have of this project.")] = False,
    shared: Annotated[bool, typer.Option("--shared", help="Into the shared store, for every project.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Bring in conversations and memories from ChatGPT, Claude, Gemini or a coding agent.

    The format is told from the content. Importing again adds only what is new.

    Example: mdmem import --found
    Example: mdmem import ~/Downloads/chatgpt-export.zip --shared
    Example: pbpaste | mdmem import - --shared
    """
    if bool(path) == found:
        raise UsageError("Name an export, or give - to paste a list, or --found. The path is empty or not wanted.")
    if path == "-" and sys.stdin.isatty():
        note("Paste the memories, one on each line, then press Ctrl-D (on Windows, Ctrl-Z and Enter).")
    text = piped.read(disk.MAX_FILE_BYTES) if path == "-" else None
    with open_memory() as memory:
        if found and output.interactive() and not (dry_run or as_json):
            return None if imports.offer_found(memory, shared) else note(_NONE_FOUND)
        result = memory.import_(
            None if path == "-" else path or None, text=text, shared=shared, dry_run=dry_run, found=found
        )
    if as_json:
        return output.json(result)
    if not result.formats:
        return note(_NONE_FOUND)
    imports.report(result, dry_run)
    return None if dry_run else imports.what_next(result)


def digest(
    file: Annotated[str, typer.Argument(metavar="FILE", help="An article or a retrospective; - reads stdin.")],
    source: Annotated[str | None, typer.Option(metavar="TEXT", help="Where it is from, such as its address.")] = None,
    model: Model = None,
    api_base: ApiBase = None,
    as_json: Json = False,
) -> None:
    """Have the model turn a text into a short document for context/. It waits for review first.

    Example: mdmem digest retro.md
    """
    from mdmem.documents.digest import MAX_BYTES

    article = piped.file_or_stdin(file, MAX_BYTES)
    with open_memory(model=model, api_base=api_base) as memory:
        ask.ensure_model(memory, consolidating=True)
        result = memory.digest(article, source=source or ("piped text" if file == "-" else file))
    if as_json:
        return output.json(result)
    say(result.text)
    return note(f"Held, as it is outside text. `mdmem review --accept {result.id}` files it.", "yellow")
