import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdmem.cli import ask, output, piped
from mdmem.cli import show as shown
from mdmem.cli.options import Json, NoteId, Tags, Type, print_commits
from mdmem.cli.progress import open_memory
from mdmem.errors import MdmemError, Refused
from mdmem.memory import Memory

if TYPE_CHECKING:
    from mdmem.store.history import Commit

_IN_AN_AGENTS_SHELL = ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE", "CURSOR_AGENT")
_MAX_PIPED = 256 * 1024


def _from_a_person(given: bool) -> bool:
    if given and any(map(os.environ.get, _IN_AN_AGENTS_SHELL)) and not output.interactive():
        raise Refused("Nothing was changed: only a person can give --not-secret. Run this in your own terminal.")
    return given


NotSecret = Annotated[
    bool, typer.Option("--not-secret", callback=_from_a_person, help="It only looks as if it held a secret.")
]


def remember(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="One fact; - reads it from stdin.")],
    type: Type = None,
    shared: Annotated[bool, typer.Option("--shared", help="It holds in every project.")] = False,
    tags: Tags = None,
    cues: Annotated[
        list[str] | None, typer.Option("--cue", metavar="TEXT", help="A task in which it matters; may be repeated.")
    ] = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="The note that it replaces.")] = None,
    overrides: Annotated[str | None, typer.Option(metavar="ID", help="A shared note that does not hold here.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="DATE", help="The last day on which it holds.")] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Load it first in every conversation.")] = False,
    untrusted: Annotated[bool, typer.Option("--untrusted", help="It is outside text: hold it for review.")] = False,
    own: Annotated[bool, typer.Option("--own", help="Add it to the --agent's own file instead.")] = False,
    not_secret: NotSecret = False,
    as_json: Json = False,
) -> None:
    """Store one fact. Needs no model.

    Example: mdmem remember --type decision "Money is stored in cents, because floats lost pennies."
    """
    words = piped.read(_MAX_PIPED) if text == ["-"] else " ".join(text)
    with open_memory() as memory:
        result = memory.remember(
            words,
            type,
            "shared" if shared else "project",
            tags=tags or (),
            supersedes=supersedes,
            overrides=overrides,
            expires=expires,
            pin=pin,
            untrusted=untrusted,
            own=own,
            not_secret=not_secret,
            cues=cues or (),
        )
        if as_json:
            output.json(result)
        else:
            shown.remembered(result)


def forget(
    id: NoteId,
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase its words everywhere, history included. No undo.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Retire a note. It leaves recall and stays in history.

    Example: mdmem forget 7c10e3
    """
    with open_memory() as memory:
        if purge and output.interactive() and not ask.yes(f"This erases for good: {shown.line(memory.show(id).text)}"):
            raise Refused("Nothing was erased.")
        print_commits(memory.forget(id, purge=purge), as_json)


def list_(
    type: Type = None,
    tags: Tags = None,
    shared: Annotated[bool, typer.Option("--shared", help="Only the shared store's.")] = False,
    archived: Annotated[bool, typer.Option("--archived", help="Retired and expired notes instead.")] = False,
    as_json: Json = False,
) -> None:
    """List the live notes, newest first.

    Example: mdmem list --type decision
    """
    with open_memory() as memory:
        found = memory.list(type=type, tags=tags or (), scope="shared" if shared else None, archived=archived)
    if as_json:
        output.json({"notes": found})
    elif found:
        shown.notes(found)
    else:
        output.note("No notes.")


def show(id: NoteId, as_json: Json = False) -> None:
    """Show a note and why it is believed.

    Example: mdmem show 7c10e3
    """
    with open_memory() as memory:
        note = memory.show(id)
    if as_json:
        output.json(note)
    else:
        shown.why(note)


def edit(
    id: NoteId,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="The new words, with no editor.")] = None,
    not_secret: NotSecret = False,
    as_json: Json = False,
) -> None:
    """Correct a note in $EDITOR, and commit it.

    For a fact that has changed, `remember --supersedes` keeps the old one in the archive.

    Example: mdmem edit 7c10e3
    """
    with open_memory() as memory:
        commits = (
            _edit_in_editor(memory, id, not_secret) if text is None else memory.edit(id, text, not_secret=not_secret)
        )
    print_commits(commits, as_json)
    if not commits:
        output.note("Nothing changed.")


def _edit_in_editor(memory: Memory, id: str, not_secret: bool) -> "list[Commit]":
    import tempfile

    draft = Path(tempfile.mkdtemp(prefix="mdmem-")) / "note.md"
    try:
        commits = memory.edit(id, editor=lambda content: ask.in_editor(content, draft), not_secret=not_secret)
    except MdmemError:
        if draft.exists():
            output.note(f"What you typed is kept in {draft}.")
        else:
            draft.parent.rmdir()
        raise
    shutil.rmtree(draft.parent, ignore_errors=True)
    return commits


def promote(
    id: NoteId,
    to: Annotated[str, typer.Option(metavar="WHERE", help="shared, or wiki (see the setting `wiki`).")] = "shared",
    as_json: Json = False,
) -> None:
    """Move a project's note to every project, or write it to the wiki for people.

    Example: mdmem promote 7c10e3 --to shared
    """
    with open_memory() as memory:
        result = memory.promote(id, to)
    if as_json:
        return output.json(result)
    output.say(output.style(result.id, "cyan"), output.short(result.path))
    return shown.commits(result.commits)
