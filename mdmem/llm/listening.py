"""Passing a streamed reply on to the person, without the model's thinking."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mdmem.errors import Notify
from mdmem.text import thinking


class Listener:
    """Hears one reply, and keeps back what may be thinking.

    Some models think with no opening mark, which shows only at the closing one. That can be seen once: the file
    `habit` then says that this model's words must wait for the mark.
    """

    def __init__(
        self,
        on_text: Callable[[str], None] | None,
        habit: Path,
        notify: Notify,
        on_wait: Callable[[], None] | None = None,
    ) -> None:
        self.is_wanted = on_text is not None
        self.shown = ""
        self._on_text = on_text
        self._habit = habit
        self._waits = habit.exists()
        self._notify = notify
        self._heard = ""
        self._on_wait = on_wait

    def wait(self) -> None:
        """Called often while nothing can be shown. It raises if the person has stopped waiting."""
        if self._on_wait:
            self._on_wait()

    def restart(self) -> None:
        self._heard = ""

    def hear(self, words: str) -> None:
        if self.shown:
            self._show(words)
        else:
            self._heard += words
            self._show(thinking.so_far(self._heard, self._waits))

    def finish(self, whole: str, answer: str) -> None:
        """Takes all that the model wrote, and the answer within it."""
        if not self.shown:
            self._show(answer)
        elif whole != answer and len(self.shown.strip()) > len(answer.strip()):
            self._notify("That began with the model's thinking, which is not kept, and from now on not shown.")
        with suppress(OSError):
            if whole != answer:
                self._habit.parent.mkdir(parents=True, exist_ok=True)
                self._habit.touch()
            elif self._waits:
                self._habit.unlink()

    def _show(self, words: str) -> None:
        if words and self._on_text:
            self.shown += words
            self._on_text(words)
