"""One file as a person reads it: its text in parts, where its links lead, and what links to it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from mdmem import disk
from mdmem.documents import places, saving
from mdmem.errors import NotFound, Refused
from mdmem.formats import documents, fields, transcripts
from mdmem.index.sources import Source
from mdmem.recall.pages import Page, Pages
from mdmem.store import catalog
from mdmem.store.workspace import Workspace, find_note
from mdmem.text import secrets, wikilinks

_LONGEST_PART = 100_000  # characters


@dataclass(frozen=True)
class Part:
    """Text that starts at `line`. In a transcript it belongs to a turn, and an attachment has a `name`."""

    text: str
    line: int
    untrusted: bool = False
    name: str | None = None
    turn: int = 0
    role: str = ""
    given: tuple[str, ...] = ()


@dataclass(frozen=True)
class Backlink:
    citation: str
    label: str


@dataclass(frozen=True)
class Opened:
    """An open file. `version` is the blob id that a save must name. `read_only` says why, if it cannot be saved.

    `id` and `state` are a note's. `links` has the citation that each link leads to, by its target as written.
    A file that is not `searched`, such as a briefing, has no place in the graph.
    """

    citation: str
    scope: str
    text: str
    version: str
    read_only: str | None
    searched: bool
    id: str | None
    state: str | None
    fields: dict[str, str]
    parts: tuple[Part, ...]
    links: dict[str, str]
    backlinks: tuple[Backlink, ...]


def opened(workspace: Workspace, citation: str, every_page: Callable[[], Pages]) -> Opened:
    workspace.ready()
    if re.fullmatch(r"mem_\w+", citation):
        citation = places.citation_of(workspace, find_note(workspace.notes(), citation))
    source, path = places.split(workspace, citation)
    data, whole = _read(source, path)
    shown = secrets.redact(whole)
    text, is_transcript = shown[: saving.MOST_CHARACTERS], source.kind(path) == "transcript"
    pages = every_page()
    page = next((page for page in pages.all if page.file.path == path and page.source.prefix == source.prefix), None)
    document, state = documents.salvage(text), page.state if page and page.id else None
    body = Part(document.body, document.first_line, state == "held" and document.fields.get("source") == "untrusted")
    return Opened(
        citation=citation,
        scope=source.scope,
        text=text,
        version=catalog.blob_id(data),
        read_only=saving.why_read_only(source, path, "" if is_transcript else whole),
        searched=page is not None,
        id=page.id if page else None,
        state=state,
        fields={str(key): words for key, value in document.fields.items() if (words := _words(value))},
        parts=tuple(_turns(shown)) if is_transcript else (body,),
        links=citations_of_links(text, pages, page) | dict(_relative_links(text, source, path)),
        backlinks=tuple(Backlink(other.citation, other.label) for other in pages.linking_to(source.absolute(path))),
    )


def _read(source: Source, path: str) -> tuple[bytes, str]:
    file, citation = places.file_at(source, path), source.prefix + path
    if not file or not os.path.isfile(file):
        raise NotFound(f"There is no file {citation}. It may have been moved, or be excluded.")
    try:
        data = disk.read_bytes(file)
        return data, disk.decode(data)
    except (OSError, Refused) as error:
        raise Refused(f"Cannot read {citation}: {disk.cause(error)}.") from error


def _words(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {words}" for key, item in value.items() if (words := _words(item)))
    return ", ".join(map(_words, value)) if isinstance(value, list) else fields.text_of(value) or ""


def _turns(text: str) -> Iterator[Part]:
    for turn in transcripts.with_orders_marked(transcripts.parse("", text).turns):
        yield Part(_start_of(turn.text), turn.line, turn.tainted, None, turn.number, turn.role, turn.given)
        yield from (
            Part(_start_of(file.text), file.line, file.is_untrusted, file.name, turn.number, turn.role)
            for file in turn.attachments
        )


def _start_of(words: str) -> str:
    """Cuts each part of a transcript by itself, so that a long one hides no later turn."""
    rest = len(words) - _LONGEST_PART
    return f"{words[:_LONGEST_PART]}\n({rest:,} more characters are kept, and not shown.)" if rest > 0 else words


def citations_of_links(text: str, pages: Pages, page: Page | None) -> dict[str, str]:
    """Returns the citation that each wikilink leads to, by its target as written."""
    return {link: target.citation for link in wikilinks.targets(text) if (target := pages.target(link, page))}


def _relative_links(text: str, source: Source, path: str) -> Iterator[tuple[str, str]]:
    """Yields the target and citation of each plain Markdown link to an existing file, such as the router's."""
    for written in map(unquote, set(re.findall(r"\]\(<?([^()<>#:\n]+\.(?:md|markdown))[>#) ]", text))):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written))
        if (file := places.file_at(source, target)) and os.path.isfile(file):
            yield written, source.prefix + target
