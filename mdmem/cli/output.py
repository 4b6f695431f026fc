"""Printing. Results go to stdout and all else to stderr; nothing here imports rich, which is slow to load."""

import errno
import io
import os
import re
import sys
from typing import TextIO

from mdmem.errors import StoreError

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
# Control characters could move the cursor or retitle the window; direction marks could reorder a line.
_UNPRINTABLE = dict.fromkeys(
    [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
)


class Styled(str):
    """Text that has been cleaned already, and may contain our own colour codes."""


def prepare() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe its ANSI code page, in which most of the world's letters are "?".
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def clean(text: str) -> str:
    if isinstance(text, Styled):
        return text
    return (re.sub(r"\x1b\[[\d;]*m", "", text) if "\x1b" in text else text).translate(_UNPRINTABLE)


def style(text: str, name: str, stream: TextIO | None = None) -> Styled:
    stream = stream or sys.stdout
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Styled(f"\x1b[{_STYLES[name]}m{clean(text)}\x1b[0m" if coloured and text and name else clean(text))


def write(text: str, stream: TextIO | None = None) -> None:
    """Writes cleaned text. If the reader has gone, as `head` does, the output ends and the work goes on."""
    stream = stream or sys.stdout
    try:
        stream.write(clean(text))
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        closed = isinstance(error, BrokenPipeError) or (os.name == "nt" and error.errno == errno.EINVAL)
        if not closed and stream is not sys.stderr:
            raise StoreError(f"Cannot write the output: {error.strerror}. Send it somewhere else.") from error


def say(*parts: str, stream: TextIO | None = None) -> None:
    """Prints one line: the parts that are not empty, joined by spaces."""
    write(Styled(" ".join(clean(part) for part in parts if part) + "\n"), stream)


def flow(*parts: str, indent: int = 0, stream: TextIO | None = None) -> None:
    """Like `say`, but on a terminal a long line breaks between words. In a pipe it stays one line."""
    stream = stream or sys.stdout
    columns = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    line: list[str] = []
    used = 0
    for word in " ".join(clean(part) for part in parts if part).split(" "):
        size = len(re.sub(r"\x1b\[\d+m", "", word))
        breaks = indent < used and used + size > columns > 40
        line.append(f"\n{' ' * indent}{word}" if breaks else f" {word}" if line else word)
        used = (indent if breaks else used) + size + 1
    say(Styled("".join(line)), stream=stream)


def note(text: str, name: str = "dim") -> None:
    flow(style(text, name, sys.stderr), stream=sys.stderr)


def error(text: str) -> None:
    from mdmem.text import secrets

    flow(style("mdmem:", "red", sys.stderr), secrets.redact(" ".join(text.split())), stream=sys.stderr)


def json(result: object) -> None:
    """Prints a result's fields as JSON. All of it is ASCII, so it survives any console."""
    import json

    write(json.dumps(result, default=vars, indent=2) + "\n")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short(path: str) -> str:
    """Returns the path relative to the working folder or to ~, if it lies under either."""
    for folder, mark in ((os.getcwd(), ""), (os.path.expanduser("~"), f"~{os.sep}")):
        if folder != os.sep and path.startswith(folder + os.sep):
            return mark + path[len(folder) + 1 :]
    return path


def can_show(sign: str) -> bool:
    return sign.encode(sys.stdout.encoding or "ascii", "ignore") != b""


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
