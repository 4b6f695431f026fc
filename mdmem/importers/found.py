"""Finding this project's conversations and memory files in each coding agent's usual folders."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from mdmem import disk
from mdmem.errors import Refused
from mdmem.importers import files, reading
from mdmem.importers.formats import blocks, opencode
from mdmem.importers.records import Conversation, LeftOut, Record, Skipped, object_of, text_of
from mdmem.store import outer


def records(roots: tuple[Path, ...], left_out: LeftOut) -> Iterator[Record]:
    """Yields what the agents have of the project, whose checkouts are `roots`."""
    for path in [*_of_claude(roots), *_of_codex(roots), *_of_gemini(roots)]:
        try:
            for record in reading.records(files.Walk(path), left_out):
                if not isinstance(record, Conversation) or not record.folder or _is_here(record.folder, roots):
                    yield record
        except OSError as error:
            yield Skipped(str(path), disk.cause(error))
    data = _folder("XDG_DATA_HOME", ".local/share") / "opencode" / opencode.DATABASE
    try:
        for found in opencode.in_database(data, left_out, within=roots) if data.is_file() else ():
            yield from [found] if not isinstance(found, Conversation) or _is_here(found.folder, roots) else ()
    except Refused as error:
        yield Skipped(str(data), str(error))


def _folder(variable: str, usual: str) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or f"~/{usual}"))


def _is_here(folder: str, roots: tuple[Path, ...]) -> bool:
    """True for a folder of the project. A repository inside it is another project."""
    path = Path(os.path.realpath(folder.replace("\0", "")))
    nearest = outer.around(path)
    is_nested = nearest and nearest.main_root not in roots and any(map(nearest.root.is_relative_to, roots))
    return bool(folder) and not is_nested and any(map(path.is_relative_to, roots))


def _of_claude(roots: tuple[Path, ...]) -> Iterator[Path]:
    """A folder is named after its path, with a dash for every other sign. `shop-old` looks like a part of `shop`."""
    projects = _folder("CLAUDE_CONFIG_DIR", ".claude") / "projects"
    names = [re.sub(r"[^A-Za-z0-9]", "-", str(root)) for root in roots]
    for folder in sorted(projects.glob("*/")):
        if folder.name.startswith(tuple(name[:200] for name in names)):
            transcripts = sorted(folder.glob("*.jsonl"))
            places = [place for file in transcripts if (place := _claudes_folder(file))]
            yield from transcripts
            is_another = places and not any(_is_here(place, roots) for place in places)
            if folder.name in names and not is_another and (folder / "memory").is_dir():
                yield folder / "memory"


def _claudes_folder(file: Path) -> str:
    with suppress(OSError), open(file, "rb") as lines:
        found = (text_of((blocks.parsed(line) or {}).get("cwd")) for line in lines.readlines(1 << 16))
        return next(filter(None, found), "")
    return ""


def _of_codex(roots: tuple[Path, ...]) -> Iterator[Path]:
    home = _folder("CODEX_HOME", ".codex")
    for file in sorted(file for name in ("sessions", "archived_sessions") for file in (home / name).rglob("*.jsonl*")):
        with suppress(*files.FAULTS, Refused):  # only the first line is read: it names the folder
            opened = iter(files.Walk(file))
            first = next(opened, None)
            meta = blocks.parsed(first.stream.readline(1 << 22)) if isinstance(first, files.File) else None
            if _is_here(text_of(object_of((meta or {}).get("payload")).get("cwd")), roots):
                yield file


def _of_gemini(roots: tuple[Path, ...]) -> Iterator[Path]:
    digests = {sha256(os.fsencode(root)).hexdigest() for root in roots}  # how older versions name the folder
    for folder in sorted((_folder("GEMINI_CLI_HOME", "") / ".gemini" / "tmp").glob("*/")):
        place = ""
        with suppress(OSError):
            place = (folder / ".project_root").read_text("utf-8", "replace").strip()
        if folder.name in digests or _is_here(place, roots):
            yield from (folder / name for name in ("chats", "memory") if (folder / name).is_dir())
