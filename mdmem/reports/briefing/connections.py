"""New notes and pages that belong with old ones, where nobody has linked the two.

Each new one is looked up by its rare names and words, so the work grows with the text and not with the pairs.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mdmem import text
from mdmem.formats.notes import Note
from mdmem.index import source_index
from mdmem.index.records import Passage
from mdmem.index.source_index import SourceIndex
from mdmem.recall.pages import Page
from mdmem.reports.briefing.material import Item, Material, item, words_of
from mdmem.text import compare, orders
from mdmem.text.wikilinks import folded, is_attachment

MOST = 3
MOST_NEW = 40  # of the newest notes, and as many pages
RARE = 5  # files that have a word or a name, at most
LEAST_SHARE = 0.25  # of the shorter passage's weight

_LONGEST_NAME = 6  # words
_PASSAGES = 20  # of a new page
# In a small store every word is rare. These say nothing of a subject, however seldom they occur.
_EVERYDAY = (
    "add always ask bad big call change come day end find first get give go good help keep know last let like long "
    "look make mean move need never new next old one people put run say see set show small start still take tell "
    "thing think time today try two use want way week well work write year"
)


class _Pair(NamedTuple):
    score: float
    new: str  # paths
    old: str
    reason: str


def connections(material: Material, notes: list[Note], pages: list[Page]) -> list[Item]:
    """Lists unlinked pairs of something new and something old. For a new note, a just-changed page counts as old."""
    if not notes and not pages:
        return []
    known = {page.path: page for page in material.pages.all if _is_a_subject(page)}
    groups = [note.path for note in notes], [page.path for page in pages]
    fresh = [path for group in groups for path in group[:MOST_NEW] if path in known]
    new = {path for group in groups for path in group}
    by_path, used, found = {note.path: note for note in material.in_force}, set[str](), list[Item]()
    for pair in sorted([*_by_names(material, known, fresh), *_by_words(material, known, fresh)], reverse=True):
        first, second = known[pair.new], known[pair.old]
        is_old = pair.old not in new or bool(first.id and not second.id)
        if is_old and len(found) < MOST and used.isdisjoint(pair[1:3]) and _is_news(material, first, second):
            used.update(pair[1:3])
            ends = [by_path.get(page.path, page) for page in (first, second)]
            words = " ↔ ".join(words_of(end) if isinstance(end, Note) else end.name for end in ends)
            found.append(item(words, pair.reason, *ends))
    return found


def _is_a_subject(page: Page) -> bool:
    if page.file.note:
        return page.live and page.file.note.get("source") != "untrusted"
    is_a_form = re.search(r"(?i)(^|/)[\W_\d]*templates?/", page.file.path)
    is_state = page.source.store and page.file.path.startswith(("planning/", "agents/"))
    return page.file.kind == "document" and not is_a_form and not is_state


def _is_news(material: Material, first: Page, second: Page) -> bool:
    if first in material.pages.links_of(second) or second in material.pages.links_of(first):
        return False
    if (note := first.file.note) and (other := second.file.note):
        same_talk = "session" in note and note["session"] == other.get("session")
        overlap = compare.overlap(set(text.terms(note["text"])), set(text.terms(other["text"])))
        return not same_talk and overlap < compare.NEARLY_SAME
    return not any(orders.is_order(page.citation) for page in (first, second))


def _by_names(material: Material, known: dict[str, Page], fresh: list[str]) -> Iterator[_Pair]:
    """Yields pairs that share a rare name: an entity, a page's title, or a link to a page that is yet to be written."""
    own = {path: dict(_names_of(material, page)) for path, page in known.items()}
    starts = {name.partition(" ")[0] for names in own.values() for name in names}
    every = {name for names in own.values() for name in names}
    titles = {path: _key(page.name) for path, page in known.items() if not page.id}
    having: dict[str, list[str]] = {}
    for path, page in known.items():
        if page.file.note:
            own[path] |= dict(_mentions(page.file.note["text"], starts, every))
        for name in own[path]:
            having.setdefault(name, []).append(path)
    for path in fresh:
        for name in own[path]:
            for other in having[name] if len(having[name]) <= RARE else ():
                titled = [titles.get(end) == name for end in (path, other)]
                if other != path and (known[path].id or known[other].id or not any(titled)):
                    spelled = min(own[path][name], own[other][name])  # capitals sort first
                    reason = f"The note names {spelled}." if any(titled) else f"Both name {spelled}."
                    yield _Pair(1 + any(titled) + 1 / len(having[name]), path, other, reason)


def _key(name: str) -> str:
    return " ".join(re.findall(r"\w+", folded(name)))


def _names_of(material: Material, page: Page) -> Iterator[tuple[str, str]]:
    unwritten = [link for link in page.file.links if not is_attachment(link) and not material.pages.target(link)]
    title = [] if page.id or page.source.scope == "repo" else [page.name]
    for name in (*(link.rpartition("/")[2] for link in unwritten), *page.entities, *title):
        if len(key := _key(name)) > 1 and key.count(" ") < _LONGEST_NAME and re.search(r"[^\W\d]", key):
            yield key, name


def _mentions(words: str, starts: set[str], names: set[str]) -> Iterator[tuple[str, str]]:
    """Yields the names in a text. One word needs a capital inside a sentence: "Products are cached" names no page."""
    found = list(re.finditer(r"\w+", words))
    keys = [folded(word[0]) for word in found]
    for at, word in enumerate(found):
        for end in range(at + 1, min(at + _LONGEST_NAME, len(found)) + 1) if keys[at] in starts else ():
            if (key := " ".join(keys[at:end])) in names:
                spelled = words[word.start() : found[end - 1].end()]
                inside = at and not re.search(r"[.!?:\n]", words[found[at - 1].end() : word.start()])
                if len(text.terms(spelled)) > 1 or any(map(str.isupper, spelled if inside else spelled[1:])):
                    yield key, spelled


def _by_words(material: Material, known: dict[str, Page], fresh: list[str]) -> Iterator[_Pair]:
    """Yields pairs that share rare words. It compares passages, since any two long pages share a few."""
    places = list({page.source.prefix: page.source for page in known.values()}.values())
    passages = source_index.consult(material.workspace, places, lambda indexes: _passages(indexes, known))
    counts = Counter(term for own in passages.values() for term in set(" ".join(part.terms for part in own).split()))
    asked = [(path, part) for path in fresh for part in passages.get(path, ())[:_PASSAGES]]
    telling = {term for _, part in asked for term in part.terms.split()}.difference(text.terms(_EVERYDAY))
    rare_terms = (term for term in telling if 1 < counts[term] <= RARE and not term.isdigit())
    having: dict[str, list[tuple[str, Passage]]] = {term: [] for term in rare_terms}
    for path, own in passages.items():
        for part in own:
            for term in having.keys() & part.terms.split():
                if len(having[term]) < RARE * _PASSAGES:
                    having[term].append((path, part))

    def weight(terms: set[str]) -> float:
        return sum(math.log(1 + len(passages) / counts[term]) for term in terms)

    for path, part in asked:
        mine = set(part.terms.split())
        hits = Counter(hit for term in mine for hit in having.get(term, ()) if hit[0] != path)
        for (other, passage), rare in hits.items():
            theirs = set(passage.terms.split())
            share = weight(mine & theirs) / min(weight(mine), weight(theirs)) if rare > 1 else 0
            if share >= LEAST_SHARE and compare.overlap(mine, theirs) < compare.NEARLY_SAME:
                terms = sorted(mine & theirs & having.keys(), key=lambda term: (counts[term], term))[:4]
                least = 2 if known[path].id or known[other].id else 3  # pages have many more chances
                if len(words := _spelled(terms, part.text)) >= least:
                    yield _Pair(share, path, other, f"Both speak of {', '.join(words)}, as little else does.")


def _passages(indexes: list[SourceIndex], known: dict[str, Page]) -> dict[str, list[Passage]]:
    """Returns each file's passages, with a page's title but not its header, whose keys all pages of a kind share."""
    found = {
        path: [] if page.id else [Passage(1, 1, page.name, text.joined_terms(page.name), "", "")]
        for path, page in known.items()
    }
    for index in indexes:
        for file, block in index.everything():
            if (path := index.source.absolute(file.path)) in known:
                prose = (part for part in block if file.note or not (part.first == 2 and ": " in part.text[:40]))
                found[path] += prose
    return found


def _spelled(terms: list[str], words: str) -> list[str]:
    """Returns the terms as `words` spells them, each word once: an identifier has several terms."""
    written = re.findall(r"\w+", words)
    first = (next((word for word in written if term in text.terms(word)), None) for term in terms)
    return list(dict.fromkeys(filter(None, first)))
