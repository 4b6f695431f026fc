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
    passages = _passages(found, title, page="" if note else path)
    return file, _blocks((passage._replace(cues=cues) for passage in passages) if cues else passages)


def _passages(
    found: Iterable[Piece], title: str, turn: int = 0, role: str = "", untrusted: bool = False, page: str = ""
) -> Iterator[Passage]:
    headings, context, heading, section = None, "", "", ""
    for first, last, words, above, lead in found:
        if above != headings:
            headings, heading = above, above.rpartition("\n")[2]
            context = " ".join(dict.fromkeys(text.terms(_DATE.sub("", f"{title} {above}"))))
            section = _section(above, page)
        is_bare = words[0] == "#" and words.lstrip("#") == f" {heading}"  # the passage is the heading itself
        under = _section(above.rpartition("\n")[0], page) if is_bare else section
        named = pieces.LABEL.match(words) if not role and ":" in words[:40] else None
        label = text.joined_terms(named[1]) if named else ""
        yield Passage(
            first,
            last,
            words,
            text.joined_terms(pieces.with_joined(words)),
            context,
            label,
            heading,
            turn,
            role,
            untrusted,
            section=" > ".join(filter(None, [under, lead])) if lead and page else under,
        )


def _section(headings: str, page: str) -> str:
    """Returns a page's headings as one line. A title that only repeats its path is left to the citation."""
    if not (page and headings):
        return ""
    title, *below = headings.split("\n")
    repeats = _letters(title) in map(_letters, page.rpartition(".")[0].split("/"))
    return " > ".join(filter(None, below if repeats else [title, *below]))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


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
