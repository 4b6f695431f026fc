"""The slash commands. A method's docstring is its help: how to call it, then what it does."""

from pathlib import Path

from mdmem import disk
from mdmem.chat.conversation import MAX_ATTACHMENT_BYTES, Conversation
from mdmem.cli import ask, passages, show
from mdmem.cli.learning import learn
from mdmem.cli.output import count, note, say, style
from mdmem.errors import NotFound, UsageError
from mdmem.memory import Memory
from mdmem.recall import frame
from mdmem.store.sessions import Session

_LISTED = 15
KEYS = (
    ("!COMMAND", "run it, and attach its output to your next message"),
    ("Alt-Enter", "a new line (or end a line with \\)"),
    ("Ctrl-X Ctrl-E", "write the message in $EDITOR"),
    ("Ctrl-C", "stop a reply, or clear the line"),
    ("Ctrl-D", "leave, and learn from the conversation"),
)


class Slash:
    def __init__(self, memory: Memory, conversation: Conversation, attached: dict[str, str]) -> None:
        self.memory = memory
        self.conversation = conversation
        self.attached = attached  # goes with the next message
        self.last_notes: list[str] = []  # the ids of the notes that the last reply rested on
        self.trusts_next = False
        self.draft = ""  # put into the next prompt

    @classmethod
    def table(cls) -> dict[str, tuple[str, str]]:
        """Returns the usage and the meaning of each command, by its name."""
        docs = {name[3:]: method.__doc__ or "" for name, method in vars(cls).items() if name.startswith("do_")}
        return {f"/{name}": doc.partition(": ")[::2] for name, doc in docs.items()}

    def run(self, line: str) -> None:
        name, *argument = line.split(None, 1)
        table = self.table()
        found = [name] if name in table else [command for command in table if command.startswith(name)]
        if not found:
            raise UsageError(f"There is no {name}. /help lists the commands.")
        if len(found) > 1:
            raise UsageError(f"{name} could be {' or '.join(found)}.")
        usage = table[found[0]][0]
        if not argument and " " in usage and "[" not in usage:
            raise UsageError(f"Use it like this: {usage}")
        getattr(self, f"do_{found[0][1:]}")("".join(argument).strip())

    def suggest(self, command: str) -> dict[str, str]:
        if command == "/prompt":
            return {name: show.line(text, 50) for name, text in self.memory.prompts().items()}
        if command == "/resume":
            return {talk.session: show.line(talk.title, 50) for talk in self._other_conversations()[:50]}
        if command in ("/forget", "/helped", "/wrong"):
            return {entry.id: show.line(entry.text, 50) for entry in self.memory.list()[:50]}
        return {} if command else {name: meaning for name, (_, meaning) in self.table().items()}

    def do_remember(self, text: str) -> None:
        """/remember TEXT: store a fact now; start with --shared for every project"""
        shared = text.startswith("--shared ")
        if text.removeprefix("--shared ").lstrip().startswith("--"):
            raise UsageError("Use it like this: /remember [--shared] TEXT. `mdmem remember` has the other options.")
        if "[pasted text " in text:
            raise UsageError("A paste is not one fact in your own words. Type the fact, or use `mdmem remember -`.")
        result = self.memory.remember(text.removeprefix("--shared "), scope="shared" if shared else "project")
        show.remembered(result)

    def do_forget(self, id: str) -> None:
        """/forget ID: retire a note; Tab lists them"""
        show.commits(self.memory.forget(id))

    def do_recall(self, query: str) -> None:
        """/recall QUERY: search memory, without the model"""
        passages.show(self.memory.recall(query))

    def do_context(self, message: str) -> None:
        """/context [MESSAGE]: show the memory that the model was last sent, or would be for MESSAGE"""
        found = self.conversation.context(message or None)
        say(found.text or frame.NOTHING)
        why = f" · {passages.tier(found.recall)}: {found.recall.reason}" if found.recall else ""
        note(f"{found.tokens:,} tokens{why}")

    def do_consolidate(self, _: str) -> None:
        """/consolidate: learn from the conversation so far"""
        if not self.conversation.pending:
            note("Nothing is pending.")
            return
        ask.ensure_model(self.memory, consolidating=True)
        model = self.conversation.model if self.conversation.model != self.memory.model() else None  # after /model
        note("Learning from this conversation… Ctrl-C leaves it for later.")
        learn(self.memory, self.conversation.session, show.learned, model=model)

    def do_undo(self, commit: str) -> None:
        """/undo [COMMIT]: take back the last change to memory"""
        show.commits(self.memory.undo(commit or None))

    def do_helped(self, about: str) -> None:
        """/helped [ID or WORDS]: count in the ledger that memory helped"""
        show.marked(self.memory.mark("helped", about, otherwise=self._only_last_note()))

    def do_wrong(self, about: str) -> None:
        """/wrong [ID or WORDS]: count that memory was wrong, and send the note to review"""
        show.marked(self.memory.mark("wrong", about, otherwise=self._only_last_note()))

    def _only_last_note(self) -> str | None:
        """Returns the id of the note that the last reply rested on, if there was exactly one."""
        return self.last_notes[0] if len(self.last_notes) == 1 else None

    def do_model(self, name: str) -> None:
        """/model [NAME]: show the model, or go on with another"""
        if name:
            self.memory.download(name)
            self.conversation.model = name
        say(self.conversation.model)

    def do_file(self, path: str) -> None:
        """/file PATH: attach a file to your next message"""
        name = path.strip("'\"")
        self.attached[name] = disk.read_text(Path(name).expanduser(), MAX_ATTACHMENT_BYTES)
        note(f"{name} goes with your next message.")

    def do_trust(self, _: str) -> None:
        """/trust: count what you paste or attach as your own words"""
        names = [*self.conversation.trust(), *self.attached]
        self.trusts_next = bool(self.attached) or not names
        note(f"Counted as your own words: {', '.join(names) or 'what you paste or attach to your next message'}.")

    def do_save(self, name: str) -> None:
        """/save NAME: keep the last reply as context/NAME.md, or at a path such as prompts/NAME"""
        self.conversation.save(name, ask.approve)

    def do_resume(self, session: str) -> None:
        """/resume [ID]: go on with an earlier conversation"""
        if not (session := session or self._chosen_conversation()):
            return
        before, self.conversation = self.conversation, self.memory.conversation(session)
        self.conversation.model, self.last_notes = before.model, []
        if before.pending and before.session != self.conversation.session:
            note("The one that you left is kept; `mdmem consolidate` learns from it.")
        self.recap()

    def _other_conversations(self) -> list[Session]:
        return [talk for talk in reversed(self.memory.sessions()) if talk.session != self.conversation.session]

    def _chosen_conversation(self) -> str:
        if not (others := self._other_conversations()[:_LISTED]):
            raise NotFound("There is no other conversation here.")
        show.conversations(others, numbered=True)
        answer = ask.line("A number, or Enter to stay: ")
        if answer.isdecimal() and not 1 <= int(answer) <= len(others):
            raise UsageError(f"Give a number from 1 to {len(others)}. `mdmem sessions` lists older ones.")
        return others[int(answer) - 1].session if answer.isdecimal() else answer

    def recap(self) -> None:
        if earlier := self.conversation.messages:
            note(f"Continuing {self.conversation.session}, after {count(len(earlier), 'turn')}:")
        for role, words in earlier[-2:]:
            note(f"  {role}: {show.line(words, 200)}")

    def do_prompt(self, name: str) -> None:
        """/prompt [NAME]: start a message from a template in prompts/"""
        prompts = self.memory.prompts()
        if name and name not in prompts:
            raise NotFound(f"There is no prompt {name}. /prompt lists them.")
        if not prompts:
            note("There are no templates. Put Markdown files in the store's prompts/ folder.")
        self.draft = prompts.get(name, "")
        for known, text in () if name else prompts.items():
            say(f"{known:14}", style(show.line(text, 60), "dim"))

    def do_help(self, _: str) -> None:
        """/help: show this"""
        for usage, meaning in [*self.table().values(), ("", ""), *KEYS]:
            say(f"{usage:22}", style(meaning, "dim"))

    def do_exit(self, _: str) -> None:
        """/exit: leave"""
        raise EOFError
