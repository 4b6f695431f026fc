"""Showing notes, commits and what was learned. Commands and the REPL share these."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from mdmem.cli.output import count, flow, note, say, short, style

if TYPE_CHECKING:
    from mdmem.chat.conversation import Answer
    from mdmem.checks.admit import Outcome, Remembered
    from mdmem.consolidate.run import Consolidation
    from mdmem.formats.notes import Note
    from mdmem.notes.editing import Shown
    from mdmem.notes.marks import Marked
    from mdmem.store.history import Commit

_SIGNS = {"applied": ("+", "green"), "held": ("?", "yellow"), "duplicate": ("=", "dim"), "rejected": ("x", "dim")}
_DIFF = {"+": "green", "-": "red", "@": "cyan"}


def line(text: str, length: int = 300) -> str:
    words = " ".join(text.split())
    return words if len(words) <= length else f"{words[: length - 1]}…"


def notes(found: Iterable[Note]) -> None:
    for one in found:
        flags = [
            flag
            for flag, on in (("pinned", one.pinned), ("locked", one.locked), (one.retired, one.retired))
            if flag and on
        ]
        about = style(f"{one.scope:7} {one.type:10} {(one.created or '')[:10]:10}", "dim")
        flow(
            style(one.id, "cyan"),
            about,
            line(one.text),
            style(f"({', '.join(flags)})" if flags else "", "dim"),
            indent=4,
        )


def why(one: Shown) -> None:
    say(one.text)
    say()
    turn = f", turn {one.turn}" if one.turn else ""
    rows = [
        ("id", one.id),
        (
            "is",
            f"a {one.state} {one.type} in the {one.scope} store" + ", pinned" * one.pinned + ", locked" * one.locked,
        ),
        ("held", one.proposed.reason if one.proposed and one.state == "held" else ""),
        ("retired", one.retired),
        ("expires", one.expires),
        ("quote", one.quote and f"“{one.quote}”"),
        ("said in", one.session and f"conversation {one.session}{turn}"),
        ("source", f"{one.source}, {one.confidence} confidence"),
        ("author", " via ".join(filter(None, [one.author, one.agent]))),
        ("created", one.created),
        ("tags", ", ".join(one.tags)),
        ("entities", ", ".join(one.entities)),
        ("files", ", ".join(one.files)),
        *(("replaces", f"{other.id} {line(other.text)}") for other in one.replaces),
        *(("replaced by", f"{other.id} {line(other.text)}") for other in one.replaced_by),
        ("linked from", ", ".join(one.backlinks)),
        ("commit", one.commit[:7] if one.commit else "none yet; the next change commits it"),
        ("path", short(one.path)),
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
        for changed in commit.patch.split("\n") if commit.patch else ():
            say(style(changed, _DIFF[changed[0]]) if changed[:1] in _DIFF else changed)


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


def outcome(one: Outcome, stream: TextIO | None = None) -> None:
    sign, colour = ("-", "red") if one.op == "forget" and one.status == "applied" else _SIGNS[one.status]
    about = (
        ", ".join(filter(None, [one.type, one.scope, one.id]))
        if one.status == "applied"
        else f"{one.status}: {one.reason}"
    )
    flow(
        " ",
        style(sign, colour, stream),
        line(one.text) or one.op,
        style(f"({about})", "dim", stream),
        indent=4,
        stream=stream,
    )
    for old in one.replaces:
        flow("   ", style(f"instead of: {line(old)}", "dim", stream), indent=4, stream=stream)


def learned(result: Consolidation, dry_run: bool = False, stream: TextIO | None = None) -> None:
    if not result.sessions:
        note("Nothing is pending.")
        return
    source = result.sessions[0] if len(result.sessions) == 1 else count(len(result.sessions), "conversation")
    statuses = [one.status for one in result.ops]
    heading = (
        ("Would learn" if dry_run else "Learned") if {"applied", "held"} & set(statuses) else "Nothing new to keep"
    )
    say(style(f"{heading} from {source}{':' if statuses else '.'}", "bold", stream), stream=stream)
    for one in result.ops:
        outcome(one, stream)
    if result.commits:
        made = ", ".join(f"{commit.commit[:7]} ({commit.scope})" for commit in result.commits)
        say(f"Committed {made}.", "`mdmem undo` takes it back." if "applied" in statuses else "", stream=stream)
    if "held" in statuses and not dry_run:
        note(f"{count(statuses.count('held'), 'note')} held for `mdmem review`.", "yellow")


def usage(answer: Answer) -> None:
    """The one quiet line under a reply."""
    from mdmem.cli.passages import tier

    files = ", ".join(answer.files) if len("".join(answer.files)) < 40 else count(len(answer.files), "file")
    cost = "cost unknown" if answer.cost is None else f"${answer.cost:.4f}" if answer.cost else "free"
    note(
        " · ".join(
            [
                tier(answer.recall),
                files or "no files",
                f"{answer.tokens_in:,} tokens in, {answer.tokens_out:,} out",
                cost,
            ]
        )
    )


def marked(result: Marked) -> None:
    say(
        f"Counted: {result.kind}.",
        style(result.note.id, "cyan") if result.note else "",
        line(result.note.text) if result.note else "",
    )
    if result.commits:
        note("It waits for `mdmem review`; `mdmem undo` takes that back.", "yellow")
    elif result.kind == "wrong" and not result.note:
        note("It names no one note, so none went to review. `mdmem ledger wrong ID` sends one.")


def waiting(held: int) -> None:
    if held:
        say(style(f"{count(held, 'note')} held for `mdmem review`.", "yellow", sys.stderr), stream=sys.stderr)
