"""Finding the sentences that repeat a note, so that a retired fact stays out of what is recalled."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mdmem import text
from mdmem.index.records import is_corrected
from mdmem.text import compare
from mdmem.text.words import small_talk

REPEATS = 0.75  # the share of a note's terms that a sentence must have to repeat it
SAYS_LITTLE_ELSE = 0.66  # or the share of the sentence's own terms that must be the note's
# Less is needed where the note was at hand: in replies that had seen it, and in its conversation's summary.
PARAPHRASES = 0.3


class Fact(NamedTuple):
    """A note, ready to be compared with sentences."""

    id: str
    session: str
    turn: int
    quote: str  # its terms, joined
    terms: frozenset[str]
    lasting: frozenset[str] = frozenset()  # the terms of the note that replaced it
    names: frozenset[str] = frozenset()  # in a note that the person rejected: the terms of its proper names

    @classmethod
    def of(cls, note: dict[str, Any], heir: str = "") -> "Fact":
        quote, terms = text.joined_terms(note.get("quote") or ""), frozenset(text.terms(note["text"]))
        is_rejected = (note.get("retired") or "").endswith("rejected")
        names = [word for word in note["text"].split()[1:] if word[0].isupper()] if is_rejected else []
        place = note["id"], note.get("session") or "", note.get("turn") or 0
        return cls(*place, quote, terms, frozenset(text.terms(heir)), frozenset(text.terms(" ".join(names))))

    def is_said(self, sentence: str, session: str, turn: int, role: str, given: dict[str, int] | None) -> bool:
        """True if a sentence of a conversation, given as its joined terms, repeats this fact. Turn 0 is a summary."""
        here = self.session == session
        if here and not turn and self.names and self.names <= set(sentence.split()):
            return True  # its summary may put it in any words, but keeps the names
        seen = (here and turn >= self.turn) or turn >= (given or {}).get(self.id, turn + 1)
        at_hand = (here and not turn) or (role == "assistant" and seen)
        return self.is_in(sentence, at_hand, here and turn == self.turn)

    def is_in(self, sentence: str, at_hand: bool, its_turn: bool = False) -> bool:
        """True if a sentence, given as its joined terms, repeats this fact or is where it came from."""
        if self.quote and sentence and (its_turn or self.quote.count(" ") > 1) and f" {self.quote} " in f" {sentence} ":
            return True
        if its_turn and sentence and f" {sentence} " in f" {self.quote} ":
            return True
        said = set(sentence.split()) - (small_talk() - self.terms)
        shared, covered = len(self.terms & said), compare.coverage(self.terms, said)
        if at_hand and shared and 2 * shared >= len(said):  # a short answer, such as "Postgres."
            return True
        if at_hand and covered >= PARAPHRASES and shared >= min(2, len(self.terms)):
            return True
        says_little_else = shared > 1 and compare.coverage(said, self.terms) >= SAYS_LITTLE_ELSE
        if says_little_else and not self.terms & said <= self.lasting:
            return True
        # The one or two words of a short note turn up in many a sentence that is about something else.
        return covered >= REPEATS and (len(self.terms) > 2 or 2 * shared >= len(said))


Past = tuple[dict[str, Any], str]  # what is no longer true, as a note, and the text of the note that replaced it


def past(dead: Iterable[dict[str, Any]], live: Iterable[dict[str, Any]]) -> list[Past]:
    """Returns what is no longer true: dead notes, and the quotes of notes corrected in place."""
    live = list(live)
    heirs = {id: note["text"] for note in live for id in note.get("supersedes", ())}
    corrected = [(note | {"text": note["quote"]}, "") for note in live if is_corrected(note)]
    return [*((note, heirs.get(note["id"], "")) for note in dead), *corrected]


def without(
    facts: Iterable[Fact], words: str, session: str, turn: int = 0, role: str = "", given: dict[str, int] | None = None
) -> str:
    """Returns `words` without the sentences that a fact came from or that repeat one. Turn 0 is a summary."""
    all_terms = set(text.terms(words))
    near = [fact for fact in facts if not all_terms.isdisjoint(fact.terms) or fact.session == session]

    def repeats(sentence: str) -> bool:
        terms = text.joined_terms(sentence)
        return any(fact.is_said(terms, session, turn, role, given) for fact in near)

    sentences = text.sentences(words) if near else []
    kept = [sentence for sentence in sentences if not repeats(sentence)]
    return words if len(kept) == len(sentences) else " ".join(kept)


def lines_without(facts: list[Fact], lines: list[str]) -> list[str]:
    """Returns the lines that repeat no fact, of a text that is no conversation."""
    return [line for line in lines if without(facts, line, "-") == line]
