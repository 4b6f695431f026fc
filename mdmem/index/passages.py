"""Cutting a file into passages: paragraphs, list items and turns, of about 600 characters at most."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mdmem import text
from mdmem.formats import documents, fields, notes, sections, transcripts
from mdmem.index.records import Block, File, Passage
from mdmem.text import secrets, wikilinks

LONGEST = 600
# A long file is indexed in blocks, so that one good line in it is neither drowned nor costly to load.
BLOCK_PASSAGES = 48

_HEADING = re.compile(r"(#{1,6})[ \t]+(.*?)[ \t#]*$")
_ITEM = re.compile(r" {0,1}(?:[-*+]|\d{1,3}[.)])[ \t]")
_LABEL = re.compile(r"(?:[-*+] +)?\**([^\W\d][\w .'-]{0,30}?)\**:\** +\S")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_COMMENT = re.compile(r"(?s)<!--(?:(?!<!--).)*?-->|%% kanban:settings.*")
_DATE = re.compile(r"\d{4}[-_.]\d\d[-_.]\d\d")


class _Piece(NamedTuple):
    first: int
    last: int
    text: str
    headings: str


def parse(path: str, kind: str, content: str) -> tuple[File, list[Block]]:
    content = secrets.redact(content)
    if kind == "transcript":
        return _transcript(path, content)
    if kind == "board":  # a gathered card is found at its source, and must not outlive that
        content = re.sub(rf"(?m)^[-*+] \[.\] .*\({wikilinks.PATTERN}.*", "", content)
    document = documents.salvage(sections.blanked(content) if kind == "generated" else content)
    header, note = document.fields, notes.values(document, path) if kind == "note" else None
    tags = notes.all_tags(header.get("tags"), document.body)
    names = [*tags, *(name for key in ("aliases", "entities") if key in header for name in fields.list_of(header[key]))]
    # Our own notes are named after their text, and summaries after the clock: such names add nothing.
    stem = "" if "id" in header or kind == "summary" else path.rpartition("/")[2].rpartition(".")[0]
    sort = note["type"] if note and note["type"] in ("preference", "decision", "lesson") else ""
    title = " ".join(
        [stem, sort, fields.text_of(header.get("title")) or "", *names, *(note.get("cues", ()) if note else ())]
    )
    file = File(
        path=path,
        kind=kind,
        date=(document.date(path) or "")[:10],
        tags=tags,
        links=wikilinks.targets(content),
        note=note,
        problem=notes.problem(document) if note else None,
        names=tuple(map(text.joined_terms, names)),
        property_links=wikilinks.targets(content.removesuffix(document.body)),
        passing=fields.list_of(header.get("passing")) if kind == "summary" else (),
        copy_of=(fields.text_of(header.get("mdmem")) or "") if "mdmem" in header else "",
    )
    pieces = _note_pieces(document) if note else _page_pieces(document, stem if kind == "document" else "")
    return file, _blocks(_passages(pieces, title))


def _note_pieces(document: documents.Document) -> list[_Piece]:
    """Returns a note's body as one piece, so that a fact is not cut in two, unless it is too long."""
    fact = document.body.strip()
    if not fact or len(fact) > LONGEST:
        return list(_pieces(document.body, document.first_line))
    first = document.first_line + document.body.count("\n", 0, document.body.index(fact[0]))
    return [_Piece(first, first + fact.count("\n"), fact, "")]


def _page_pieces(document: documents.Document, name: str) -> list[_Piece]:
    """Returns a page's properties and paragraphs. A page with only a name or headings can still be found by them."""
    body = document.body
    if "<!--" in body or "%%" in body:
        body = _COMMENT.sub(lambda match: "\n" * match[0].count("\n"), body)
    pieces = [*_properties(document.fields, document.first_line), *_pieces(body, document.first_line)]
    return pieces or ([_Piece(1, 1, body.strip()[:LONGEST] or name, "")] if name else [])


def _properties(header: dict[str, Any], first_line: int) -> Iterator[_Piece]:
    """Yields a header's fields as text. In a vault they are often all that a page says: author, rating or address."""
    said = [
        f"{key}: {value if isinstance(value, str) else ', '.join(fields.list_of(value))}"
        for key, value in header.items()
        if value and not isinstance(value, dict) and key not in _BOOKKEEPING
    ]
    for part in _split("; ".join(said)):
        yield _Piece(2, max(first_line - 2, 2), part, "")


_BOOKKEEPING = {
    *("id", "title", "date", "created", "modified", "updated", "tags", "aliases", "entities", "cssclasses"),
    *("session", "through", "agent", "permalink", "layout", "kanban-plugin", "mdmem", "passing"),
}


def _pieces(body: str, first_line: int) -> Iterator[_Piece]:
    path: list[tuple[int, str]] = []
    headings = ""
    for first, last, lines in _paragraphs(body.split("\n"), first_line):
        heading = _HEADING.match(lines) if lines[0] == "#" else None
        if heading:
            path = [*(above for above in path if above[0] < len(heading[1])), (len(heading[1]), heading[2][:200])]
            headings = "\n".join(title for _, title in path)
        elif lines[0] == "!" and not wikilinks.stripped(lines).strip():
            continue  # an embed shows another file, and says nothing itself
        elif len(lines) <= LONGEST:
            yield _Piece(first, last, lines, headings)
        else:
            at = 0
            for part in _split(lines):
                start = lines.index(part, at)
                first += lines.count("\n", at, start)
                yield _Piece(first, first + part.count("\n"), part, headings)
                at = start + len(part)
                first += part.count("\n")


def _paragraphs(lines: list[str], number: int) -> Iterator[tuple[int, int, str]]:
    """Yields each paragraph's first line, last line and text. Code stays with a line that introduces it by a colon."""
    start, end, fence = -1, -1, ""
    for at, line in enumerate(lines):
        if fence:
            end = at if line.strip() else end
            fence = "" if line.strip().startswith(fence) else fence
            continue
        if not line or line.isspace():
            continue
        lead = line[0]
        opening = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if start >= 0:
            if lead == "#" and _HEADING.match(line):
                joins = False
            elif at > end + 1:
                joins = lines[end].endswith(":") and (lead == "`" or line.startswith("    "))
            else:
                joins = not (_ITEM.match(line) or _LABEL.match(line))
            if not joins or (lines[start][0] == "#" and _HEADING.match(lines[start])):
                yield number + start, number + end, "\n".join(lines[start : end + 1]).strip()
                start = -1
        if line.strip(" -*_=") or start >= 0:
            start, end = at if start < 0 else start, at
        fence = opening[1] if opening else ""
    if start >= 0:
        yield number + start, number + end, "\n".join(lines[start : end + 1]).strip()


def _split(long: str) -> Iterator[str]:
    """Yields a long text in parts, each cut at the last line, sentence or word end that fits."""
    at = 0
    while len(long) - at > LONGEST:
        window = long[at : at + LONGEST]
        ends = (max(window.rfind(mark) for mark in marks) for marks in (("\n", ". ", "? ", "! ", "。"), (" ",)))
        end = next((end + 1 for end in ends if end > LONGEST // 3), LONGEST)
        if window[:end].strip():
            yield window[:end].strip()
        at += end
    if long[at:].strip():
        yield long[at:].strip()


def _passages(
    pieces: Iterable[_Piece], title: str, turn: int = 0, role: str = "", untrusted: bool = False
) -> Iterator[Passage]:
    headings, context, heading = None, "", ""
    for first, last, words, above in pieces:
        if above != headings:
            headings, heading = above, above.rpartition("\n")[2]
            context = " ".join(dict.fromkeys(text.terms(_DATE.sub("", f"{title} {above}"))))
        named = _LABEL.match(words) if not role and ":" in words[:40] else None
        label = text.joined_terms(named[1]) if named else ""
        yield Passage(first, last, words, text.joined_terms(words), context, label, heading, turn, role, untrusted)


def _blocks(passages: Iterator[Passage]) -> list[Block]:
    found = list(passages)
    count = -(-len(found) // BLOCK_PASSAGES)
    return [found[len(found) * at // count : len(found) * (at + 1) // count] for at in range(count)]


def _transcript(path: str, content: str) -> tuple[File, list[Block]]:
    transcript = transcripts.parse("", content)
    title = fields.text_of(transcript.header.get("title")) or ""

    def passages() -> Iterator[Passage]:
        for turn in transcripts.with_orders_marked(transcript.turns):
            attached = (
                (attachment.text, attachment.line, attachment.trust != transcripts.VOUCHED)
                for attachment in turn.attachments
            )
            for words, line, untrusted in [(turn.text, turn.line, turn.tainted), *attached]:
                yield from _passages(_pieces(words, line), title, turn.number, turn.role, untrusted)

    day = documents.Document(transcript.header, "", 1).date(path) or ""
    given: dict[str, int] = {}
    for turn in reversed(transcript.turns):
        given |= dict.fromkeys(turn.given, turn.number)
    return File(path, "transcript", day[:10], (), (), None, None, (), given), _blocks(passages())
