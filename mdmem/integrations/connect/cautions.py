"""What in a tool's other settings would keep mdmem's hooks from running, or run them twice."""

from collections.abc import Iterator
from pathlib import Path

from mdmem.errors import Refused
from mdmem.integrations.connect import edits, entries, files, tools
from mdmem.integrations.connect.document import Document, Unusable, get


def about_hooks(tool: tools.Tool, project: Path | None, user: bool) -> Iterator[str]:
    """Yields warnings about a tool's hooks. `project` is the one that the person is in, even with --user."""
    projects, own = _settings(tool, project) if project else {}, _settings(tool, None)
    switches = (
        (path, key, value, off)
        for path, document in (projects | own).items()
        for key, off in tool.switches.items()
        if (value := get(document.data, key)) is not None
    )
    for path, key, value, off in switches:
        if value is off:
            setting = f"`{'.'.join(key)}` is {str(off).lower()}"
            yield f"Hooks are switched off, so mdmem's will not run: in {path}, {setting}. Take that out."
        break  # the nearest setting wins
    for path, document in (projects if user else own).items():
        if entries.has_our_hooks(document):
            remove = f"mdmem connect {tool.name}{'' if user else ' --user'} --remove"
            yield f"{path} has mdmem's hooks too, so they may run twice. `{remove}` takes those out."


def _settings(tool: tools.Tool, project: Path | None) -> dict[Path, Document]:
    """Returns a project's or the person's settings, strongest first. Unreadable files are the tool's to report."""
    server, hooks = tools.files(tool.name, project)
    local = [hooks.with_name("settings.local.json")] if project and tool.name == "claude" else []
    found = {}
    for path in [*local, hooks, *([server] if tool.name == "codex" else [])]:
        try:
            file = files.read(path, project)
            found[path] = edits.parsed(file, file.text or "")
        except (Refused, Unusable):
            continue
    return found
