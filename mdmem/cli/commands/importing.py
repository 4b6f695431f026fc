import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mdmem import disk
from mdmem.cli import ask, output, piped
from mdmem.cli.options import ApiBase, DryRun, Json, Model
from mdmem.cli.output import count, flow, note, say, short, style
from mdmem.cli.progress import open_memory
from mdmem.errors import UsageError

if TYPE_CHECKING:
    from mdmem.importers.run import Imported

_MOST_NAMED = 3  # of the things skipped for one reason


def import_(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A zip, a folder or a file; - reads a pasted list.")],
    shared: Annotated[bool, typer.Option("--shared", help="Into the shared store, for every project.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Bring in conversations and memories from ChatGPT, Claude, Gemini or a coding agent.

    The format is told from the content. Importing again adds only what is new.

    Example: mdmem import ~/Downloads/chatgpt-export.zip --shared
    Example: pbpaste | mdmem import - --shared
    """
    if not path:
        raise UsageError("The path is empty. Name an export, or give - to paste a list.")
    if path == "-" and sys.stdin.isatty():
        note("Paste the memories, one on each line, then press Ctrl-D (on Windows, Ctrl-Z and Enter).")
    text = piped.read(disk.MAX_FILE_BYTES) if path == "-" else None
    with open_memory() as memory:
        result = memory.import_(None if path == "-" else path, text=text, shared=shared, dry_run=dry_run)
    if as_json:
        return output.json(result)
    _show(result, dry_run)
    return None if dry_run else _what_next(result)


def _show(result: "Imported", dry_run: bool) -> None:
    gained = [
        f"{count(result.sessions, 'conversation')} ({count(result.turns, 'turn')})" if result.sessions else "",
        count(result.notes, "note") if result.notes else "",
        count(result.documents, "document") if result.documents else "",
    ]
    what = ", ".join(filter(None, gained))
    heading = f"{'Would import' if dry_run else 'Imported'} {what}" if what else "Nothing new"
    flow(style(heading, "bold"), f"({', '.join(result.formats)}) {'into' if what else 'for'} {short(result.store)}.")
    say(f"{result.unchanged:,} unchanged, {len(result.skipped):,} skipped{':' if result.skipped else '.'}")
    by_reason: dict[str, list[str]] = {}
    for skipped in result.skipped:
        by_reason.setdefault(skipped.reason, []).append(skipped.what)
    for reason, things in by_reason.items():
        more = f" and {len(things) - _MOST_NAMED:,} more (--json lists them)" if len(things) > _MOST_NAMED else ""
        flow(" ", f"{', '.join(things[:_MOST_NAMED])}{more}:", style(reason, "yellow"), indent=4)
    if result.left_out:
        flow("Left out:", "; ".join(f"{kind}: {number:,}" for kind, number in result.left_out.items()) + ".")


def _what_next(result: "Imported") -> None:
    if result.commits:
        note(f"Committed {', '.join(commit.commit[:7] for commit in result.commits)}. `mdmem undo` takes it back.")
    if result.held:
        note(f"{count(result.held, 'note')} held for `mdmem review`.", "yellow")
    if result.sessions:
        note("The conversations can be recalled now. `mdmem consolidate --imported` learns notes from them.")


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
