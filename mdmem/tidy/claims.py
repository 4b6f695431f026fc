"""A note read as a claim: its words, which of them are values, what it denies and what it gives up."""

import re
from functools import lru_cache
from typing import NamedTuple

from mdmem import text
from mdmem.text import dates, english
from mdmem.tidy import vocabulary

LONGEST = 600  # characters; more than that is not one claim

_WORD = re.compile(r"[^\s,;:()\[\]\"“”`*!?，。]+(?:[,:]\d\w*)*")
_NUMBER = re.compile(r"[$£€~#v]?(-?\d[\d.:/-]*)(?:st|nd|rd|th|%|([a-z]{1,3}))?")


class Word(NamedTuple):
    """A word. `key` is "" for filler. `kind` is "number", "name", "month", a group of exclusive words, or ""."""

    written: str
    key: str
    kind: str

    @property
    def lower(self) -> str:
        return self.written.lower()


class Claim(NamedTuple):
    words: tuple[Word, ...]  # without its reason, and without what it turns down
    keys: frozenset[str]
    denied: bool
    changed: bool
    refused: frozenset[str]  # "spaces" in "tabs rather than spaces"

    def having(self, keys: frozenset[str]) -> list[int]:
        return [at for at, word in enumerate(self.words) if word.key in keys]

    def written(self, places: list[int]) -> str:
        return " ".join(word.written for word in self.words[places[0] : places[-1] + 1])

    def lower(self, at: int) -> str:
        return self.words[at].lower if 0 <= at < len(self.words) else ""


class GivenUp(NamedTuple):
    gone: tuple[Word, ...]
    where: frozenset[str]


@lru_cache(maxsize=2**15)
def of(note: str) -> Claim:
    said, refused = _without_refused(re.sub(vocabulary.REASON, "", note).strip() or note)
    said, denials = re.subn(vocabulary.NOT, "", said)
    said, changes = re.subn(vocabulary.CHANGE, "~", said)  # a word's place is kept, as that of a verb
    said = re.sub(vocabulary.LATELY, "", said) if changes else said
    words = []
    for word in _words(said):
        denials += word.key in vocabulary.DENYING
        words.append(word._replace(key=vocabulary.DENYING[word.key]) if word.key in vocabulary.DENYING else word)
    # "Not forbidden" allows, but "never do this, it does not work" still denies.
    denied = denials == 1 or (denials > 1 and bool(re.search(r"[,;:]|\. | (?:and|or) ", said)))
    return Claim(tuple(words), keys_of(words), denied, bool(changes), keys_of(_words(refused)))


@lru_cache(maxsize=2**15)
def given_up(note: str) -> GivenUp | None:
    found = next(filter(None, (re.search(pattern, note) for pattern in vocabulary.GIVING_UP)), None)
    if not found:
        return None
    gone = tuple(word for word in _words(f"~ {found['gone']}") if word.key)
    return GivenUp(gone, keys_of(_words(found["where"] or ""))) if gone else None


def keys_of(words: list[Word] | tuple[Word, ...]) -> frozenset[str]:
    return frozenset(word.key for word in words if word.key)


def _without_refused(said: str) -> tuple[str, str]:
    if over := re.search(vocabulary.OVER, said):
        turned_down = re.split(r" (?=(?:for|in|on|when) )", over[2], maxsplit=1)
        return " ".join([said[: over.start(1)], *turned_down[1:], said[over.end(1) :]]), turned_down[0]
    return re.sub(vocabulary.RATHER_THAN, "", said), " ".join(re.findall(vocabulary.RATHER_THAN, said))


def _words(said: str) -> list[Word]:
    words: list[Word] = []
    opening = True
    for run in _WORD.findall(re.sub(r"(?<=[a-z]{2})-(?=[a-z]{2,}\b(?![-/.]\w))", " ", said)):
        words += _read(run.strip(".'‘’-–—"), opening)
        opening = run.endswith(".") and len(run) > 3  # not "Dr."
    for at, word in enumerate(words):
        following = words[at + 1].lower if at + 1 < len(words) else ""
        if word.lower == "on" and following in ("", "by", "in", "for"):  # a state, and no preposition
            words[at] = Word(word.written, "on", vocabulary.EXCLUSIVE["on"])
    return words


@lru_cache(maxsize=2**16)
def _read(written: str, opening: bool) -> tuple[Word, ...]:
    lower = written.lower()
    if number := _NUMBER.fullmatch(english.NUMBERS.get(lower, lower).replace(",", "")):
        value = Word(written, re.sub(r"^0+(?=\d)|[:.]00?$", "", number[1]), "number")
        return (value, Word("", text.joined_terms(number[2]) or number[2], "")) if number[2] else (value,)
    if lower in dates.MONTHS and (lower != "may" or (written == "May" and not opening)):
        return (Word(written, lower, "month"),)
    is_letter = written == "A" and not opening  # as in "plan A"
    key = text.joined_terms(written) or (lower if lower in vocabulary.TELLING or is_letter else "")
    key = vocabulary.SYNONYMS.get(key, key)
    named = (written[:1].isupper() and not opening) or bool(re.search(r"\d|\w[_./@]\w|.[A-Z]", written))
    choice = vocabulary.EXCLUSIVE.get(lower) or vocabulary.EXCLUSIVE.get(lower.removesuffix("s"))
    if not key or (key in vocabulary.FILLER and not named and not choice):
        return (Word(written, "", ""),) if written else ()
    return (Word(written, key, choice or ("name" if named else "")),)
