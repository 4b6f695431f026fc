"""Cutting Markdown into pieces of about 600 characters at most: all that a reader sees, and nothing else."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any, NamedTuple

from mdmem.formats.documents import Document
from mdmem.text import one_line, sentences, wikilinks

LONGEST = 600
LABEL = re.compile(r"(?:[-*+] +)?\**([^\W\d][\w .'-]{0,30}?)\**:\** +\S")

_HEADING = re.compile(r"(#{1,6})[ \t](.*)$")
_LONGEST_HEADING = 200
_ITEM = re.compile(r" {0,1}(?:[-*+]|\d{1,3}[.)])[ \t]")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_TABLE_HEAD = re.compile(r"(?m)^.*\|.*\n[ \t>|:]*-[ \t|:-]*\n")
_FENCED = r"^[ \t>]*(?P<fence>```|~~~)[^`\n]*\n(?:.*?^[ \t>]*(?P=fence)|.*)"
# Not after a sentence, nor with just three dashes: people draw a rule so.
_UNDERLINED = re.compile(
    rf"(?P<code>{_FENCED})|(?:\A|(?<=\A\n)|(?<=\n\n))(?P<title>[^\s#>|*+-][^\n]*)(?<!\.)\n(?P<line>==+|-{{4,}})[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
# Code comes first, since a comment inside it is shown. No branch reads past its own next opening, so none is quadratic.
_UNSEEN = re.compile(
    rf"(?P<code>{_FENCED}|`[^`\n]+`)"
    r"|<!--(?:(?!<!--).)*?-->"
    r"|^%%(?:(?!%%).)*%%|%%(?:(?!%%|\n\n).)*%%"
    r"|<(?P<tag>style|script|svg)\b(?:(?!<(?P=tag)\b).)*?</(?P=tag)>"
    r"|(?<=data:)[\w/+.-]+;base64,[\w+/=]+",
    re.DOTALL | re.MULTILINE,
)
_BROKEN = re.compile(r"\w&#?\w+;|&#?\w+;\w|\w[*\xad]+\w")
_SIGNS_OF_UNSEEN = ("<!--", "%%", "<style", "<script", "<svg", ";base64,")
_BOOKKEEPING = {
    *("id", "title", "date", "created", "modified", "updated", "tags", "aliases", "entities", "cssclasses"),
    *("session", "through", "agent", "permalink", "layout", "kanban-plugin", "excalidraw-plugin", "mdmem", "passing"),
}


class Piece(NamedTuple):
    first: int
    last: int
    text: str
    headings: str  # those above it, a line each
    lead: str = ""  # of an item: the line that introduces its list


def of_note(document: Document) -> list[Piece]:
    """Returns a note's body as one piece, so that a fact is not cut in two, unless it is too long."""
    fact = document.body.strip()
    if not fact or len(fact) > LONGEST:
        return list(of_text(document.body, document.first_line))
    first = document.first_line + document.body.count("\n", 0, document.body.index(fact[0]))
    return [Piece(first, first + fact.count("\n"), fact, "")]


def seen(text: str) -> str:
    """Returns Markdown without what a viewer hides. Each line keeps its number."""
    if not any(sign in text for sign in _SIGNS_OF_UNSEEN):
        return text
    return _UNSEEN.sub(lambda match: match["code"] or "\n" * match[0].count("\n"), text)


def with_joined(words: str) -> str:
    """Returns Markdown, and then each word that markup breaks up as a reader sees it: `caf&eacute;`, `un**true**`."""
    if "&" not in words and "*" not in words and "\xad" not in words:
        return words
    broken = (word for word in words.split() if len(word) < 100 and _BROKEN.search(word))
    return " ".join([words, *(re.sub(r"[*\xad]", "", unescape(word)) for word in broken)])


def of_page(document: Document, name: str) -> list[Piece]:
    """Returns a page's properties and paragraphs. A page with only a name can still be found by it."""
    body = _with_hashes(seen(document.body))
    # A document with no name is one of our own files, whose empty headings are only a template.
    pieces = [*_properties(document.fields, document.first_line), *of_text(body, document.first_line, bool(name))]
    return pieces or ([Piece(1, 1, name, "")] if name else [])


def _with_hashes(body: str) -> str:
    """Returns Markdown with each underlined heading in the other form. Each line keeps its number."""

    def heading(found: re.Match[str]) -> str:
        return found["code"] or f"{'#' if '=' in found['line'] else '##'} {found['title']}\n"

    return _UNDERLINED.sub(heading, body) if "\n==" in body or "\n--" in body else body


def _properties(header: dict[str, Any], first_line: int) -> Iterator[Piece]:
    """Yields a header's fields as text. In a vault they are often all that a page says: author, rating or address."""
    said = _spelled({key: value for key, value in header.items() if key not in _BOOKKEEPING}, "; ", set())
    for part in _split(said):
        yield Piece(2, max(first_line - 2, 2), part, "")


def _spelled(value: Any, between: str, seen: set[int]) -> str:
    """Returns a property's value as words. YAML's aliases can repeat a part without end, so each is spelled once."""
    if not isinstance(value, dict | list):
        return "" if value is None else str(value)
    if id(value) in seen:
        return ""
    seen.add(id(value))
    if isinstance(value, list):
        return between.join(filter(None, (_spelled(item, ", ", seen) for item in value)))
    return between.join(f"{key}: {words}" for key, item in value.items() if (words := _spelled(item, ", ", seen)))


def of_text(body: str, first_line: int, bare_headings: bool = True) -> Iterator[Piece]:
    """Yields paragraphs and list items. A heading is found through what stands under it, or else is a piece itself."""
    path: list[tuple[int, str]] = []
    headings, bare = "", None
    for first, last, lines, lead in _with_leads(body.split("\n"), first_line):
        if lines[0] == "!" and not wikilinks.stripped(lines).strip():
            continue  # an embed shows another file, and says nothing itself
        heading = _HEADING.match(lines) if lines[0] == "#" else None
        if heading and bare and len(heading[1]) <= path[-1][0]:
            yield bare
        bare = None
        if heading:
            title = " ".join(heading[2].split()).rstrip(" #")
            path = [*(above for above in path if above[0] < len(heading[1])), (len(heading[1]), title)]
            headings = "\n".join(title[:_LONGEST_HEADING] for _, title in path)
            if len(title) > _LONGEST_HEADING:
                yield from _parts(title, first, headings)
            elif bare_headings and title:
                bare = Piece(first, last, f"{heading[1]} {title}", headings)
        elif len(lines) <= LONGEST:
            yield Piece(first, last, lines, headings, lead)
        else:
            yield from (part._replace(lead=lead) for part in _parts(lines, first, headings))
    if bare:
        yield bare


def paragraphs(text: str) -> list[str]:
    """Returns whole paragraphs and items, of any length. An item has the sentence that introduces its list."""
    return [f"{lead}\n{words}".lstrip() for _, _, words, lead in _with_leads(text.split("\n"), 1)]


def _with_leads(lines: list[str], number: int) -> Iterator[tuple[int, int, str, str]]:
    """Yields what `_paragraphs` does and, for each part of a list, the sentence that introduces the list."""
    lead, end = "", 0
    for first, last, words in _paragraphs(lines, number):
        start = first - number
        is_ruled_off = lead and any(line.strip() for line in lines[end:start])
        is_in_list = lead and not is_ruled_off and (_ITEM.match(words) or lines[start][0].isspace())
        yield first, last, words, lead if is_in_list else ""
        if not is_in_list:
            lead = "" if words[0] == "#" or _ITEM.match(words) else _lead_in(words)
        end = last - number + 1


def _lead_in(paragraph: str) -> str:
    """Returns the sentence that introduces a list, if any. Without "Never do these:" an item says its opposite."""
    is_bold = paragraph.startswith("**") and paragraph.endswith("**") and paragraph.count("**") == 2
    if not (is_bold or paragraph.rstrip("*_").endswith((":", "："))):
        return ""
    return one_line("".join(sentences(" ".join(paragraph[-LONGEST:].split()))[-1:]), _LONGEST_HEADING)


def _parts(long: str, first: int, headings: str) -> Iterator[Piece]:
    """Yields a long paragraph in parts. Each part of a table gets the table's head, or its columns mean nothing."""
    head = _TABLE_HEAD.search(long) if "|" in long else None
    columns = re.sub(r"[ \t]+", " ", head[0].partition("\n")[0])[:LONGEST] if head else ""
    at = 0
    for part in _split(long):
        start = long.index(part, at)
        first += long.count("\n", at, start)
        is_rows = head and start > head.start() and "|" in part
        yield Piece(first, first + part.count("\n"), f"{columns}\n{part}" if is_rows else part, headings)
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
                joins = not (_ITEM.match(line) or LABEL.match(line))
            if not joins or (lines[start][0] == "#" and _HEADING.match(lines[start])):
                yield number + start, number + end, "\n".join(lines[start : end + 1]).strip()
                start = -1
        if line.strip(" -*_=") or start >= 0:
            start, end = at if start < 0 else start, at
        fence = opening[1] if opening else ""
    if start >= 0:
        yield number + start, number + end, "\n".join(lines[start : end + 1]).strip()


def _split(long: str) -> Iterator[str]:
    """Yields a long text in parts, each cut at the last row, line, sentence or word end that fits."""
    at = 0
    while len(long) - at > LONGEST:
        window = long[at : at + LONGEST]
        ends = (max(map(window.rfind, marks)) for marks in (("\n|",), ("\n", ". ", "? ", "! ", "。"), (" ",)))
        end = next((end + 1 for end in ends if end > LONGEST // 3), LONGEST)
        if window[:end].strip():
            yield window[:end].strip()
        at += end
    if long[at:].strip():
        yield long[at:].strip()
