"""Each tool: where its settings lie, what it calls its events, and what it asks of the person next."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

AGENTS_MD, OPENCODE, DESKTOP = "agents-md", "opencode", "claude-desktop"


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
    server_extras: Mapping[tuple[str, ...], object] = field(default_factory=dict)  # put only where the person has none
    server_options: tuple[str, ...] = ()
    grouped: bool = True  # an event lists groups of hooks, each with a matcher; else the hooks themselves
    has_one_command: bool = False  # the program and its arguments are one list
    hooks_version: int | None = None
    powershell: bool = False  # what runs its hooks on Windows
    switches: Mapping[tuple[str, ...], bool] = field(default_factory=dict)  # settings that turn all hooks off


_CLAUDE_HOOKS = {
    "SessionStart": Hook("start", 15),
    "UserPromptSubmit": Hook("prompt", 10),
    "PreToolUse": Hook("action", 10),
    "PreCompact": Hook("end", 30),
    "SessionEnd": Hook("end", 30),
}

_CLAUDE_TOOLS = "It asks before each of mdmem's tools, and `claude -p` needs --allowedTools=mcp__mdmem."
_DESKTOP_STEP = (
    "Quit Claude Desktop, start it again, and allow mdmem's tools when it asks. It has no hooks, so ask it to use its "
    "memory; its conversations come in by `mdmem import` of an export."
)
_CODEX_SKIPS = "Until then it skips them, and `codex exec` does so silently."
_GEMINI_TOOLS = "It asks before each of mdmem's tools, and `gemini -p` needs --allowed-tools mcp_mdmem_recall."

TOOLS = {
    "claude": Tool(
        "claude",
        {**_CLAUDE_HOOKS, "PostToolUseFailure": Hook("action", 10)},
        "Start Claude Code here, trust the folder and approve the mdmem server: both questions default to no. "
        + _CLAUDE_TOOLS,
        "Restart Claude Code. " + _CLAUDE_TOOLS,
        server_fields={"type": "stdio"},
        switches={("disableAllHooks",): True},
    ),
    "codex": Tool(
        "codex",
        # Its terminal ends a session a minute late, so each turn is kept. It allows 3 seconds at the end.
        {**_CLAUDE_HOOKS, "PostToolUse": Hook("action", 10), "Stop": Hook("end", 30), "SessionEnd": Hook("end", 3)},
        "Start Codex here, trust the project, then trust mdmem's hooks in /hooks. " + _CODEX_SKIPS,
        "Restart Codex and trust mdmem's hooks in /hooks. " + _CODEX_SKIPS,
        # `codex exec` cancels a tool that asks for approval, and starts without a server that takes over a second.
        server_extras={
            ("mcp_servers", "mdmem", "tools", "handoff", "approval_mode"): "approve",
            ("mcp_optional_startup_grace_ms",): 8000,
        },
        servers_key="mcp_servers",
        switches={("features", "hooks"): False, ("features", "codex_hooks"): False},
    ),
    "gemini": Tool(
        "gemini",
        {
            "SessionStart": Hook("start", 15_000),
            "BeforeAgent": Hook("prompt", 10_000),
            "AfterTool": Hook("action", 10_000),
            "PreCompress": Hook("end", 30_000),
            "SessionEnd": Hook("end", 30_000),
        },
        "Start Gemini CLI here and trust the folder. " + _GEMINI_TOOLS,
        "Restart Gemini CLI. " + _GEMINI_TOOLS,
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
    OPENCODE: Tool(
        OPENCODE,
        {},  # a plugin calls ours
        "Start opencode here. It asks for nothing; `opencode --pure` leaves mdmem's plugin out.",
        "Restart opencode. It asks for nothing; `opencode --pure` leaves mdmem's plugin out.",
        servers_key="mcp",
        server_fields={"type": "local"},
        has_one_command=True,
    ),
    DESKTOP: Tool(DESKTOP, {}, _DESKTOP_STEP, _DESKTOP_STEP),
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
    if name == DESKTOP:
        return (_desktop_folder() / "claude_desktop_config.json",) * 2
    if name == OPENCODE:
        top = project or _settings_folder() / name
        commented = top / "opencode.jsonc"
        return commented if commented.exists() else top / "opencode.json", (
            project / ".opencode" if project else top
        ) / "plugins" / "mdmem.js"
    folder = project / f".{name}" if project else _moved(name) or Path.home() / f".{name}"
    server, hooks = (Path(os.path.normpath(folder / file)) for file in _FILES[name])
    if name == "claude" and not project:
        server = (_moved(name) or Path.home()) / ".claude.json"
    return server, hooks


def _settings_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _desktop_folder() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "Claude"
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming", "Claude")
    return _settings_folder() / "Claude"


def agents_file(project: Path | None) -> Path:
    """Returns the project's AGENTS.md, or with None Codex's: only Codex documents one of the person's own."""
    return (project or files("codex", None)[0].parent) / "AGENTS.md"


def _moved(name: str) -> Path | None:
    folder = os.environ.get(_MOVED_BY[name]) if name in _MOVED_BY else None
    return Path(os.path.abspath(os.path.expanduser(folder))) if folder else None
