"""The ledger's log: one line of JSON per event, appended to a file per month. It stays on this machine.

An event has counts and note ids, never a query or a passage.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mdmem import disk
from mdmem.store.workspace import Workspace
from mdmem.text import dates

Event = dict[str, Any]


def project_of(workspace: Workspace) -> str:
    return ((workspace.project and workspace.project.id) or "none")[:8]


def append(workspace: Workspace, kind: str, **counts: Any) -> None:
    time = dates.now()
    event = {"time": time, "kind": kind, "surface": workspace.surface, "project": project_of(workspace)}
    event |= {key: value for key, value in {"agent": workspace.agent, **counts}.items() if value is not None}
    append_line(workspace.config.state / "ledger" / f"{time[:7]}.jsonl", json.dumps(event, ensure_ascii=False))


def count(workspace: Workspace, kind: str, **counts: Any) -> None:
    """Append an event, and only warn if that fails: work must not fail because it is being measured."""
    try:
        if workspace.config.home.is_dir():  # reading never makes a home
            append(workspace, kind, **counts)
    except OSError as error:
        workspace.warn(f"This is not counted: the ledger in {workspace.config.state} failed ({disk.cause(error)}).")


def append_line(file: Path, line: str) -> None:
    """Append a line with one write, so that lines from many processes do not mix."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "a+b", buffering=0) as log:
        torn = log.seek(0, os.SEEK_END) and log.seek(-1, os.SEEK_END) and log.read(1) != b"\n"
        log.write(b"\n" * bool(torn) + line.encode("utf-8", "replace") + b"\n")


def read(workspace: Workspace, everywhere: bool = False, since: str = "", quiet: bool = False) -> Iterator[Event]:
    """Yields this project's events, or every project's, oldest first."""
    project, damaged = project_of(workspace), 0
    for file in sorted((workspace.config.state / "ledger").glob("*.jsonl")):
        for line in _lines(workspace, file) if file.stem >= since[:7] else ():
            if not (event := _event(line)):
                damaged += 1
            elif event["time"][:10] >= since and (everywhere or event.get("project") == project):
                yield event
    if damaged and not quiet:
        workspace.warn(f"{damaged:,} line(s) of the ledger are damaged, and are not counted.")


def _lines(workspace: Workspace, file: Path) -> Iterator[bytes]:
    try:
        with open(file, "rb") as log:
            yield from filter(bytes.strip, log)
    except OSError as error:
        workspace.warn(f"Skipped {file}: {disk.cause(error)}.")


_SHAPE: dict[str, Any] = {
    **dict.fromkeys(("time", "kind", "surface", "project", "agent", "words"), str),
    **dict.fromkeys(("tier", "tokens", "searching", "everything", "minutes", "cost"), int | float),
    "notes": list,
}


def _event(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
        sound = all(isinstance(value, _SHAPE.get(key, object)) for key, value in event.items())
        return dict(event) if sound and event["kind"] and dates.moment_of(event["time"]) else None
    except (ValueError, AttributeError, KeyError):
        return None
