import re

from mdmem.cli import output
from mdmem.cli.options import Json
from mdmem.cli.output import count, note, say, short, style
from mdmem.cli.progress import open_memory


def status(as_json: Json = False) -> None:
    """Show where things stand, as bare `mdmem` does.

    Example: mdmem status
    """
    with open_memory() as memory:
        found = memory.status()
    if as_json:
        return output.json(found)
    where = short(found.project) if found.project else "No project store here"
    say(style(where, "bold"), f"· shared: {short(found.shared)} · {count(found.notes, 'note')}")
    for heading, text in (("Working memory", found.working_memory), ("Handoff", found.handoff)):
        if text:
            say()
            say(style(heading, "cyan"))
            say(re.sub(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)[\d:+-]*\d", r"\1 \2", text.replace("**", "")))
    if found.pending or found.held:
        say()
    if found.pending:
        say(style(f"{count(len(found.pending), 'conversation')} pending: run `mdmem consolidate`.", "yellow"))
    if found.pending and found.paused:
        say(style(found.paused, "yellow"))
    if found.held:
        say(style(f"{count(found.held, 'note')} held: run `mdmem review`.", "yellow"))
    if not found.notes and not found.pending:
        note("Start with `mdmem chat`, or `mdmem remember TEXT`. `mdmem --help` lists the commands.")
    return None
