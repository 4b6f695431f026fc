"""Showing an import, and offering to bring in what coding agents have of this project."""

from typing import TYPE_CHECKING

from mdmem.cli import ask, show
from mdmem.cli.learning import learn
from mdmem.cli.output import count, flow, note, say, short, style
from mdmem.memory import Memory

if TYPE_CHECKING:
    from mdmem.importers.run import Imported

_MOST_NAMED = 3  # of the things skipped for one reason


def offer_found(memory: Memory, shared: bool = False) -> bool:
    """Shows what was found and asks whether to import it, and then to learn from it. False if there is nothing."""
    found = memory.import_(found=True, shared=shared, dry_run=True)
    if not (found.sessions or found.notes or found.documents):
        return False
    report(found, dry_run=True)
    if ask.key("Import it? Nothing is sent to a model.", y="yes", n="no") == "y":
        done = memory.import_(found=True, shared=shared)
        report(done, dry_run=False)
        model = memory.model(consolidating=True)
        if done.sessions and model and ask.key(f"Learn from it now, with {model}?", y="yes", n="no") == "y":
            ask.ensure_model(memory, consolidating=True)
            learn(memory, None, show.learned, imported=True)
        else:
            what_next(done)
    return True


def report(result: "Imported", dry_run: bool) -> None:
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
    if result.tokens and dry_run:
        say(f"Learning from the conversations would take about {round(result.tokens, -3):,} tokens (an estimate).")


def what_next(result: "Imported") -> None:
    if result.commits:
        note(f"Committed {', '.join(commit.commit[:7] for commit in result.commits)}. `mdmem undo` takes it back.")
    if result.held:
        note(f"{count(result.held, 'note')} held for `mdmem review`.", "yellow")
    if result.sessions:
        note("The conversations can be recalled now. `mdmem consolidate --imported` learns notes from them.")
