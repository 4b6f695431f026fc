"""The REPL: reads and answers messages until the person leaves, then learns from the conversation."""

import os
import re
from contextlib import closing

from mdmem.chat.conversation import Conversation
from mdmem.cli import ask, output, progress, show, streaming
from mdmem.cli.output import count, note, say, style
from mdmem.cli.repl import shell
from mdmem.cli.repl.slash import Slash
from mdmem.cli.repl.typing_area import TypingArea
from mdmem.errors import MdmemError, UsageError
from mdmem.memory import Memory


class Repl:
    def __init__(self, memory: Memory, conversation: Conversation, attached: dict[str, str], trust: bool) -> None:
        self._trusts_all = trust
        self._memory = memory
        self._slash = Slash(memory, conversation, attached)
        self._area = TypingArea(self._slash.suggest)

    def run(self, learning: bool) -> None:
        self._greet()
        self._slash.conversation.warm()
        with closing(self._area):
            while self._step():
                progress.stop()
        if not self._slash.conversation.pending:
            return
        if learning:
            self._slash.do_consolidate("")
        else:
            note("This conversation is kept; `mdmem consolidate` learns from it.")

    def _greet(self) -> None:
        status = self._memory.status()
        about = [self._slash.conversation.model, count(status.notes, "note"), "/help for help, Ctrl-D to leave"]
        say(style("mdmem", "bold"), style(f"· {' · '.join(about)}", "dim"))
        show.waiting(status.held)
        if others := set(status.pending) - {self._slash.conversation.session}:
            note(f"{count(len(others), 'earlier conversation')} pending for `mdmem consolidate`.")
        self._slash.recap()

    def _step(self) -> bool:
        """Reads and handles one message. False if the person leaves; no failure ends the conversation."""
        say()
        draft, self._slash.draft = self._slash.draft, ""
        try:
            message = self._area.read(draft).strip()
        except KeyboardInterrupt:
            note("Ctrl-D leaves.")
            return True
        except EOFError:
            return False
        if message in ("exit", "quit", "/quit"):  # habits from other chat programs
            return False
        try:
            if re.match(r"/[a-z]+(\s|$)", message) and not self._is_a_path(message.split()[0]):
                self._slash.run(message)
            elif re.match(r"!\s*[\w./~$]", message):
                self._run(message[1:].strip())
            elif message:
                self._send(message)
        except KeyboardInterrupt:
            progress.stop()
            note("Stopped.")
        except MdmemError as error:
            progress.stop()
            output.error(str(error))
        except EOFError:
            return False
        return True

    def _is_a_path(self, word: str) -> bool:
        return word not in Slash.table() and os.path.exists(word)

    def _run(self, command: str) -> None:
        if self._area.pastes_in(command):
            raise UsageError("A paste of several lines is not run. Type the command.")
        self._slash.attached[f"output of `{show.line(command, 150)}`"] = shell.run(command)
        note("Its output goes with your next message.")

    def _send(self, message: str) -> None:
        attached, self._slash.attached = self._slash.attached | self._area.pastes_in(message), {}
        trust, self._slash.trusts_next = self._trusts_all or self._slash.trusts_next, False
        with streaming.reply() as on_text:
            answer = self._slash.conversation.send(
                message, attachments=attached, trust=trust, on_text=on_text, approve=ask.approve
            )
        self._slash.last_notes = list(answer.recall.notes)
        show.usage(answer)
