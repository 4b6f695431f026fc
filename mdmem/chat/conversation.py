"""The loop of one turn: write the message down, pass the gate, ask the model, write the reply down."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mdmem import text
from mdmem.chat import attaching, authoring, context, looking, window
from mdmem.chat.authoring import Approve
from mdmem.chat.context import Context, Opening
from mdmem.chat.schemas import TOOLS
from mdmem.chat.tools import Toolbox
from mdmem.errors import ModelError, NotFound, Refused, WindowExceeded
from mdmem.formats import transcripts
from mdmem.formats.transcripts import Turn
from mdmem.llm import Message, Model, Reply
from mdmem.recall import frame, question
from mdmem.recall.request import Loaded, Recall
from mdmem.store import create, events, sessions, stamps
from mdmem.store.workspace import Workspace
from mdmem.sync import syncing
from mdmem.text import secrets

MOST_STEPS = 12  # requests to the model in one turn
MAX_ATTACHMENT_BYTES = 8 * 1024 * 1024
_SHRINKS = 3
_STOPPED = "(The reply stopped here.)"


@dataclass(frozen=True)
class Answer:
    """A reply and what it took. `files` are the citations that it drew on; `cost` is in dollars, None if unknown."""

    session: str
    reply: str
    model: str
    recall: Recall
    files: tuple[str, ...]
    tokens_in: int
    tokens_out: int
    cost: float | None


class _Person(NamedTuple):
    on_text: Callable[[str], None] | None
    on_wait: Callable[[], None] | None
    approve: Approve | None


class Conversation:
    """A chat with a model, made by `Memory.conversation`. Its transcript is written as it goes."""

    def __init__(self, workspace: Workspace, session: str, models: Callable[[str | None], Model]) -> None:
        self.session = session
        self._workspace = workspace
        self._models = models
        self._model = models(None)
        self._store = workspace.nearest
        self._from_turn = 0  # the first turn that is still in the model's window
        self._shrunk = 1
        self._pull = syncing.Pull(workspace) if syncing.is_automatic(workspace) else None
        self._sent: Context | None = None
        self._streamed: list[str] = []
        self._has_written = False  # then the turn is not run again

    @property
    def model(self) -> str:
        return self._model.name

    @model.setter
    def model(self, name: str) -> None:
        self._model, self._from_turn, self._shrunk = self._models(name), 0, 1

    @property
    def messages(self) -> tuple[tuple[str, str], ...]:
        """The role and words of each turn so far."""
        return tuple((turn.role, turn.text) for turn in self._turns())

    @property
    def pending(self) -> bool:
        """Whether it has turns that consolidation has not read."""
        turns = self._turns()
        return bool(turns) and turns[-1].number > sessions.through(self._store, self.session)

    def trust(self) -> tuple[str, ...]:
        """Vouches for all that was attached or pasted so far as the person's own words, and returns its names."""
        return attaching.vouch(self._workspace, self.session)

    def warm(self) -> None:
        """Start loading what the first reply needs, in the background."""
        self._model.warm()

    def context(self, message: str | None = None) -> Context:
        """Returns the memory that would go with `message`; with none, the memory that went with the last one."""
        if self._sent and not message:
            return self._sent
        return context.context(self._workspace, message, self._window, self._model.embedded)

    def send(
        self,
        message: str,
        *,
        attachments: Mapping[str, str] | None = None,
        on_text: Callable[[str], None] | None = None,
        trust: bool = False,
        approve: Approve | None = None,
        on_wait: Callable[[], None] | None = None,
        instead_of: str | None = None,
    ) -> Answer:
        """Runs one turn. `attachments`, by name, are untrusted, but for the project's own files or with `trust`.

        `approve` is asked about what the model would write; without it that waits for review. `on_wait` is called
        while the model is silent, and may raise to stop it. `instead_of` is a last message whose reply failed.
        """
        attached = attaching.attachments(self._workspace, attachments or {}, trust)
        if not message.strip() and not any(file.text.strip() for file in attached):
            raise Refused("The message is empty. Type one, or pipe some text in.")
        if sum(len(file.text) for file in attached) + len(message) > MAX_ATTACHMENT_BYTES:
            raise Refused(f"The message is over {MAX_ATTACHMENT_BYTES >> 20} MB. Attach less, or mount it and ask.")
        if kind := secrets.find("\n".join([message, *(file.text for file in attached)])):
            self._workspace.notify(
                f"A secret ({kind}) was replaced by a placeholder, in the transcript and for the model."
            )
        if text.tokens(message) > self._window // 8:  # one that can never be sent must not fill the conversation
            window.fitted(Turn("user", message), self._opening()[2] + self._window // 6, self._workspace.notify)
        self._record(Turn("user", message, attachments=attached), self._failed_turn(instead_of))
        person = _Person(on_text, on_wait, approve)
        if self._pull:
            pull, self._pull = self._pull, None
            pull.finish()
        for _ in range(_SHRINKS):
            try:
                return self._answer(person)
            except WindowExceeded:
                if self._streamed or self._has_written:
                    raise
                self._shrunk *= 2
                self._workspace.notify(
                    f"The model's window, or its plan's limit, is smaller than thought; trying {self._window:,} tokens."
                )
        return self._answer(person)

    def save(self, name: str, approve: Approve | None = None) -> None:
        """Keeps the last reply as a document, by default in context/."""
        turns = transcripts.for_learning(self._turns())
        if not (
            reply := next((turn for turn in reversed(self._turns()) if turn.role == "assistant" and turn.text), None)
        ):
            raise NotFound("There is no reply to save yet.")
        is_untrusted = any(
            file.is_untrusted for turn in turns if turn.number <= reply.number for file in turn.attachments
        )
        authoring.save(self._workspace, name, reply.text.removesuffix(_STOPPED).strip(), approve, is_untrusted)

    def _failed_turn(self, message: str | None) -> int:
        """Returns the number of the last message if it is this one, had no whole reply and is not learned yet, or 0."""
        turns = self._turns() if message is not None else []
        if turns and turns[-1].role == "assistant" and turns[-1].text.endswith(_STOPPED):
            turns.pop()
        is_it = turns and (turns[-1].role, turns[-1].text) == ("user", secrets.redact(message or "").strip())
        return turns[-1].number if is_it and turns[-1].number > sessions.through(self._store, self.session) else 0

    @property
    def _window(self) -> int:
        return self._model.window // self._shrunk

    def _turns(self) -> list[Turn]:
        return sessions.read(self._store, self.session).turns

    def _record(self, turn: Turn, replacing: int = 0) -> None:
        time = stamps.now(self._workspace)
        header = {"created": time, "agent": self._workspace.agent or "chat", "model": self.model}
        sessions.append(self._store, self.session, [turn._replace(time=time)], header, replacing)

    def _opening(self) -> tuple[Opening, str, int]:
        """Returns the start-up block, the system message that contains it, and the tokens left for turns."""
        size = self._window
        start = context.opening(self._workspace, size)
        instructions = context.instructions(self._workspace, self._model.embedded)
        system = "\n\n".join(filter(None, [instructions, start.text]))
        # A quarter of the window is kept free for what the gate or a tool brings in.
        return start, system, int(size * window.USABLE) - size // 4 - window.reply_tokens(size) - text.tokens(system)

    def _answer(self, person: _Person) -> Answer:
        workspace, size = self._workspace, self._window
        *earlier, latest = self._turns()
        start, system, room = self._opening()
        latest = window.fitted(latest, room + size // 6, workspace.notify)
        each = min(size // 12, 4000)  # for a tool's result
        looked = looking.again(workspace, earlier, each, min(3 * each, (room - window.size([latest])) // 2))
        kept = self._turns_to_send(earlier, room - window.size([latest]) - text.tokens(looked))
        self._from_turn = (kept[0] if kept else latest).number
        loaded = Loaded(start.whole, start.text + looked, self.session, self._from_turn)
        before = question.subject_of([turn.text for turn in earlier if turn.role == "user"])
        query = latest.text or " ".join(file.text[:2000] for file in latest.attachments)
        recall = context.recalled(workspace, query, loaded, size, self._model.embedded, before)
        if not self._sent:
            events.count(workspace, "start", tokens=text.tokens(start.text), notes=start.given)
        self._sent = context.joined(start, recall, self._model.embedded)
        tools = Toolbox(workspace, loaded, each, [*earlier, latest], person.approve)
        tools.given += [*start.given, *(hit.id for hit in recall.hits if hit.id)]
        tools.files += [hit.citation for hit in recall.hits]
        memory = "\n\n".join(filter(None, [looked, frame.for_model(recall, self._model.embedded)]))
        replies = self._exchange(window.messages(system, [*kept, latest], memory), tools, person)
        costs = [reply.cost for reply in replies]
        return Answer(
            session=self.session,
            reply="".join(self._streamed),
            model=self.model,
            recall=recall,
            files=tuple(dict.fromkeys(tools.files)),
            tokens_in=sum(reply.tokens_in for reply in replies),
            tokens_out=sum(reply.tokens_out for reply in replies),
            cost=None if None in costs else sum(filter(None, costs), 0.0),
        )

    def _turns_to_send(self, earlier: list[Turn], room: int) -> list[Turn]:
        before = [turn for turn in earlier if turn.number >= self._from_turn]
        kept = window.turns_that_fit(before, room) or window.last_attachment(before, room, self._workspace.warn)
        if len(kept) < len(before):
            self._workspace.warn(
                "This conversation has outgrown the model's window; its early turns are recalled as needed."
            )
        return kept

    def _exchange(self, messages: list[Message], tools: Toolbox, person: _Person) -> list[Reply]:
        """Gets the model's replies. However that ends, what was said so far goes into the transcript."""
        self._streamed, ending = [], ""

        def heard(words: str) -> None:
            self._streamed.append(words)
            if person.on_text:
                person.on_text(words)

        try:
            return self._steps(messages, tools, heard, person.on_wait)
        except BaseException:
            ending = f"\n\n{_STOPPED}"
            raise
        finally:
            self._has_written = tools.has_written
            if self._streamed or tools.marks or tools.looks:
                reply = Turn("assistant", "".join(self._streamed) + ending, attachments=tuple(tools.marks))
                self._record(reply._replace(given=tuple(dict.fromkeys(tools.given)), looks=tuple(tools.looks)))

    def _steps(
        self, messages: list[Message], tools: Toolbox, heard: Callable[[str], None], on_wait: Callable[[], None] | None
    ) -> list[Reply]:
        replies = []
        for step in range(1, MOST_STEPS + 1):
            offered = TOOLS if self._model.has_tools else ()
            max_tokens = window.reply_tokens(self._window)
            before = len(self._streamed)
            reply = self._model.reply(messages, max_tokens=max_tokens, tools=offered, on_text=heard, on_wait=on_wait)
            self._streamed[before:] = [reply.text] if reply.text else []  # what streamed may have had thinking in it
            replies.append(reply)
            if reply.cut:
                self._workspace.notify("The reply reached the length limit. Say “go on” for more.")
            if not (reply.tool_calls or self._streamed):
                self._workspace.notify("The model used its tools and then said nothing. Say “go on” for a reply.")
            if not reply.tool_calls:
                return replies
            if step == MOST_STEPS:
                break
            if reply.text:
                heard("\n\n")
            last = "\n\nNo more tool calls: answer now with what you have." if step == MOST_STEPS - 1 else ""
            results = [
                {"role": "tool", "tool_call_id": call.id, "content": tools.run(call) + last}
                for call in reply.tool_calls
            ]
            messages = [*messages, reply.as_message(), *results]
        raise ModelError(f"{self.model} was still calling tools after {MOST_STEPS} steps. Ask something narrower.")


def open_conversation(
    workspace: Workspace, session: str | None, resume: bool, models: Callable[[str | None], Model]
) -> Conversation:
    models(None)  # with no model set, fail before a store is made
    create.ensure_nearest(workspace)
    if session:
        store, name = sessions.find(workspace, session)
        return Conversation(workspace.for_store(store), name, models)
    chosen = sessions.latest(workspace, workspace.agent or "chat") if resume else transcripts.new_session()
    if not chosen:
        raise NotFound("There is no conversation to continue here. Start one with `mdmem chat`.")
    return Conversation(workspace, chosen, models)
