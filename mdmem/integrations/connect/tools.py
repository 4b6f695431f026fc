"""Each tool: where its settings lie, what it calls its events, and what it asks of the person next."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

AGENTS_MD = "agents-md"


class Hook(NamedTuple):
    event: str  # mdmem's name for it
    timeout: int  # in the tool's unit


@dataclass(frozen=True)
class Tool:
    name: str
    hooks: Mapping[str, Hook]
    next_step: str
    next_step_for_user: str
    servers_key: str = "mcpServers"
    server_fields: Mapping[str, str] = field(default_factory=dict)
    server_options: tuple[str, ...] = ()
    grouped: bool = True  # an event lists groups of hooks, each with a matcher; else the hooks themselves
    hooks_version: int | None = None
    powershell: bool = False  # what runs its hooks on Windows
    switches: Mapping[tuple[str, ...], bool] = field(default_factory=dict)  # settings that turn all hooks off


_CLAUDE_HOOKS = {
    "SessionStart": Hook("start", 15),
    "UserPromptSubmit": Hook("prompt", 10),
    "PreCompact": Hook("end", 30),
    "SessionEnd": Hook("end", 30),
}

TOOLS = {
    "claude": Tool(
        "claude",
        _CLAUDE_HOOKS,
        "Start Claude Code here and approve the mdmem server when it asks. /mcp and /hooks show what is on.",
        "Restart Claude Code. /mcp and /hooks show what is on.",
        server_fields={"type": "stdio"},
        switches={("disableAllHooks",): True},
    ),
    "codex": Tool(
        "codex",
        {**_CLAUDE_HOOKS, "SessionEnd": Hook("end", 3)},  # the most that Codex allows there
        "Start Codex here, trust the project, then trust mdmem's hooks in /hooks. Until then it skips them.",
        "Restart Codex and trust mdmem's hooks in /hooks. Until then it skips them.",
        servers_key="mcp_servers",
        switches={("features", "hooks"): False, ("features", "codex_hooks"): False},
    ),
    "gemini": Tool(
        "gemini",
        {
            "SessionStart": Hook("start", 15_000),
            "BeforeAgent": Hook("prompt", 10_000),
            "PreCompress": Hook("end", 30_000),
            "SessionEnd": Hook("end", 30_000),
        },
        "Start Gemini CLI here and trust the folder if it asks. /mcp and /hooks show what is on.",
        "Restart Gemini CLI. /mcp and /hooks show what is on.",
        powershell=True,
        switches={("hooksConfig", "enabled"): False},
    ),
    "cursor": Tool(
        "cursor",
        # Its prompt event, beforeSubmitPrompt, has no documented way to add context.
        {"sessionStart": Hook("start", 15), "preCompact": Hook("end", 30), "sessionEnd": Hook("end", 30)},
        "Open this folder in Cursor, trust the workspace, and turn on mdmem in its MCP settings.",
        "Restart Cursor, and see that mdmem is on in its MCP settings.",
        server_fields={"type": "stdio"},
        server_options=("-C", "${workspaceFolder}"),
        grouped=False,
        hooks_version=1,
        powershell=True,
    ),
}
NAMES = (*TOOLS, AGENTS_MD)

# The file for the server, then the one for the hooks.
_FILES = {
    "claude": ("../.mcp.json", "settings.json"),
    "codex": ("config.toml", "hooks.json"),
    "gemini": ("settings.json", "settings.json"),
    "cursor": ("mcp.json", "hooks.json"),
}
_MOVED_BY = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}


def files(name: str, project: Path | None) -> tuple[Path, Path]:
    """Returns the files for a tool's server and for its hooks: the project's, or with None the person's own."""
    folder = project / f".{name}" if project else _moved(name) or Path.home() / f".{name}"
    server, hooks = (Path(os.path.normpath(folder / file)) for file in _FILES[name])
    if name == "claude" and not project:
        server = (_moved(name) or Path.home()) / ".claude.json"
    return server, hooks


def agents_file(project: Path | None) -> Path:
    """Returns the project's AGENTS.md, or with None Codex's: only Codex documents one of the person's own."""
    return (project or files("codex", None)[0].parent) / "AGENTS.md"


def _moved(name: str) -> Path | None:
    folder = os.environ.get(_MOVED_BY[name]) if name in _MOVED_BY else None
    return Path(os.path.abspath(os.path.expanduser(folder))) if folder else None
