"""Reading one file for a model, by the path that a citation gives."""

import os
import re
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from mdmem import disk, text
from mdmem.errors import NotFound, Refused
from mdmem.formats import documents, transcripts, working
from mdmem.index import source_index, sources
from mdmem.index.history import MOST_PATHS
from mdmem.index.source_index import SourceIndex
from mdmem.index.sources import Source
from mdmem.recall import frame, startup
from mdmem.recall.request import Request
from mdmem.recall.visibility import Visibility
from mdmem.store import outer
from mdmem.store.store import SETTINGS_FILE
from mdmem.store.workspace import FOLDER, Workspace, find_note
from mdmem.text import secrets


class Reading(NamedTuple):
    text: str
    outside: bool  # not from a store, so its words are no one's in particular
    is_searched: bool  # recall may send it anyway
    citation: str = ""  # of a document or a file of the project's
    version: str = ""
    is_whole: bool = False  # nothing of the file is cut or redacted

    @property
    def framed(self) -> str:
        return frame.framed(self.text, "untrusted" if self.outside else "memory")


def read(workspace: Workspace, path: str, first_line: int, budget: int) -> Reading:
    """Returns a page of a file in the stores or the mounts, or of a project file that git does not ignore."""
    places, path = sources.of(workspace), frame.what_is_cited(path)
    if re.fullmatch(r"mem_\w+", path):
        path = find_note(workspace.notes(), path).path
    if commit := re.fullmatch(r"git:([0-9a-f]{7,64})", path):
        return _commit(workspace, commit[1], first_line, budget)
    for source, relative in locations(places, path):
        file = disk.inside(source.root, relative)
        if not file or not file.is_file():
            continue
        if source.store and relative in (working.HANDOFF, working.WORKING_MEMORY):
            content = startup.current(workspace, source.store, relative, startup.past_facts(workspace.notes()))
            lines = dict(enumerate(content.split("\n"), 1))
        elif source.store and source.kind(relative) != "document":
            lines = source_index.consult(workspace, places, lambda indexes: _visible(indexes, source, relative))  # noqa: B023
        elif may_read(workspace, source)(relative):
            return _document(source, relative, disk.read_text(file), first_line, budget)
        else:
            raise Refused(f"{path} is ignored or excluded, so it is not read.")
        return Reading(_page(lines, first_line, budget), False, True)
    raise NotFound(f"There is no file {path}. Give a path as recall cites it, or one from the project's top folder.")


def _document(source: Source, path: str, content: str, first_line: int, budget: int) -> Reading:
    page = _page(dict(enumerate(secrets.redact(content).split("\n"), 1)), first_line, budget)
    searched = source.scope != "repo" or is_searched(source, path)
    return Reading(
        page, not source.store, searched, source.prefix + path, version_of(content), page == content or not content
    )


def version_of(content: str) -> str:
    return sha256(content.encode("utf-8", "replace")).hexdigest()[:12]


def _commit(workspace: Workspace, id: str, first_line: int, budget: int) -> Reading:
    def lines(indexes: list[SourceIndex]) -> list[str]:
        rows = (row for index in indexes for rows in index.matching(text.terms(id[:7])) for row in rows)
        for file, block in (row for row in rows if row[0].path.startswith(id)):
            limit = [f"(No more than {MOST_PATHS} paths are listed.)"] * (len(file.touched) == MOST_PATHS)
            return [file.date, *block[0].text.split("\n"), "", *file.touched, *limit]
        raise NotFound(f"git:{id} is not in the history that is searched.")

    found = source_index.consult(workspace, sources.of_history(workspace), lines)
    return Reading(_page(dict(enumerate(found, 1)), first_line, budget), True, True)


def trust_of(workspace: Workspace, path: str) -> str:
    """Returns how far the file at an absolute path is trusted, as one of the values of `Attachment.trust`."""
    for source, relative in sorted(locations(sources.of(workspace), path), key=lambda place: len(place[1])):
        if source.store and source.kind(relative) in ("note", "transcript", "summary"):
            break  # as a whole file, it may have what recall hides
        if is_searched(source, relative):
            return transcripts.KNOWN
        if source.scope == "repo" and disk.inside(source.root, relative) and may_read(workspace, source)(relative):
            return transcripts.PROJECT
    return transcripts.UNTRUSTED


def locations(places: list[Source], path: str) -> list[tuple[Source, str]]:
    if os.path.isabs(path):
        within = (place for place in places if Path(path).is_relative_to(place.root))
        return [(place, Path(path).relative_to(place.root).as_posix()) for place in within]
    path = path.removeprefix("./").removeprefix(f"{FOLDER}/")
    if prefixed := [place for place in places if place.prefix and path.startswith(place.prefix)]:
        return [(place, path.removeprefix(place.prefix)) for place in prefixed]
    return [(place, path) for place in places if place.scope != "mount"]


def may_read(workspace: Workspace, source: Source) -> Callable[[str], bool]:
    """Returns the test of whether a model may read a file of this source. In the project it takes folders too."""
    if source.scope != "repo":
        return lambda path: is_searched(source, path) or (bool(source.store) and _is_a_prompt(path))
    excluded, ignored = sources.exclusions_of(workspace, source.root), outer.ignoring(source.root)

    def test(path: str) -> bool:
        folders = (source.root / path / "-").parents
        return not (
            any((folder / SETTINGS_FILE).exists() for folder in folders) or excluded.cover(path) or ignored(path)
        )

    return test


def _is_a_prompt(path: str) -> bool:
    return path.startswith("prompts/") and documents.is_markdown(path.rpartition("/")[2])


def is_searched(source: Source, path: str) -> bool:
    parts = path.split("/")
    folders = ["/".join(parts[:count]) + "/" for count in range(1, len(parts))]
    return source.has(path) and all(map(source.wanted, folders)) and not any(part.startswith(".") for part in parts)


def _visible(indexes: list[SourceIndex], source: Source, path: str) -> dict[int, str]:
    """Returns the lines of a note or conversation that may be shown, by number, under the same rules as recall."""
    visible = Visibility(indexes, Request("", 1))
    index = next(index for index in indexes if index.source is source)
    lines: dict[int, str] = {}
    for choice in visible.whole_file(index, path):
        passage = choice.candidate.passage
        said = f"{passage.role}: {choice.text}" if passage.role else choice.text
        lines[passage.first] = f"{lines[passage.first]} {said}" if passage.first in lines else said
    if not lines:
        raise Refused(f"{path} has nothing that is live and reviewed, so it is not read.")
    return lines


def _page(lines: dict[int, str], first_line: int, budget: int) -> str:
    page: list[str] = []
    room = 4 * budget - 80
    for number, line in lines.items():
        if number >= first_line:
            if text.width(line) >= room:
                start = [] if page else [text.clip(line, room // 4)]
                return "\n".join([*page, *start, f"(Cut here. Read on from line {number + len(start)}.)"])
            page.append(line)
            room -= text.width(line) + 1
    return "\n".join(page) or f"(It ends at line {max(lines, default=0)}.)"
