"""Showing notes, commits and what was learned. Commands and the REPL share these."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from mdmem.cli.output import count, flow, note, say, short, style
from mdmem.cli.passages import tier

if TYPE_CHECKING:
    from mdmem.chat.conversation import Answer
    from mdmem.checks.admit import Outcome, Remembered
    from mdmem.consolidate.run import Consolidation
    from mdmem.formats.notes import Note
    from mdmem.notes.editing import Shown
    from mdmem.notes.marks import Marked
    from mdmem.store.history import Commit
    from mdmem.store.sessions import Session

_SIGNS = {"applied": ("+", "green"), "held": ("?", "yellow"), "duplicate": ("=", "dim"), "rejected": ("x", "dim")}
_CHECKED = {"model": "by a model, for its meaning", "words": "only for its words", "person": "by a person"}
_DIFF = {"+": "green", "-": "red", "@": "cyan"}


def line(text: str, length: int = 300) -> str:
    words = " ".join(text.split())
    return words if len(words) <= length else f"{words[: length - 1]}…"


def notes(found: Iterable[Note]) -> None:
    for entry in found:
        flags = ", ".join(filter(None, ["pinned" * entry.pinned, "locked" * entry.locked, entry.retired]))
        about = style(f"{entry.scope:7} {entry.type:10} {(entry.created or '')[:10]:10}", "dim")
        flow(style(entry.id, "cyan"), about, line(entry.text), style(flags and f"({flags})", "dim"), indent=4)


def why(shown: Shown) -> None:
    say(shown.text)
    say()
    turn = f", turn {shown.turn}" if shown.turn else ""
    flags = ", pinned" * shown.pinned + ", locked" * shown.locked
    corrected = ", before a person corrected it" * shown.corrected
    rows = [
        ("id", shown.id),
        ("is", f"a {shown.state} {shown.type} in the {shown.scope} store{flags}"),
        ("held", shown.proposed.reason if shown.proposed and shown.state == "held" else ""),
        ("retired", shown.retired),
        ("expires", shown.expires),
        *(("after", earlier) for earlier in shown.exchange),
        ("first from" if shown.corrected else "quote", shown.quote and f"“{shown.quote}”{corrected}"),
        ("said in", shown.session and f"conversation {shown.session}{turn}"),
        ("source", f"{shown.source}, {shown.confidence} confidence"),
        ("checked", _CHECKED.get(shown.checked or "")),
        ("author", " via ".join(filter(None, [shown.author, shown.agent]))),
        ("created", shown.created),
        ("tags", ", ".join(shown.tags)),
        ("cues", "; ".join(shown.cues)),
        ("entities", ", ".join(shown.entities)),
        ("files", ", ".join(shown.files)),
        *(("replaces", f"{other.id} {line(other.text)}") for other in shown.replaces),
        *(("replaced by", f"{other.id} {line(other.text)}") for other in shown.replaced_by),
        ("linked from", ", ".join(shown.backlinks)),
        ("commit", shown.commit[:7] if shown.commit else "none yet; the next change commits it"),
        ("path", short(shown.path)),
    ]
    for name, value in rows:
        if value:
            flow(style(f"{name:11}", "dim"), value, indent=12)


def commits(found: Iterable[Commit], dated: bool = False) -> None:
    for commit in found:
        when = commit.time[:16].replace("T", " ") if dated else ""
        by = " via ".join(filter(None, [commit.author, commit.agent]))
        flow(
            style(commit.commit[:7], "yellow"),
            style(f"{when} {commit.scope:7}".lstrip(), "dim"),
            commit.summary,
            style(f"({by})" if dated else "", "dim"),
            indent=8,
        )
        for detail in commit.details:
            flow(" " * 7, detail, indent=8)
        diff(commit.patch.split("\n") if commit.patch else ())


def diff(lines: Iterable[str], stream: TextIO | None = None) -> None:
    for changed in lines:
        say(style(changed, _DIFF[changed[0]], stream) if changed[:1] in _DIFF else changed, stream=stream)


def conversations(found: Sequence[Session], numbered: bool = False) -> None:
    for number, talk in enumerate(found, 1):
        name = f"{number:2}." if numbered else talk.session
        about = ", ".join(filter(None, [count(talk.turns, "turn"), talk.agent if talk.agent != "chat" else ""]))
        day, pending = (talk.created or "")[:16].replace("T", " "), style("pending" * talk.pending, "yellow")
        flow(
            style(name, "cyan"),
            style(day, "dim"),
            talk.title or talk.session,
            style(f"({about})", "dim"),
            pending,
            indent=4,
        )


def remembered(result: Remembered) -> None:
    said = {
        "added": f"Remembered in the {result.scope} store.",
        "duplicate": "Known already; nothing changed.",
        "held": f"Held for `mdmem review`: {result.reason}.",
    }
    say(style(result.id, "cyan"), said[result.status])
    if result.similar:
        for id, words in zip(result.similar, result.similar_texts, strict=True):
            note(f"Similar: {id} {line(words)}", "yellow")
        note("If it replaces one of them, `mdmem forget ID` retires the old one.")


def outcome(fact: Outcome, stream: TextIO | None = None) -> None:
    sign, colour = ("-", "red") if fact.op == "forget" and fact.status == "applied" else _SIGNS[fact.status]
    details = ", ".join(filter(None, [fact.type, fact.scope, fact.id]))
    about = style(f"({details})" if fact.status == "applied" else f"({fact.status}: {fact.reason})", "dim", stream)
    flow(" ", style(sign, colour, stream), line(fact.text) or fact.op, about, indent=4, stream=stream)
    for old in fact.replaces:
        flow("   ", style(f"instead of: {line(old)}", "dim", stream), indent=4, stream=stream)


def learned(result: Consolidation, dry_run: bool = False, stream: TextIO | None = None) -> None:
    if not result.sessions:
        note("Nothing is pending.")
        return
    source = result.sessions[0] if len(result.sessions) == 1 else count(len(result.sessions), "conversation")
    statuses = [fact.status for fact in result.ops]
    verb = "Would learn" if dry_run else "Learned"
    heading = verb if {"applied", "held"} & set(statuses) else "No new notes"
    say(style(f"{heading} from {source}{':' if statuses else '.'}", "bold", stream), stream=stream)
    for fact in result.ops:
        outcome(fact, stream)
    if result.commits:
        made = ", ".join(f"{commit.commit[:7]} ({commit.scope})" for commit in result.commits)
        say(f"Committed {made}.", "`mdmem undo` takes it back." if "applied" in statuses else "", stream=stream)
    if "held" in statuses and not dry_run:
        note(f"{count(statuses.count('held'), 'note')} held for `mdmem review`.", "yellow")


def cued(result: Consolidation, dry_run: bool = False) -> None:
    for fact in result.ops:
        flow(style(fact.id or "", "cyan"), line(fact.text, 80), style("; ".join(fact.cues), "dim"), indent=4)
    if not result.ops:
        note("No note was given cues.")
    elif not dry_run:
        say(f"Gave cues to {count(len(result.ops), 'note')}. `mdmem undo` takes it back.")


def usage(answer: Answer) -> None:
    """Prints the dim line under a reply: its tier, files, tokens and cost."""
    files = ", ".join(answer.files) if len("".join(answer.files)) < 40 else count(len(answer.files), "file")
    cost = "cost unknown" if answer.cost is None else f"${answer.cost:.4f}" if answer.cost else "free"
    tokens = f"{answer.tokens_in:,} tokens in, {answer.tokens_out:,} out"
    note(" · ".join([tier(answer.recall), files or "no files", tokens, cost]))


def marked(result: Marked) -> None:
    about = (style(result.note.id, "cyan"), line(result.note.text)) if result.note else ()
    say(f"Counted: {result.kind}.", *about)
    if result.commits:
        note("It waits for `mdmem review`; `mdmem undo` takes that back.", "yellow")
    elif result.kind == "wrong" and not result.note:
        note("It names no one note, so none went to review. `mdmem ledger wrong ID` sends one.")


def waiting(held: int) -> None:
    if held:
        say(style(f"{count(held, 'note')} held for `mdmem review`.", "yellow", sys.stderr), stream=sys.stderr)
