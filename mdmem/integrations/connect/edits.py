"""What connecting or removing would make of each file. Nothing is written here."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mdmem.errors import Refused
from mdmem.integrations.connect import entries, files, instructions, receipts, tools
from mdmem.integrations.connect.document import Document, Unusable
from mdmem.integrations.connect.files import File
from mdmem.integrations.connect.json_text import JsonText
from mdmem.integrations.connect.toml_text import TomlText


@dataclass(frozen=True)
class Edit:
    file: File
    text: str | None  # None for no file
    stripped: str | None  # `text` without our entries
    ours_before: list[str]
    ours_after: list[str]


@dataclass(frozen=True)
class _Settings:
    """A JSON or TOML file, and which of our entries belong in it."""

    file: File
    tool: tools.Tool
    server: bool
    hooks: bool

    def add(self, text: str, start: Sequence[str]) -> str:
        document = parsed(self.file, text)
        if self.server:
            entries.add_server(document, self.tool, start)
        if self.hooks:
            entries.add_hooks(document, self.tool, start)
        elif isinstance(document, TomlText):  # Codex's have moved to hooks.json, and must not run twice
            entries.remove_hooks(document, self.tool)
        return document.text

    def remove(self, text: str) -> str:
        document = parsed(self.file, text)
        entries.remove_server(document, self.tool)
        entries.remove_hooks(document, self.tool)
        return document.text

    def describe(self, text: str) -> list[str]:
        return entries.describe(parsed(self.file, text), self.tool)


@dataclass(frozen=True)
class _Instructions:
    file: File
    add = staticmethod(instructions.add)
    remove = staticmethod(instructions.remove)
    describe = staticmethod(instructions.describe)


@dataclass(frozen=True)
class _Plugin:
    """opencode's plugin, a file that is all ours."""

    file: File

    def add(self, text: str, start: Sequence[str]) -> str:
        if text.strip() and not self.describe(text):
            raise Unusable("it is not mdmem's plugin; give it another name")
        return Path(__file__).with_name("plugin.js").read_text("utf-8").replace('["mdmem"]', json.dumps(list(start)))

    def remove(self, text: str) -> str:
        return "" if self.describe(text) else text

    def describe(self, text: str) -> list[str]:
        command = re.search(r"(?m)^const COMMAND = (.*);", text) if text.startswith("// mdmem's plugin") else None
        return [f"a plugin that runs the hooks of {command[1]}"] if command else []


_Place = _Settings | _Instructions | _Plugin


def adding(name: str, project: Path | None, start: Sequence[str]) -> list[Edit]:
    edits = []
    for place in _places(name, project):
        with _refusing(place.file):
            before = place.file.text or ""
            text = place.add(before, start)
            edits.append(Edit(place.file, text, _stripped(place, text), place.describe(before), place.describe(text)))
    return edits


def removing(name: str, project: Path | None) -> list[Edit]:
    edits = []
    for place in _places(name, project):
        with _refusing(place.file):
            text = place.file.text
            if ours := place.describe(text or ""):
                text = receipts.restore(place.file.target, _stripped(place, text or ""))
            edits.append(Edit(place.file, text, text, ours, []))
    return edits


def _places(name: str, project: Path | None) -> Sequence[_Place]:
    if name == tools.AGENTS_MD:
        return [_Instructions(files.read(tools.agents_file(project), project))]
    tool = tools.TOOLS[name]
    server, hooks = (files.read(path, project) for path in tools.files(name, project))
    if name == tools.OPENCODE:
        return [_Settings(server, tool, server=True, hooks=False), _Plugin(hooks)]
    if not tool.hooks:
        return [_Settings(server, tool, server=True, hooks=False)]
    with _refusing(hooks):
        # Codex takes hooks from either file, and warns if both have some.
        together = server.target == hooks.target or (
            name == "codex" and not entries.has_hooks(parsed(hooks, hooks.text or ""))
        )
    if together:
        return [_Settings(server, tool, server=True, hooks=True)]
    return [_Settings(server, tool, server=True, hooks=False), _Settings(hooks, tool, server=False, hooks=True)]


def _stripped(place: _Place, text: str) -> str | None:
    """Returns the text without our entries, or None if nothing else is in the file."""
    # What a link points at stays, so that the link is not broken.
    rest = place.remove(text)
    nothing = "{}" if place.file.path.suffix.startswith(".json") else ""
    return None if "".join(rest.split()) == nothing and not place.file.path.is_symlink() else rest


def parsed(file: File, text: str) -> Document:
    return TomlText(text) if file.path.suffix == ".toml" else JsonText(text)


@contextmanager
def _refusing(file: File) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise Refused(f"Cannot use {file.path}: {error}. Nothing was changed; mend it and run this again.") from error
