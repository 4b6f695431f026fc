"""Turning a file into what the index keeps: a record of the file, and its passages with their terms."""

import re
from collections.abc import Iterable, Iterator

from mdmem import text
from mdmem.formats import documents, fields, notes, sections, transcripts
from mdmem.index import pieces
from mdmem.index.pieces import Piece
from mdmem.index.records import BLOCK_PASSAGES, Block, File, Passage
from mdmem.text import secrets, wikilinks

_DATE = re.compile(r"\d{4}[-_.]\d\d[-_.]\d\d")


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
    found = pieces.of_note(document) if note else pieces.of_page(document, stem if kind == "document" else "")
    cues = ", ".join(note.get("cues", ())) if note else ""
    passages = _passages(found, title)
    if not note:  # In our own files, a list's first line may repeat a note, and must go when that is retired.
        places = _sections(found, path, with_leads=kind == "document")
        passages = (
            passage._replace(section=place) if place else passage
            for passage, place in zip(passages, places, strict=True)
        )
    return file, _blocks((passage._replace(cues=cues) for passage in passages) if cues else passages)


def _passages(
    found: Iterable[Piece], title: str, turn: int = 0, role: str = "", untrusted: bool = False
) -> Iterator[Passage]:
    headings, context, heading = None, "", ""
    for first, last, words, above, _ in found:
        if above != headings:
            headings, heading = above, above.rpartition("\n")[2]
            context = " ".join(dict.fromkeys(text.terms(_DATE.sub("", f"{title} {above}"))))
        named = pieces.LABEL.match(words) if not role and ":" in words[:40] else None
        label = text.joined_terms(named[1]) if named else ""
        terms = text.joined_terms(pieces.with_joined(words))
        yield Passage(first, last, words, terms, context, label, heading, turn, role, untrusted)


def _sections(found: list[Piece], path: str, with_leads: bool) -> Iterator[str]:
    """Yields each piece's headings as one line. A page's one title is left out if its path says the same."""
    titles = {piece.headings.partition("\n")[0] for piece in found if piece.headings}
    names = map(text.terms, path.rpartition(".")[0].split("/"))
    is_known = len(titles) == 1 and text.terms(*titles) in filter(None, names)
    for piece in found:
        headings = piece.headings.split("\n")
        is_bare = piece.text[0] == "#" and piece.text.lstrip("#") == f" {headings[-1]}"  # it is the heading itself
        yield " > ".join(filter(None, [*headings[is_known : -1 if is_bare else None], piece.lead * with_leads]))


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
                yield from _passages(pieces.of_text(words, line), title, turn.number, turn.role, untrusted)

    day = documents.Document(transcript.header, "", 1).date(path) or ""
    given: dict[str, int] = {}
    for turn in reversed(transcript.turns):
        given |= dict.fromkeys(turn.given, turn.number)
    return File(path, "transcript", day[:10], (), (), None, None, (), given), _blocks(passages())
