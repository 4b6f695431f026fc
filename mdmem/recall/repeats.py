"""Which sentences of past conversations repeat a retired fact. The index keeps the answer, so a query looks it up.

A fact is sought once in each conversation: a new conversation for all facts, and a newly retired fact in all of them.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from math import ceil

from mdmem import text
from mdmem.index import database
from mdmem.index.records import File, Passage, Repeat, digest_of
from mdmem.index.source_index import SourceIndex
from mdmem.recall.facts import REPEATS, SAYS_LITTLE_ELSE, Fact, Past
from mdmem.text.words import small_talk

_DECIDING = ("id", "text", "quote", "session", "turn", "retired")


class Repeats:
    def __init__(self, past: list[Past]) -> None:
        self._past = {digest_of(repr((heir, *map(note.get, _DECIDING)))): (note, heir) for note, heir in past}
        self._is_recorded: dict[SourceIndex, bool] = {}
        self._by_turn: dict[tuple[SourceIndex, str], dict[int, set[int]]] = {}

    def hidden(self, index: SourceIndex, file: File, passage: Passage) -> set[int]:
        """Returns the digests of the sentences in a passage's turn that repeat a retired fact."""
        if not self._past:
            return set()
        if not (index.database and self.record(index)):
            return {sentence for _, sentence, _ in self._finder.repeats(file, passage)}
        if (index, file.path) not in self._by_turn:
            by_turn = self._by_turn[index, file.path] = {}
            for turn, sentence, fact in index.database.repeats(file.path):
                if fact in self._past:
                    by_turn.setdefault(turn, set()).add(sentence)
        return self._by_turn[index, file.path].get(passage.turn, set())

    def has_one(self, file: File, passage: Passage) -> bool:
        """True if a passage that is no conversation's, and so is not recorded, repeats a retired fact."""
        return bool(self._past) and any(self._finder.repeats(file, passage))

    def record(self, index: SourceIndex) -> bool:
        """Brings what an index keeps up to date. False if it cannot be written."""
        if index not in self._is_recorded:
            try:
                with database.translated():
                    self._is_recorded[index] = bool(index.database and self._catch_up(index.database))
            except database.Unavailable:
                self._is_recorded[index] = False
        return self._is_recorded[index]

    def _catch_up(self, stored: database.Database) -> bool:
        if self._behind(stored):
            with stored.writing():
                for through, keys in self._behind(stored).items():
                    finder, rows = self._finder_of(keys), stored.conversations(after=through)
                    passages = ((file, passage) for file, block in rows for passage in block)
                    found = [(file.path, hit) for file, passage in passages for hit in finder.repeats(file, passage)]
                    stored.add_repeats(found, keys)
        return True

    def _behind(self, stored: database.Database) -> dict[int, list[int]]:
        """Returns the facts that are yet to be sought, by the last conversation that they were sought in."""
        sought, last = stored.sought(), stored.last_conversation()
        behind: dict[int, list[int]] = {}
        for key in self._past:
            if sought.get(key, 0) < last:
                behind.setdefault(sought.get(key, 0), []).append(key)
        return behind

    @cached_property
    def _finder(self) -> "_Finder":
        return self._finder_of(list(self._past))

    def _finder_of(self, keys: list[int]) -> "_Finder":
        return _Finder({key: Fact.of(*self._past[key]) for key in keys})


class _Finder:
    """Compares a sentence only with the facts that have enough of its terms, or that its conversation had at hand."""

    def __init__(self, facts: dict[int, Fact]) -> None:
        self._facts = facts
        self._by_term: dict[str, list[int]] = {}
        self._by_origin: dict[str, list[int]] = {}
        self._enough: dict[int, int] = {}
        for key, fact in facts.items():
            quoted = set(fact.quote.split())
            for term in fact.terms | quoted:
                self._by_term.setdefault(term, []).append(key)
            for origin in (fact.session, fact.id):
                self._by_origin.setdefault(origin, []).append(key)
            self._enough[key] = min(ceil(REPEATS * len(fact.terms)), len(quoted) or len(fact.terms))

    def repeats(self, file: File, passage: Passage) -> Iterator[Repeat]:
        if passage.untrusted or self._by_term.keys().isdisjoint(passage.terms.split()):
            return
        at_hand = {key for origin in (file.session, *(file.given or ())) for key in self._by_origin.get(origin, ())}
        for sentence in text.sentences(passage.text):
            terms = text.joined_terms(sentence)
            said = set(terms.split())
            most_of_it = max(SAYS_LITTLE_ELSE * len(said - small_talk()), 2)
            for key, shared in Counter(chain.from_iterable(self._by_term.get(term, ()) for term in said)).items():
                may_be = shared >= most_of_it or shared >= self._enough[key] or key in at_hand
                if may_be and self._facts[key].is_said(terms, file.session, passage.turn, passage.role, file.given):
                    yield passage.turn, digest_of(sentence), key
