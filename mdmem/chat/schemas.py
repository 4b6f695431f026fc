"""The tools as a model is told of them."""

from typing import Any

from mdmem.formats import notes
from mdmem.llm import Tool

_LINES = {"type": "array", "items": {"type": "string"}}


def _text(description: str = "", **more: Any) -> dict[str, Any]:
    return {"type": "string", **({"description": description} if description else {}), **more}


def _tool(name: str, description: str, *required: str, **properties: Any) -> Tool:
    return Tool(name, description, {"type": "object", "properties": properties, "required": list(required)})


TOOLS = (
    _tool("recall", "Search long-term memory, when what you were given is not enough.", "query", query=_text()),
    _tool(
        "read",
        "Read a file: a path that memory cites, or one of the project's own.",
        "path",
        path=_text(),
        line={"type": "integer", "description": "the first line to read"},
    ),
    _tool(
        "remember",
        "Save one lasting fact that you found out yourself. What the person says is saved without this.",
        "text",
        text=_text(),
        type=_text(enum=list(notes.TYPES)),
        cues=_LINES | {"description": notes.CUES_MEANING},
    ),
    _tool(
        "search",
        "Find lines in the project's files, and in context/, prompts/ and planning/. With no pattern, list files.",
        pattern=_text("a regular expression; case is ignored"),
        path=_text("a folder, a file or a glob; by default everything"),
    ),
    _tool(
        "kanban",
        "List the board's open cards, or add, move or finish one.",
        "action",
        action=_text(enum=["list", "add", "move", "done"]),
        text=_text("a new card's words, ending in @{YYYY-MM-DD} if it has a day; else the card's id"),
        lane=_text("one of the board's lanes; needed only to move"),
    ),
    _tool(
        "handoff",
        "Say where the work stands, in a few short lines, when it stops. This replaces the last handoff, so repeat "
        "what is still open. With no arguments it only shows that.",
        **dict.fromkeys(("done", "verified", "broke", "blocked", "next"), _LINES),
        avoid=_LINES | {"description": "what must not be touched; if you give it, repeat what still holds"},
    ),
    _tool(
        "write",
        "Propose a Markdown file, or a change to one. The person is shown the diff and decides, so do not ask first. "
        "Documents go in context/, reusable prompts in prompts/, plans in planning/; or name one of the project's own.",
        "path",
        "text",
        path=_text("such as context/pricing.md"),
        text=_text("the whole file, or the new passage"),
        replace=_text("the one passage that text replaces, copied exactly"),
    ),
)
