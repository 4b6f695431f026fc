"""A person at a terminal: keys go in through a pseudo-terminal, and the screen is read as they would see it."""

import os
import time
from contextlib import suppress

import pytest

from tests.helpers import MDMEM

pexpect = pytest.importorskip("pexpect")
pyte = pytest.importorskip("pyte")
termios = pytest.importorskip("termios", reason="needs a pseudo-terminal")

ENTER, TAB, UP, ALT_ENTER = "\r", "\t", "\x1b[A", "\x1b\r"
CTRL_C, CTRL_D, EDITOR_KEY = "\x03", "\x04", "\x18\x05"
OFFLINE = {"HF_HUB_OFFLINE": "1"}  # on a terminal, `init` and `chat` would fetch the embedding model
ROWS, COLUMNS = 30, 120
PATIENCE = 180  # seconds; only a failing test waits this long


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class Screen(pyte.Screen):
    """Keeps the lines that scroll off the top."""

    def __init__(self, *size):
        super().__init__(*size)
        self.scrolled = []

    def line(self, row):
        return "".join(self.buffer[row][column].data for column in range(self.columns)).rstrip()

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrolled.append(self.line(0))
        super().index()


class Terminal:
    """Every wait is for something on the screen, never for a length of time."""

    def __init__(self, *arguments, command=MDMEM, env=None, patience=PATIENCE, online=False):
        self._screen = Screen(COLUMNS, ROWS)
        self._stream = pyte.Stream(self._screen)
        self._child = pexpect.spawn(
            str(command[0]),
            [*map(str, [*command[1:], *arguments])],
            env={
                **os.environ,
                **({} if online else OFFLINE),
                "TERM": "xterm",
                "PYTHONUTF8": "1",
                "COLUMNS": "",
                "LINES": "",
                **(env or {}),
            },
            dimensions=(ROWS, COLUMNS),
            encoding="utf-8",
        )
        self._child.delaybeforesend = None
        self._screen.write_process_input = self._child.send  # answers "where is the cursor?"
        self._typed_at = -1
        self._patience = patience

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.close(force=True)

    @property
    def lines(self):
        """The screen, and all that has scrolled off it."""
        return [*self._screen.scrolled, *map(self._screen.line, range(ROWS))]

    @property
    def text(self):
        return "\n".join(self.lines).rstrip()

    @property
    def latest(self):
        """What has appeared below the last prompt that was typed at."""
        return "\n".join(self.lines[self._typed_at + 1 :]).rstrip()

    def wait(self, words):
        self.wait_until(lambda: words in self.latest, repr(words))

    def prompt(self):
        """Wait for a new prompt, and return what came before it."""
        self.wait_until(self._at_new_prompt, "a prompt")
        return self.latest

    def type(self, keys):
        """At the next prompt."""
        self.prompt()
        self._typed_at = self._row
        self.press(keys)

    def say(self, keys):
        """Enter a message or a command, and return what it brought."""
        self.type(keys + ENTER)
        return self.prompt()

    def answer(self, question, keys):
        """Keys that arrive before the terminal is ready for them would be thrown away."""
        self.wait_until(
            lambda: question in self.lines[self._row] and self._row > self._typed_at and self._raw, question
        )
        self._typed_at = self._row
        self.press(keys)

    def press(self, keys):
        self._child.send(keys)

    def leave(self):
        self.type(CTRL_D)
        return self.finish()

    def finish(self, code=0):
        self.wait_until(lambda: self._child.flag_eof, "the end")
        self._child.wait()
        assert self._child.exitstatus == code, self.text
        assert "Traceback" not in self.text, self.text
        assert not self._screen.cursor.hidden
        return self.latest

    @property
    def _row(self):
        return len(self._screen.scrolled) + self._screen.cursor.y

    @property
    def _raw(self):
        return not termios.tcgetattr(self._child.child_fd)[3] & termios.ICANON

    def _at_new_prompt(self):
        return self._row > self._typed_at and self.lines[self._row].startswith(">") and self._raw

    def wait_until(self, condition, what):
        deadline = time.monotonic() + self._patience
        while not condition():
            if time.monotonic() > deadline or self._child.flag_eof:
                pytest.fail(f"Waited in vain for {what}. The screen:\n{self.text}")
            with suppress(pexpect.TIMEOUT, pexpect.EOF):
                self._stream.feed(self._child.read_nonblocking(65_536, timeout=0.05))
