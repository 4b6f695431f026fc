"""Where the person types: history, several lines, pastes, an editor key and Tab completion."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from mdmem import config, disk
from mdmem.cli import output
from mdmem.errors import Refused
from mdmem.text import secrets

_LONG_PASTE = 500  # characters; one line this long was not typed either
_MENU_LINES = 17  # taken only while the menu is open

# Given the command so far ("" while it is being typed), each completion with its description.
Suggest = Callable[[str], dict[str, str]]


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError):  # a conversation is worth more than its input history
            super().store_string(secrets.redact(string))


class _Completer(Completer):
    def __init__(self, suggest: Suggest) -> None:
        self._suggest = suggest

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        command, space, typed = document.text_before_cursor.partition(" ")
        if not command.startswith("/"):
            return []
        if command == "/file" and space:
            return PathCompleter(expanduser=True).get_completions(Document(typed), complete_event)
        return self._matching(self._suggest(command if space else ""), typed if space else command)

    def _matching(self, choices: dict[str, str], typed: str) -> Iterator[Completion]:
        for choice, meaning in choices.items():
            if choice.startswith(typed):
                yield Completion(choice, -len(typed), display_meta=output.clean(meaning))


class TypingArea:
    def __init__(self, suggest: Suggest) -> None:
        self._pastes: dict[str, str] = {}
        history = config.home() / "state" / "history"
        with suppress(OSError):
            history.parent.mkdir(parents=True, exist_ok=True)
        self._session: PromptSession[str] = PromptSession(
            history=_History(history),
            completer=_Completer(suggest),
            complete_while_typing=False,
            key_bindings=self._keys(),
            multiline=True,
            prompt_continuation="  ",
            enable_open_in_editor=True,
            tempfile_suffix=".md",
            reserve_space_for_menu=_MENU_LINES,
        )

    def read(self, default: str = "") -> str:
        try:
            return self._session.prompt([("bold ansicyan", "> ")], default=default)
        finally:  # or a paste made during the reply would arrive as typed lines, and count as the person's words
            self._session.output.enable_bracketed_paste()
            self._session.output.flush()

    def close(self) -> None:
        with suppress(OSError):
            self._session.output.disable_bracketed_paste()
            self._session.output.flush()

    def pastes_in(self, message: str) -> dict[str, str]:
        marks = re.findall(r"\[pasted text \d+: [\d,]+ lines?\]", message)
        if gone := [mark for mark in marks if mark not in self._pastes]:
            raise Refused(f"{gone[0]} was pasted in an earlier conversation, so nothing was sent. Paste it again.")
        return {mark.strip("[]"): self._pastes[mark] for mark in marks}

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("enter")
        def send(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            if buffer.document.is_cursor_at_the_end and buffer.text.endswith("\\"):
                buffer.delete_before_cursor()
                buffer.insert_text("\n")
            else:
                buffer.validate_and_handle()

        @keys.add("escape", "enter")
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add(Keys.BracketedPaste)
        def paste(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text(self._text_or_placeholder(disk.unix_lines(event.data)))

        return keys

    def _text_or_placeholder(self, pasted: str) -> str:
        """Returns a short paste as it is, else a placeholder: only now can a paste be told from typed words."""
        lines = pasted.strip("\n").count("\n") + 1
        if lines == 1 and len(pasted) < _LONG_PASTE:
            return pasted.strip("\n")
        mark = f"[pasted text {len(self._pastes) + 1}: {output.count(lines, 'line')}]"
        self._pastes[mark] = pasted
        return mark
