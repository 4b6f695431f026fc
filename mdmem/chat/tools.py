"""What a model may do for itself during a turn."""

import json
from collections.abc import Iterable
from typing import Any

from mdmem import kanban
from mdmem.chat import authoring
from mdmem.chat.authoring import Approve, Proposed
from mdmem.chat.schemas import TOOLS
from mdmem.checks import admit, rules
from mdmem.checks.plan import Op
from mdmem.documents.handoff import handoff
from mdmem.errors import MdmemError, Refused, UsageError
from mdmem.formats import fields, notes, transcripts
from mdmem.formats.summaries import HEADINGS, Summary
from mdmem.formats.transcripts import Attachment, Look, Turn
from mdmem.llm import ToolCall
from mdmem.notes import writing
from mdmem.recall import frame, lines, reading, search
from mdmem.recall.request import Loaded, Request
from mdmem.store.workspace import Workspace
from mdmem.text import one_line


class Toolbox:
    """One turn's tools, and a record of what they brought in. Each tool is the method of its name."""

    def __init__(
        self, workspace: Workspace, loaded: Loaded, budget: int, turns: list[Turn], approve: Approve | None
    ) -> None:
        self._workspace = workspace
        self._writer = workspace.as_agent("chat")
        self._loaded = loaded
        self._budget = budget
        self._approve = approve
        self._seen = {file.trust for turn in transcripts.for_learning(turns) for file in turn.attachments}
        self._earlier = [look for turn in turns for look in turn.looks]
        self.given: list[str] = []
        self.files: list[str] = []
        self.looks: list[Look] = []
        self.has_written = False
        self.marks: list[Attachment] = []  # outside text that was read, for the transcript

    def run(self, call: ToolCall) -> str:
        """Runs a tool call and returns its result. A failure is returned too, so the model may correct itself."""
        try:
            arguments = _arguments(call)
            self.has_written |= call.name == "write"
            return str(getattr(self, f"_{call.name}")(**arguments))
        except MdmemError as error:
            return f"Error: {error}"

    def _recall(self, query: str) -> str:
        budget = min(self._budget, self._workspace.config.number("budget"))
        found = search.recall(self._workspace, Request(query, budget, loaded=self._loaded))
        self.given += [hit.id for hit in found.hits if hit.id]
        self.files += [hit.citation for hit in found.hits]
        return frame.for_model(found) or "Memory has nothing on this, apart from what you were given already."

    def _read(self, path: str, line: int = 1) -> str:
        found = reading.read(self._workspace, path, line, self._budget)
        self.files.append(path)
        self.looks += [Look(found.citation, line, found.version, found.is_whole)] * bool(found.citation)
        self._mark(f"read {path}", found.is_searched)
        return found.framed

    def _search(self, pattern: str = "", path: str = "") -> str:
        found = lines.search(self._workspace, pattern, path, self._budget // 2)
        self.looks.append(Look(path, pattern=pattern))
        self._mark(f"searched {path or 'the project'}", found.is_searched)
        return found.framed

    def _mark(self, name: str, is_searched: bool) -> None:
        if not is_searched and all(mark.name != name for mark in self.marks):
            self.marks.append(Attachment(name, "", trust=transcripts.PROJECT))
            self._seen.add(transcripts.PROJECT)

    def _remember(self, text: str, type: str = "project", cues: tuple[str, ...] = ()) -> str:
        words, type = text.strip(), notes.checked_type(type)
        if known := rules.repeated(words, [note for note in self._workspace.notes() if note.id in self.given]):
            raise Refused(f"It only repeats recalled memory ({known.id}).")
        speaker = "untrusted" if self._is_untrusted else "agent"
        doubt = "the assistant said it after reading a file" * (transcripts.PROJECT in self._seen)
        result = admit.remember(
            self._writer,
            Op("add", words, type=type, cues=fields.list_of(cues[0]) if len(cues) == 1 else cues, doubt=doubt),
            speaker,
        )
        said = {"added": "Remembered", "held": "Held for your review", "duplicate": "Known already"}[result.status]
        self._workspace.notify(f"{said}: {one_line(words, 200)} ({result.id})")
        return f"{result.status}: {result.reason}"

    def _kanban(self, action: str, text: str = "", lane: str = "") -> str:
        if action != "list":
            self._ask_if_untrusted("Change the board?", [" → ".join(filter(None, [f"{action}: {text}", lane]))])
        result, news = kanban.act(self._writer, action, text, lane, self._budget)
        if news:
            self._workspace.notify(news)
        return result

    def _handoff(self, **given: tuple[str, ...]) -> str:
        if given:
            self._ask_if_untrusted(
                "Replace the handoff?", [f"{HEADINGS[kind]}: {line}" for kind in given for line in given[kind]]
            )
        # A model fills every list that it is offered, so only one with something in it replaces what to avoid.
        result = handoff(self._writer, Summary(**given), keep_avoid="avoid" not in given)
        if result.commits:
            self._workspace.notify(f"{result.commits[-1].summary} ({result.commits[-1].commit[:7]})")
        return "Saved.\n" * bool(result.commits) + frame.framed(result.text or "There is no handoff yet.")

    def _write(self, path: str, text: str, replace: str = "") -> str:
        target = writing.target_of(self._workspace, path.strip())
        write = authoring.checked(target, text, replace, [*self._earlier, *self.looks])
        said, look = authoring.offer(self._writer, target, write, self._approve, self._is_untrusted, self._earlier)
        self.looks += [look] if look else []
        if look and not look.draft:
            self.files.append(look.path)
            self._mark(f"wrote {path}", bool(target.source.store) or reading.is_searched(target.source, target.path))
        return said

    @property
    def _is_untrusted(self) -> bool:
        return transcripts.UNTRUSTED in self._seen

    def _ask_if_untrusted(self, question: str, changes: Iterable[str]) -> None:
        if not self._is_untrusted:
            return
        if not self._approve:
            self._workspace.notify(f"{question} Not done: after untrusted text that needs your yes, or --trust.")
            raise Refused("Not done: after untrusted text this needs the person's yes, and nobody is there to ask.")
        if self._approve(Proposed(question, tuple(f"+{one_line(line)}" for line in changes))) is None:
            raise Refused("The person said no. Do not try again unless they ask.")


def _arguments(call: ToolCall) -> dict[str, Any]:
    """Returns a call's arguments in the types of its schema, without those that are unknown or empty."""
    if not (tool := next((tool for tool in TOOLS if tool.name == call.name), None)):
        raise UsageError(f"call {', '.join(tool.name for tool in TOOLS)}, and no other tool.")
    kinds, required = tool.parameters["properties"], tool.parameters["required"]
    try:
        given = {key: value for key, value in json.loads(call.arguments or "{}", strict=False).items() if key in kinds}
        if call.name == "kanban" and type(given.get("text")) is int:  # a card's id may be all digits
            given["text"] = str(given["text"])
        typed = {key: _typed(value, kinds[key]["type"]) for key, value in given.items() if value is not None}
        return {key: value for key, value in typed.items() if value} | {key: typed[key] for key in required}
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise UsageError(f"call {call.name}({', '.join(kinds)}) with a JSON object, as its schema says.") from None


def _typed(value: Any, kind: str) -> object:
    if kind == "array":
        return tuple(filter(None, map(fields.text_of, value if isinstance(value, list) else [value])))
    return int(value) if kind == "integer" else value.encode("utf-8", "replace").decode()
