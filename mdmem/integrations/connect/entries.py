"""mdmem's entries in a tool's settings: the server and the hooks. Everything else there is left alone."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from mdmem import config
from mdmem.integrations.connect import program
from mdmem.integrations.connect.document import Document, Key, Unusable, get
from mdmem.integrations.connect.tools import Tool

SERVER = "mdmem"
HOME = "MDMEM_HOME"


def add_server(document: Document, tool: Tool, start: Sequence[str]) -> None:
    """Adds or updates our server. An entry that is there already keeps whatever the person added to it."""
    key, env_key = (tool.servers_key, SERVER), _env_key(tool)
    arguments = [*start[1:], *tool.server_options, "mcp", "--agent", tool.name]
    command = {"command": [start[0], *arguments]} if tool.has_one_command else {"command": start[0], "args": arguments}
    fields, env = {**tool.server_fields, **command}, {HOME: str(config.home())} if os.environ.get(HOME) else {}
    if SERVER not in _expect(document, key[:1], dict):
        document.put(key, {**fields, env_key[-1]: env} if env else fields)
    elif not _server_command(document, tool):
        raise Unusable(f"it has a server named {SERVER} that starts another program; give that one another name")
    _update(document, key, fields)
    if HOME in _expect(document, env_key, dict) and not env:
        document.delete((*env_key, HOME))
        document.prune(env_key)
    _update(document, env_key, env)
    for extra, value in tool.server_extras.items():
        if get(document.data, extra) is None:
            document.put(extra, value)


def _env_key(tool: Tool) -> tuple[str, str, str]:
    return tool.servers_key, SERVER, "environment" if tool.has_one_command else "env"


def remove_server(document: Document, tool: Tool) -> None:
    if _server_command(document, tool):
        document.delete((tool.servers_key, SERVER))
        document.prune((tool.servers_key,))
        for extra, value in tool.server_extras.items():
            if get(document.data, extra) == value:
                document.delete(extra)


def add_hooks(document: Document, tool: Tool, start: Sequence[str]) -> None:
    """Appends our hooks, or updates them where they stand: Codex remembers by position which hooks are trusted."""
    if tool.hooks_version and "version" not in document.data:
        document.put(("version",), tool.hooks_version)
    _expect(document, ("hooks",), dict)
    for event, hook in tool.hooks.items():
        command = program.shell_line([*start, "hook", hook.event, "--agent", tool.name], tool.powershell)
        fields = {**({"type": "command"} if tool.grouped else {}), "command": command, "timeout": hook.timeout}
        listed = _expect(document, ("hooks", event), list)
        ours = [key for key in _hook_keys(document) if key[1] == event]
        if not ours:
            # With no matcher it runs however the session began: also after compaction and clearing.
            document.put(("hooks", event, len(listed)), {"hooks": [fields]} if tool.grouped else fields)
            continue
        for repeated in reversed(ours[1:]):
            _delete_hook(document, repeated)
        _update(document, ours[0], fields)
        if _is_alone(document, ours[0]):
            document.delete((*ours[0][:3], "matcher"))


def remove_hooks(document: Document, tool: Tool) -> None:
    ours = _hook_keys(document)
    for key in reversed(ours):
        _delete_hook(document, key)
        document.prune(key[:2])
    if ours:
        document.prune(("hooks",))
        if tool.hooks_version and document.data == {"version": tool.hooks_version}:
            document.delete(("version",))


def has_hooks(document: Document) -> bool:
    return bool(_events(document))


def has_our_hooks(document: Document) -> bool:
    return bool(_hook_keys(document))


def describe(document: Document, tool: Tool) -> list[str]:
    """Returns a line for each entry of ours. A diff is made of these, so it cannot show what lies beside them."""
    lines = []
    if command := _server_command(document, tool):
        lines.append(f"{tool.servers_key}.{SERVER}: {shlex.join(command)}")
        if home := get(document.data, (*_env_key(tool), HOME)):
            lines.append(f"{'.'.join(_env_key(tool))}.{HOME}: {home}")
        lines += [
            f"{'.'.join(key)}: {value}" for key, value in tool.server_extras.items() if get(document.data, key) == value
        ]
    for key in _hook_keys(document):
        hook = get(document.data, key)
        details = {"matcher": get(document.data, (*key[:3], "matcher")), "timeout": hook.get("timeout")}
        said = "".join(f" ({name} {value})" for name, value in details.items() if value)
        lines.append(f"hooks.{key[1]}: {hook['command']}{said}")
    return lines


def _server_command(document: Document, tool: Tool) -> list[str] | None:
    command, arguments = (get(document.data, (tool.servers_key, SERVER, name)) for name in ("command", "args"))
    parts = (command if isinstance(command, list) else [command], arguments if isinstance(arguments, list) else [])
    words = [str(word) for part in parts for word in part]
    return None if program.arguments(words) is None else words


def _events(document: Document) -> dict[str, list[Any]]:
    events = document.data.get("hooks")
    named = events.items() if isinstance(events, dict) else ()
    return {event: listed for event, listed in named if listed and isinstance(listed, list)}


def _hook_keys(document: Document) -> list[Key]:
    keys: list[Key] = []
    for event, listed in _events(document).items():
        for position, entry in enumerate(listed):
            key, group = ("hooks", event, position), get(entry, ("hooks",))
            keys += [(*key, "hooks", inner) for inner in range(len(group))] if isinstance(group, list) else [key]
    return [key for key in keys if program.is_hook(get(document.data, (*key, "command")))]


def _is_alone(document: Document, key: Key) -> bool:
    """True if a hook is in no group, or is the only one in its group."""
    return len(key) == 3 or len(get(document.data, key[:-1])) == 1


def _delete_hook(document: Document, key: Key) -> None:
    document.delete(key[:3] if _is_alone(document, key) else key)


def _update(document: Document, key: Key, fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if get(document.data, (*key, name)) != value:
            document.put((*key, name), value)


def _expect(document: Document, key: Key, kind: type) -> Any:
    """Returns the object or list at `key`, or an empty one if it is missing. Raises Unusable for another type."""
    value = (get(document.data, key[:-1]) or {}).get(key[-1], kind())
    if not isinstance(value, kind):
        raise Unusable(f"its {'.'.join(map(str, key))} is not {'a list' if kind is list else 'an object'}")
    return value
