"""Searching the project's files, and the stores' documents, line by line. It sees only what `read` may read."""

import os
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from typing import NamedTuple

from mdmem import disk, text
from mdmem.errors import NotFound, Refused
from mdmem.formats.documents import FOLDERS
from mdmem.index import sources
from mdmem.index.sources import Source
from mdmem.recall import frame, reading
from mdmem.store.workspace import Workspace
from mdmem.text import secrets

MOST_BYTES = 1024 * 1024
SECONDS = 10
_OF_A_FILE = 12  # lines, unless it is the only file
_LONGEST_LINE = 240


class Found(NamedTuple):
    text: str
    is_searched: bool  # recall may send all of it anyway

    @property
    def framed(self) -> str:
        return frame.framed(self.text, "untrusted")


def search(workspace: Workspace, pattern: str, path: str, budget: int) -> Found:
    """Returns the lines under `path` that match, whatever their case. With no pattern, it returns the files."""
    deadline, path = time.monotonic() + SECONDS, path.strip()
    matches = _matcher(pattern, deadline) if pattern else None
    lines: list[str] = []
    room, is_searched, large = 4 * budget - 200, True, 0
    try:
        for source, file, is_named in _files(workspace, path):
            large += (
                is_large := bool(matches) and os.path.getsize(source.absolute(file)) > MOST_BYTES and not is_named
            )
            for line in () if is_large else _lines(source, file, matches, is_named):
                if (room := room - text.width(line) - 1) < 0:
                    return Found("\n".join([*lines, "(Cut here. Give a narrower pattern or path.)"]), is_searched)
                lines.append(line)
                is_searched = is_searched and (bool(source.store) or reading.is_searched(source, file))
            if time.monotonic() > deadline:
                raise TimeoutError
    except TimeoutError:
        lines.append(f"(Stopped after {SECONDS} seconds. Give a simpler pattern or a narrower path.)")
    skipped = [f"({large} file(s) of over 1 MB were passed over. Name one as the path.)"] * bool(large)
    return Found("\n".join([*(lines or ["Nothing matches."]), *skipped]), is_searched)


def _matcher(pattern: str, deadline: float) -> Callable[[str], bool]:
    import regex  # unlike `re`, it can give up on a pattern that would take for ever

    try:  # a model means `limit(` and `retry.limit[0]` as they stand
        compiled = regex.compile(f"{pattern}|{regex.escape(pattern)}", regex.I | regex.M)
    except regex.error:
        compiled = regex.compile(regex.escape(pattern), regex.I)
    return lambda words: bool(compiled.search(words, timeout=max(deadline - time.monotonic(), 0.01)))


def _lines(source: Source, file: str, matches: Callable[[str], bool] | None, is_named: bool) -> list[str]:
    cited = file if source.scope == "repo" and not file.startswith(FOLDERS) else source.prefix + file
    if not matches:
        return [secrets.redact(cited)]
    try:
        content = disk.read_text(source.absolute(file))
    except Refused:  # not text
        return []
    numbered = enumerate(secrets.redact(content).split("\n"), 1) if matches(content) else ()
    found = [f"{cited}:{number}: {text.one_line(line, _LONGEST_LINE)}" for number, line in numbered if matches(line)]
    more = 0 if is_named else len(found[_OF_A_FILE:])
    return [*found[:_OF_A_FILE], f"({more} more in {cited}.)"] if more else found


def _files(workspace: Workspace, path: str) -> Iterator[tuple[Source, str, bool]]:
    """Yields each file with whether it is the one that `path` names."""
    places, exists = sources.of(workspace), path.rstrip("/") + "/" in FOLDERS
    if "*" in path:
        wanted = path.replace("**/", "").removeprefix("./")
        yield from (found for found in _files(workspace, "") if fnmatch(found[1], wanted))
        return
    for source, start in reading.locations(places, "" if path == "." else path):
        start = "" if start == "." else start.strip("/")
        top = disk.inside(source.root, start) if start else source.root
        if not top or not top.exists():
            continue
        exists, may_read = True, reading.may_read(workspace, source)
        found = [start] if top.is_file() else _walk(source, f"{start}/".lstrip("/"), may_read)
        own = (file for file in found if not source.store or file.startswith(FOLDERS))
        yield from ((source, file, file == start) for file in own if may_read(file))
    if path and not exists:
        raise NotFound(f"There is no {path}. Give a path from the project's top folder, or none.")


def _walk(source: Source, folder: str, may_read: Callable[[str], bool]) -> Iterator[str]:
    try:
        with os.scandir(source.absolute(folder)) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return
    yield from (
        folder + entry.name for entry in entries if entry.is_file(follow_symlinks=False) and entry.name != ".git"
    )
    for entry in entries:
        below = f"{folder}{entry.name}/"
        if entry.is_dir(follow_symlinks=False) and disk.inside(source.root, below[:-1]):
            is_open = below.startswith(FOLDERS) if source.store else source.scope != "repo" or may_read(below)
            yield from _walk(source, below, may_read) if is_open else ()
