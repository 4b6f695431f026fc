import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mdmem.cli import ask, evidence, output, show
from mdmem.cli.options import Everywhere, Json, print_commits
from mdmem.cli.output import note, say
from mdmem.cli.progress import open_memory
from mdmem.errors import MdmemError, NotFound, Refused
from mdmem.memory import Memory

if TYPE_CHECKING:
    from mdmem.notes.review import Held
    from mdmem.store.history import Commit

_KEYS = {
    "accept": ("a", "accept"),
    "edit": ("e", "edit"),
    "keep_both": ("b", "keep both"),
    "reverse": ("o", "the other way round"),
    "reject": ("r", "reject"),
}


def review(
    accept: Annotated[list[str] | None, typer.Option(metavar="ID", help="Accept this note; may be repeated.")] = None,
    reject: Annotated[list[str] | None, typer.Option(metavar="ID", help="Reject this note; may be repeated.")] = None,
    keep_both: Annotated[bool, typer.Option("--keep-both", help="With --accept: retire nothing.")] = False,
    reverse: Annotated[
        bool, typer.Option("--reverse", help="With --accept: of two at odds, retire the other.")
    ] = False,
    everywhere: Everywhere = False,
    as_json: Json = False,
) -> None:
    """Go through what is held: new notes, replacements, merges and doubts. With no terminal, list them.

    Example: mdmem review --accept 7c10e3
    """
    with open_memory() as memory:
        commits: list[Commit] = []
        try:
            for id in accept or ():
                commits += memory.accept(id, keep_both=keep_both, reverse=reverse)
            for id in reject or ():
                commits += memory.reject(id)
        except MdmemError:
            if commits:  # those before the failure stand
                print_commits(commits, as_json)
            raise
        held = memory.review(all=everywhere)
        if as_json:
            output.json({"notes": held, "commits": commits})
        elif commits:
            print_commits(commits, as_json)
        elif not held:
            note("Nothing is waiting for review.")
        else:
            _go_through(memory, held, everywhere)


def _go_through(memory: Memory, held: "list[Held]", everywhere: bool) -> None:
    asking = output.interactive() and sys.stdout.isatty()
    for number, waiting in enumerate(held, 1):
        if asking and not os.path.exists(waiting.path):  # an earlier answer has settled it
            continue
        where = f" in {output.short(waiting.project)}" if everywhere and waiting.project else ""
        evidence.show(waiting, f"{number}/{len(held)}{where}")
        if asking and not _decide(open_memory(waiting.project) if where and waiting.project else memory, waiting):
            return
        say()
    if not asking:
        note("`mdmem review --accept ID` or `--reject ID` decides, by the id on an item's first line.")


def _decide(memory: Memory, waiting: "Held") -> bool:
    """Asks what to do with a held note, and does it. False if the person quits."""
    op = waiting.proposed.op if waiting.proposed else "add"
    keys = dict(_KEYS[choice] for choice in waiting.choices) | ({"r": "reject: both stay"} if waiting.against else {})
    pressed = ask.key("", **keys, s="skip", q="quit")
    try:
        if pressed == "r":
            show.commits(memory.reject(waiting.id))
        elif pressed in "aebo":
            start = waiting.targets[0].text if op == "forget" and waiting.targets else waiting.text
            words = None if pressed != "e" else ask.edited(start) if op == "write" else ask.line("> ", start)
            show.commits(memory.accept(waiting.id, words, keep_both=pressed == "b", reverse=pressed == "o"))
    except (NotFound, Refused) as error:
        output.error(str(error))
        return _decide(memory, waiting)
    return pressed != "q"
