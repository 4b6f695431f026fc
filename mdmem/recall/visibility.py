"""What may be recalled. Dead and held notes stay out, and transcripts are no back door for them."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from mdmem import text
from mdmem.formats import notes
from mdmem.formats.notes import Liveness
from mdmem.index.records import Block, File, Passage, is_corrected
from mdmem.index.source_index import Shelf
from mdmem.recall import question
from mdmem.recall.request import Request
from mdmem.recall.scoring import Candidate

REPEATS = 0.75  # the share of a note's terms that a sentence must have to repeat it
SAYS_LITTLE_ELSE = 0.66  # or the share of the sentence's own terms that must be the note's
# Less is needed where the note was at hand: in replies that had seen it, and in its conversation's summary.
PARAPHRASES = 0.3
_GENERATIONS = 20


class Fact(NamedTuple):
    """A note, ready to be compared with sentences."""

    id: str
    session: str
    turn: int
    quote: str  # its terms, joined
    terms: frozenset[str]
    lasting: frozenset[str] = frozenset()  # the terms of the note that replaced it

    @classmethod
    def of(cls, note: dict[str, Any]) -> "Fact":
        quote, terms = text.joined_terms(note.get("quote") or ""), frozenset(text.terms(note["text"]))
        return cls(note["id"], note.get("session") or "", note.get("turn") or 0, quote, terms)

    def is_in(self, sentence: str, at_hand: bool, its_turn: bool = False) -> bool:
        """`sentence` is given as its joined terms."""
        if self.quote and sentence and (its_turn or self.quote.count(" ") > 1) and f" {self.quote} " in f" {sentence} ":
            return True
        if its_turn and sentence and f" {sentence} " in f" {self.quote} ":
            return True
        said = set(sentence.split()) - (question.small_talk() - self.terms)
        shared = len(self.terms & said)
        if at_hand and shared and 2 * shared >= len(said):  # a short answer, such as "Postgres."
            return True
        if at_hand and shared >= max(PARAPHRASES * len(self.terms), min(2, len(self.terms)), 1):
            return True
        if shared > 1 and shared >= SAYS_LITTLE_ELSE * len(said) and not self.terms & said <= self.lasting:
            return True
        # The one or two words of a short note turn up in many a sentence that is about something else.
        return shared >= max(REPEATS * len(self.terms), 1) and (len(self.terms) > 2 or 2 * shared >= len(said))


def past_facts(dead: Iterable[dict[str, Any]], live: Iterable[dict[str, Any]]) -> list[Fact]:
    """What was once said and no longer holds: dead notes, and the quotes of those that were corrected in place."""
    live = list(live)
    heirs = {id: frozenset(text.terms(note["text"])) for note in live for id in note.get("supersedes", ())}
    facts = (Fact.of(note)._replace(lasting=heirs.get(note["id"], frozenset())) for note in dead)
    return [*facts, *(Fact.of(note | {"text": note["quote"]}) for note in live if is_corrected(note))]


def without(
    facts: Iterable[Fact],
    passage: str,
    session: str,
    turn: int = 0,
    role: str = "",
    given: dict[str, int] | None = None,
) -> str:
    """`passage` less its sentences that one of `facts` came from, or that repeat one. Turn 0 is a summary."""
    words = set(text.terms(passage))
    near = [fact for fact in facts if not words.isdisjoint(fact.terms) or fact.session == session]

    def repeats(sentence: str) -> bool:
        terms = text.joined_terms(sentence)
        for fact in near:
            here = fact.session == session
            seen = (here and turn >= fact.turn) or turn >= (given or {}).get(fact.id, turn + 1)
            at_hand = (here and not turn) or (role == "assistant" and seen)
            if fact.is_in(terms, at_hand, here and turn == fact.turn):
                return True
        return False

    sentences = text.sentences(passage) if near else []
    kept = [sentence for sentence in sentences if not repeats(sentence)]
    return passage if len(kept) == len(sentences) else " ".join(kept)


def session_of(file: File) -> str:
    return file.path.rpartition("/")[2].rpartition(".")[0]


def without_echoes(live: list[Fact], candidate: Candidate, words: str) -> str:
    """A conversation adds nothing by saying what a live note says, and must not rival that note."""
    if not live or candidate.file.kind not in ("transcript", "summary"):
        return words
    said = [fact.terms.union(fact.quote.split()) for fact in live]
    sentences = text.sentences(words)
    kept = [one for one in sentences if not any(map(set(text.terms(one)).issubset, said))]
    return words if len(kept) == len(sentences) else " ".join(kept)


class Visibility:
    def __init__(self, shelves: list[Shelf], request: Request) -> None:
        self._shelves = shelves
        self._request = request
        as_of = request.filter.as_of or None
        self._liveness = {
            shelf: Liveness([(file.path, file.note) for file in shelf.remarkable if file.note], as_of)
            for shelf in shelves
        }
        self._overridden = tuple(
            target
            for shelf in shelves
            if shelf.source.scope == "project" and not shelf.source.prefix
            for file in shelf.remarkable
            if file.note and self._liveness[shelf].state(file.path, file.note) == "live"
            for target in file.note.get("overrides", ())
        )

    def _is_live(self, shelf: Shelf, file: File) -> bool:
        if not file.note:
            originals = [(one, found) for one in self._shelves if file.copy_of for found in one.notes(file.copy_of)]
            return not originals or any(self._is_live(*original) for original in originals)
        overridden = shelf.source.scope == "shared" and file.note["id"].startswith(self._overridden)
        return not overridden and self._liveness[shelf].state(file.path, file.note) == "live"

    def rivals_of(self, candidate: Candidate) -> list[str]:
        """Other live notes that replace what this one replaces."""
        note, shelf = candidate.file.note or {}, candidate.shelf
        live = (
            [file.note for file in shelf.remarkable if file.note and self._is_live(shelf, file)]
            if "supersedes" in note
            else []
        )
        groups = notes.rivals((one["id"], one.get("supersedes", ())) for one in live).values()
        return sorted({id for ids in groups if note["id"] in ids for id in ids} - {note.get("id")})

    def heir(self, shelf: Shelf, file: File) -> File | None:
        """The live note that has replaced this one, through any number of others."""
        for _ in range(_GENERATIONS):
            id = file.note["id"] if file.note else ""
            later = (one for one in shelf.remarkable if one.note and id.startswith(one.note.get("supersedes", ())))
            if not id or not (found := next((one for one in later if not one.path.startswith("inbox/")), None)):
                return None
            if self.admits(shelf, file := found):
                return file
        return None

    def admits(self, shelf: Shelf, file: File) -> bool:
        return self._request.filter.admits(file) and self._is_live(shelf, file)

    @cached_property
    def _dead(self) -> list[Fact]:
        files = [
            (shelf, file)
            for shelf in self._shelves
            for id in (None, *self._liveness[shelf].superseded, *self._overridden)
            for file in (shelf.notes(id) if id else shelf.remarkable)
        ]
        dead = {file.note["id"]: file.note for shelf, file in files if file.note and not self._is_live(shelf, file)}
        as_of = self._request.filter.as_of or "9"
        corrected = [file.note for _, file in files if file.note and file.note["id"] not in dead]
        return past_facts((note for note in dead.values() if note.get("created", "")[:10] <= as_of), corrected)

    @cached_property
    def _dead_by_term(self) -> dict[str, list[Fact]]:
        found: dict[str, list[Fact]] = {}
        for fact in self._dead:
            for term in fact.terms.union(fact.quote.split()):
                found.setdefault(term, []).append(fact)
        return found

    def _words(self, file: File, passage: Passage) -> str:
        if passage.untrusted or file.kind not in ("transcript", "summary"):
            return "" if passage.untrusted else passage.text
        facts = {fact for term in text.terms(passage.text) for fact in self._dead_by_term.get(term, ())}
        return without(facts, passage.text, session_of(file), passage.turn, passage.role, file.given)

    def text(self, candidate: Candidate) -> str:
        """The passage as it may be shown; empty if none of it may."""
        return candidate.passage.text if self._request.untrusted else self._words(candidate.file, candidate.passage)

    def is_hidden(self, candidate: Candidate) -> bool:
        """Whether only `untrusted` lets all of this passage be seen."""
        return self._words(candidate.file, candidate.passage) != candidate.passage.text

    def censored(self, file: File, block: Block, terms: set[str]) -> Block:
        """The block without the terms of what is hidden, which must not draw in the turns around it."""
        if file.kind not in ("transcript", "summary") or self._request.untrusted:
            return block

        def visible(passage: Passage) -> Passage:
            words = passage.text if terms.isdisjoint(passage.terms.split()) else self._words(file, passage)
            return passage if words == passage.text else passage._replace(terms=text.joined_terms(words))

        return list(map(visible, block))

    def trusts(self, candidate: Candidate) -> bool:
        return self._request.untrusted or not candidate.passage.untrusted

    def is_held(self, candidate: Candidate) -> bool:
        """Whether it is a turn of this conversation that is still in the model's window."""
        loaded, file = self._request.loaded, candidate.file
        if not loaded or file.kind != "transcript":
            return False
        return session_of(file) == loaded.session and candidate.passage.turn >= loaded.from_turn

    def is_loaded(self, candidate: Candidate) -> bool:
        loaded, file = self._request.loaded, candidate.file
        if not loaded:
            return False
        if (file.note and file.note["id"] in loaded.notes) or self.is_held(candidate):
            return True
        return len(candidate.passage.text) > 15 and candidate.passage.text in loaded.text
