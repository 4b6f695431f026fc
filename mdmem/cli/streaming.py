"""Showing a reply as it arrives: as Markdown on a terminal, and as it is in a pipe."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner
from rich.syntax import Syntax
from rich.table import Table

from mdmem.cli import output, progress
from mdmem.text import thinking

# With HTML on, `List<String>` would vanish from a reply; with references on, so would `[1]: https://...`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Code(CodeBlock):
    """A code block that can be copied as written: it has no margin, and the terminal wraps its long lines."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = Syntax("", self.lexer_name, theme=self.theme).highlight(self.text.plain.rstrip())
        code.rstrip()
        nested = options.max_width < console.width
        code.no_wrap, code.overflow, code.justify = not nested, "fold" if nested else "ignore", "default"
        yield code


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"  # by default a long cell loses its end
            yield table


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "softbreak":  # a model means the lines that it writes
                token.type = "hardbreak"


def _lines(console: Console, text: str) -> list[list[Segment]]:
    lines = list(Segment.split_lines(console.render(_Markdown(text))))
    filled = [at for at, line in enumerate(lines) if any(segment.text.strip() for segment in line)]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def finished_part(text: str) -> int:
    """Returns where the last block starts. Half a line is ignored: `2` may yet become the next item of a list."""
    lines = text.split("\n")[:-1]
    starts = [token.map[0] for token in _PARSER.parse("\n".join(lines)) if token.level == 0 and token.map]
    return sum(len(line) + 1 for line in lines[: starts[-1]]) if len(starts) > 1 else 0


class _Redrawn(Live):
    """Does all the drawing of a page. A print from another thread could cross a redraw, which then erases lines."""

    def __init__(self, page: "_Page", console: Console) -> None:
        self._page = page
        super().__init__(page, console=console, transient=True, redirect_stderr=False, refresh_per_second=10)

    def refresh(self) -> None:
        self._page.print_finished()
        super().refresh()


class _Page:
    """A reply on screen. Finished blocks are printed once; of the last, only what fits the screen is redrawn."""

    def __init__(self) -> None:
        self._console = Console()
        self._arrived: deque[str] = deque()
        self._tail = ""
        self._begun = False
        self._spinner = Spinner("dots", style="dim")
        self._live: Live | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if lines := _lines(console, self._tail):
            yield SegmentLines(([[]] * self._begun + lines)[-max(console.height - 3, 1) :], new_lines=True)
        else:
            yield self._spinner

    def start(self) -> None:
        self._live = _Redrawn(self, self._console)
        self._live.start(refresh=True)

    def add(self, words: str) -> None:
        self._arrived.append(output.clean(words))

    def print_finished(self) -> None:
        while self._arrived:
            self._tail += self._arrived.popleft()
        self._print_up_to(finished_part(self._tail))

    def stop(self) -> None:
        if self._live:
            self._live.stop()
        self.print_finished()
        self._print_up_to(len(self._tail))

    def aside(self, message: str) -> None:
        self.stop()
        output.note(message, "yellow")
        self.start()

    def _print_up_to(self, end: int) -> None:
        done, self._tail = self._tail[:end], self._tail[end:]
        if lines := _lines(self._console, done):
            lines, self._begun = [[]] * self._begun + lines, True
            self._console.print(SegmentLines(lines, new_lines=True), end="", crop=False)


_showing: list[_Page] = []


@contextmanager
def reply() -> Iterator[Callable[[str], None]]:
    with _rendered() if sys.stdout.isatty() else _plain() as on_text:
        yield on_text


@contextmanager
def _plain() -> Iterator[Callable[[str], None]]:
    """Writes the reply to a pipe once it has ended: only then is it known that its start was not thinking."""
    words: list[str] = []
    try:
        yield words.append
    finally:
        whole = thinking.answer("".join(words))
        output.write(whole if whole.endswith("\n") or not whole else f"{whole}\n")


@contextmanager
def _rendered() -> Iterator[Callable[[str], None]]:
    page = _Page()
    with _no_echo(), progress.notices_to(page.aside):
        try:
            _showing.append(page)
            page.start()
            yield page.add
        finally:
            _showing.pop().stop()


@contextmanager
def paused() -> Iterator[None]:
    """Gives the terminal to a question in the middle of a reply."""
    for page in _showing:
        page.stop()
    yield
    for page in _showing:
        page.start()


@contextmanager
def _no_echo() -> Iterator[None]:
    """Turns echo off, or a key would move the cursor under the redrawing. Typing still reaches the next prompt."""
    if sys.platform == "win32" or not _in_foreground():
        yield
        return
    import termios

    before = termios.tcgetattr(sys.stdout)
    termios.tcsetattr(sys.stdout, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal has been closed
            termios.tcsetattr(sys.stdout, termios.TCSANOW, before)


def _in_foreground() -> bool:
    """True unless this is a background job, which would be stopped for changing the terminal's settings."""
    try:
        return os.tcgetpgrp(sys.stdout.fileno()) == os.getpgrp()
    except OSError:
        return False
