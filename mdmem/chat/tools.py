"""What a model may do for itself during a turn: recall, read and remember."""

import json
from typing import Any

from mdmem.checks import admit, rules
from mdmem.checks.plan import Op
from mdmem.errors import MdmemError, Refused
from mdmem.formats import fields, notes, transcripts
from mdmem.formats.transcripts import Attachment
from mdmem.llm import Tool, ToolCall
from mdmem.recall import frame, reading, search
from mdmem.recall.request import Loaded, Request
from mdmem.store.workspace import Workspace
from mdmem.text import one_line


def _tool(name: str, description: str, required: str, **properties: Any) -> Tool:
    return Tool(name, description, {"type": "object", "properties": properties, "required": [required]})


TOOLS = (
    _tool(
        "recall", "Search long-term memory, when what you were given is not enough.", "query", query={"type": "string"}
    ),
    _tool(
        "read",
        "Read a file: a path that memory cites, or one of the project's own.",
        "path",
        path={"type": "string"},
        line={"type": "integer", "description": "the first line to read"},
    ),
    _tool(
        "remember",
        "Save one lasting fact that you found out yourself. What the person says is saved without this.",
        "text",
        text={"type": "string"},
        type={"type": "string", "enum": list(notes.TYPES)},
        cues={"type": "array", "items": {"type": "string"}, "description": notes.CUES_MEANING},
    ),
)


class Toolbox:
    """One turn's tools, and a record of what they brought in."""

    def __init__(self, workspace: Workspace, loaded: Loaded, budget: int, seen: set[str]) -> None:
        self._workspace = workspace
        self._loaded = loaded
        self._budget = budget
        self._seen = seen  # the trust of each attachment so far
        self.given: list[str] = []
        self.files: list[str] = []
        self.marks: list[Attachment] = []  # outside text that was read, for the transcript

    def run(self, call: ToolCall) -> str:
        """Runs a tool call and returns its result. A failure is returned too, so the model may correct itself."""
        try:
            arguments = json.loads(call.arguments or "{}")
            tool = next(tool for tool in TOOLS if tool.name == call.name)
            main = arguments[tool.parameters["required"][0]].strip()
        except (StopIteration, ValueError, KeyError, TypeError, AttributeError):
            return "Error: call recall(query), read(path, line) or remember(text, type), with JSON strings."
        try:
            if call.name == "recall":
                return self._recall(main)
            if call.name == "read":
                return self._read(main, arguments.get("line"))
            type = notes.checked_type(str(arguments.get("type") or "project"))
            return self._remember(main, type, fields.list_of(arguments.get("cues")))
        except MdmemError as error:
            return f"Error: {error}"

    def _recall(self, query: str) -> str:
        budget = min(self._budget, self._workspace.config.number("budget"))
        found = search.recall(self._workspace, Request(query, budget, loaded=self._loaded))
        self.given += [hit.id for hit in found.hits if hit.id]
        self.files += [hit.citation for hit in found.hits]
        nothing = "Nothing in memory matches." if found.tier else "You have all that memory holds on this already."
        return frame.for_model(found) or nothing

    def _read(self, path: str, line: object) -> str:
        found = reading.read(self._workspace, path, line if isinstance(line, int) else 1, self._budget)
        self.files.append(path)
        if not found.is_searched:
            self.marks.append(Attachment(f"read {path}", "", trust=transcripts.PROJECT))
            self._seen.add(transcripts.PROJECT)
        return found.framed

    def _remember(self, words: str, type: str, cues: tuple[str, ...]) -> str:
        if known := rules.repeated(words, [note for note in self._workspace.notes() if note.id in self.given]):
            raise Refused(f"It only repeats recalled memory ({known.id}).")
        speaker = "untrusted" if transcripts.UNTRUSTED in self._seen else "agent"
        doubt = "the assistant said it after reading a file" * (transcripts.PROJECT in self._seen)
        result = admit.remember(
            self._workspace.as_agent("chat"), Op("add", words, type=type, cues=cues, doubt=doubt), speaker
        )
        said = {"added": "Remembered", "held": "Held for your review", "duplicate": "Known already"}[result.status]
        self._workspace.notify(f"{said}: {one_line(words, 200)} ({result.id})")
        return f"{result.status}: {result.reason}"
