"""Asking the person. Callers check `output.interactive()` first: nothing prompts without a terminal."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mdmem import disk
from mdmem.cli import output, progress, show
from mdmem.cli.output import note, say, style
from mdmem.errors import ModelError, Refused
from mdmem.formats.summaries import HEADINGS, Summary
from mdmem.memory import Memory

if TYPE_CHECKING:
    from mdmem.chat.authoring import Proposed
    from mdmem.checks.admit import Outcome


def key(question: str, **choices: str) -> str:
    """Waits for one of `choices`, each a letter with its meaning, and returns it. Ctrl-C and Ctrl-D interrupt."""
    return _key(question, choices, is_patient=True)


def _key(question: str, choices: dict[str, str], is_patient: bool) -> str:
    progress.stop()
    offered = ", ".join(f"[{letter}] {meaning}" for letter, meaning in choices.items())
    line = f"{question} {offered} " if question else f"{offered} "
    output.write(line if len(line) < shutil.get_terminal_size().columns else line.replace(", [", "\n["), sys.stderr)
    try:
        while (pressed := typer.getchar().lower()[:1]) not in choices and is_patient:
            continue
    except (EOFError, KeyboardInterrupt):
        say(stream=sys.stderr)
        raise KeyboardInterrupt from None
    say(style(choices.get(pressed, ""), "bold", sys.stderr), stream=sys.stderr)
    return pressed


def yes(statement: str) -> bool:
    note(statement, "yellow")
    return key("Go ahead?", y="yes", n="no") == "y"


def line(prompt: str, default: str = "") -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    try:
        session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
        return session.prompt(prompt, default=output.clean(default)).strip()
    except EOFError:
        raise KeyboardInterrupt from None


def ensure_model(memory: Memory, consolidating: bool = False) -> None:
    """On a terminal, ask once which model to use, and download it if it is embedded."""
    if not output.interactive():
        return
    chosen = memory.model(consolidating=consolidating)
    name = chosen or _choose_model()
    memory.download(name)
    if not chosen:
        memory.config("model", name)
        note("Saved. `mdmem config model NAME` changes it.")


def _choose_model() -> str:
    from mdmem.llm import offers

    if not (found := offers()):
        raise ModelError(
            "This install has no embedded model. Set a provider's key, such as ANTHROPIC_API_KEY, or give --model."
        )
    say(style("Which model should mdmem use?", "bold", sys.stderr), stream=sys.stderr)
    for number, offer in enumerate(found, 1):
        say(f"  {number}. {offer.name}", style(f"- {offer.why}", "dim", sys.stderr), stream=sys.stderr)
    while True:
        answer = line("A number, or any litellm model name [1]: ") or "1"
        if answer.isdecimal() and 1 <= int(answer) <= len(found):
            return found[int(answer) - 1].name
        if len(answer) > 3 and " " not in answer:
            return answer


def confirm(change: Outcome) -> bool | None:
    progress.stop()
    say(style("Did you change your mind?", "bold", sys.stderr), stream=sys.stderr)
    for old in change.replaces:
        say(style("  before:", "dim", sys.stderr), show.line(old), stream=sys.stderr)
    say(style("  now:   ", "dim", sys.stderr), show.line(change.text), stream=sys.stderr)
    return {"y": True, "n": False, "l": None}[key("", y="yes, replace it", n="no, keep both", l="later")]


def review(fact: Outcome) -> str | None:
    progress.stop()
    show.outcome(fact, sys.stderr)
    for earlier in fact.exchange:
        note(f"    after: {earlier}")
    if fact.quote and fact.quote != fact.text:
        note(f"    from: “{show.line(fact.quote)}”")
    pressed = key("   ", t="take", e="edit", d="drop")
    return fact.text if pressed == "t" else line("    > ", fact.text) or None if pressed == "e" else None


def review_summary(summary: Summary) -> Summary:
    progress.stop()
    say(style("Summary, for the handoff:", "bold", sys.stderr), stream=sys.stderr)
    for heading, lines in zip(HEADINGS.values(), summary, strict=True):
        for words in lines:
            say(style(f"  {heading}:", "dim", sys.stderr), words, stream=sys.stderr)
    pressed = key("   ", t="take", e="edit", d="drop")
    if pressed != "e":
        return summary if pressed == "t" else Summary()
    note("Enter keeps a line; empty it to drop it.")
    kinds = zip(HEADINGS.values(), summary, strict=True)
    return Summary._make(tuple(line(f"  {heading}: ", words) for words in lines) for heading, lines in kinds)


def approve(change: Proposed) -> str | None:
    from mdmem.cli import streaming

    with streaming.paused():
        show.diff(change.diff, sys.stderr)
        choices = {"y": "yes", **({} if change.text is None else {"e": "edit"}), "n": "no"}
        while (pressed := _deliberate_key(change.question, choices)) == "e":
            try:
                if (words := edited(change.text or "")) != change.text:
                    return words
            except Refused as error:
                output.error(str(error))
        return change.text or "" if pressed == "y" else None


def _deliberate_key(question: str, choices: dict[str, str]) -> str:
    """Like `key`, but words are read to their end: in a chat one types, and the y of "actually" is no yes."""
    pressed = _key(question, choices, is_patient=False)
    while pressed not in choices:
        typed = line(f"Type {', '.join(choices.values())}: ", pressed.strip()).lower()
        pressed = typed[0] if typed in (*choices, *choices.values()) else ""
    return pressed


def edited(text: str) -> str:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        after = in_editor(text, Path(folder, "draft.md"))
    return after if text.endswith("\n") else after.removesuffix("\n")  # an editor ends the last line


def in_editor(content: str, draft: Path) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and not output.interactive():
        raise Refused("There is no terminal and no $EDITOR. Give the new words with --text.")
    command = words_of_command(editor or ("notepad" if os.name == "nt" else "vi"), os.name == "nt")
    draft.write_text(content, "utf-8")
    try:
        subprocess.run([*command, str(draft)], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Refused(f"The editor `{command[0]}` failed, so nothing was changed. Check $EDITOR.") from error
    return disk.read_text(draft)


def ready_for_recall(memory: Memory) -> None:
    """On a terminal, fetches the embedding model and builds the indexes, so that no hook has to."""
    if output.interactive():
        memory.download(embeddings=True)
        with suppress(KeyboardInterrupt):  # what is done is kept, and the rest is searched by words
            memory.index(fetch=False)


def words_of_command(command: str, is_windows: bool) -> list[str]:
    """On Windows a backslash parts folders, and escapes nothing."""
    return shlex.split(command.replace("\\", "\\\\") if is_windows else command)
