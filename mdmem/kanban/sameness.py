"""Whether two cards ask for the same thing. It is a look-up of digests, so no pairs are compared.

A task that is wrongly taken for another is lost, while a double costs one click. So the rule is narrow.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from hashlib import blake2s
from typing import NamedTuple

from mdmem import text
from mdmem.text import english
from mdmem.text.compare import comparison_key

_SYNONYMS = (
    "contact|reach out|get in touch|follow up|e-?mail|message|ping|call|phone|ring|write to|talk to|speak to",
    "try|try out|check out|evaluate",
    "research|look into|look up|investigate|find out|read up",
    "fix|repair|mend",
    "buy|purchase",
    "remove|delete|get rid of",
    "update|upgrade|bump",
    "write|draft|write up",
    "finish|complete|wrap up",
    "schedule|book|arrange",
)
_FILLER = "todo need want remember still really maybe also soon today tomorrow asap regarding re sometime finally"
# Dates, as the Kanban, Tasks and Dataview plugins write them, and tags.
_TRIMMINGS = (
    r"@@?\{[^}]*\}|@\[\[[^\]]*\]\]|[📅⏳🛫✅➕❌]\ufe0f? ?\d{4}-\d\d-\d\d|\[\w+::[^\]]*\]|(?<!\S)#[^\W\d][\w/-]*"
)
_WORD = r"\d+(?:[.:/-]\d+)+|[^\s.,;:!?()\[\]\"“”*`/|-]+"
_TURNING = ("not", "no", "never", "off", "up", "down")  # stop words that change what is asked
_BINDING = ("from", "before", "after")  # as do these, with the word that follows
_LEAST_NEAR = 3  # terms that two cards must share for one more word not to count


class Gist(NamedTuple):
    whole: str
    near: tuple[str, ...]  # with one lesser word left out


def digest(words: str) -> str:
    return blake2s(words.encode("utf-8", "replace"), digest_size=6).hexdigest()


@lru_cache(maxsize=4096)
def gist(words: str) -> Gist:
    """Digests what a card asks for. Names and numbers count; order, inflection, filler and common synonyms do not."""
    found = list(_terms(words))
    terms = {term for term, _ in found}
    # The first word is the deed and the last its object: "add login page" is not "add login page tests".
    lesser = {term for term, is_lesser in found[1:-1] if is_lesser} if len(terms) > _LEAST_NEAR else set()
    whole = digest(" ".join(sorted(terms)) or comparison_key(words))
    return Gist(whole, tuple(sorted(digest(" ".join(sorted(terms - {term}))) for term in lesser)))


def _terms(words: str) -> Iterable[tuple[str, bool]]:
    words = re.sub(rf"(?i)\b{english.CONTRACTED_NOT}\b", "not", re.sub(_TRIMMINGS, " ", words))
    for synonyms in _SYNONYMS:
        words = re.sub(rf"(?i)(?<![\w-])(?:{_longest_first(synonyms)})(?:e?d)?\b", synonyms.partition("|")[0], words)
    bound = ""
    for word in re.findall(_WORD, words):
        if word.lower() in _BINDING:
            bound = f"{word.lower()}:"
            continue
        kept = word.lower() in _TURNING or word[0].isdigit()
        for term in [word.lower()] if kept else text.terms(word):
            if term not in _filler():
                yield bound + term, word.isalpha() and word.islower() and not kept and not bound
                bound = ""


@cache
def _longest_first(synonyms: str) -> str:
    return "|".join(sorted(synonyms.split("|"), key=len, reverse=True))


@cache
def _filler() -> frozenset[str]:
    return frozenset(text.terms(_FILLER))


class Known:
    """Cards, by what they ask for."""

    def __init__(self) -> None:
        self._whole: dict[str, str] = {}
        self._near: dict[str, str] = {}

    def add(self, id: str, wholes: Iterable[str], near: Iterable[str]) -> None:
        for known, digests in ((self._whole, wholes), (self._near, near)):
            for key in digests:
                known.setdefault(key, id)

    def find(self, wanted: Gist) -> str | None:
        """Returns the id of a card that says the same, or the same with one lesser word more or less."""
        found = [self._whole.get(wanted.whole), self._near.get(wanted.whole), *map(self._whole.get, wanted.near)]
        return next(filter(None, found), None)
