"""Turning text into search terms, for notes and queries alike; also sentences and small talk."""

import re
import threading
import unicodedata
from functools import cache

from mdmem.text.english import BASE_FORMS, SMALL_TALK, STOP_WORDS

_ASCII_WORD = r"(?a)\w+(?:'[A-Za-z]+|\+\+|#(?!\w))?"
# Python's \w leaves out combining marks, without which Hindi, Arabic and Thai words fall apart.
_MARKS = (
    "\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0eff\u1000-\u109f\u1780-\u17d3"
)
_WORD = rf"[\w{_MARKS}]+(?:['’][A-Za-z]+|\+\+|#(?!\w))?"
CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_UNSPACED = f"{CJK}\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3"
_STEMMERS = (("\u0370", "english"), ("\u0400", "greek"), ("\u0530", "russian"), ("\u0600", ""), ("\u0700", "arabic"))
COMMON = "#"  # no other term starts with it
_LONGEST_WORD = 64
_MOST_CACHED = 200_000

_pattern = cache(re.compile)
_stemming = threading.local()  # a Snowball stemmer keeps state between calls


class _Terms(dict[bytes, str]):
    """Caches the joined terms of each run between ASCII punctuation. Text repeats itself, so most are one look-up."""

    def __missing__(self, run: bytes) -> str:
        if run.isalnum():
            words = [run.decode()]
        elif run.isascii():
            words = _pattern(_ASCII_WORD).findall(run.decode())
        else:
            words = _pattern(_WORD).findall(unicodedata.normalize("NFKC", run.decode()))
        found = " ".join([term for word in words for term in _terms_of(word) if term])
        if len(self) > _MOST_CACHED:
            self.clear()
        if len(run) <= _LONGEST_WORD:
            self[run] = found
        return found


_terms = _Terms()
_SEPARATORS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) in "_'+#" else 32 for code in range(256))


def joined_terms(text: str) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", text) if "\x1b" in text else text  # colour codes stick to words
    runs = text.encode("utf-8", "replace").translate(_SEPARATORS).split()
    return " ".join(filter(None, map(_terms.__getitem__, runs)))


def terms(text: str) -> list[str]:
    return joined_terms(text).split()


def common_terms(text: str) -> list[str]:
    """Returns the words that `terms` leaves out, once each and marked as such. Will and The Who are names too."""
    words = text.lower().replace("’", "'").replace("'s", " ").encode("utf-8", "replace").translate(_SEPARATORS).decode()
    found = STOP_WORDS.intersection(words.replace("'", " ").split())
    negations = re.findall(r"\b[a-z]{2,7}n't", words) if "n't" in words else ()
    return [COMMON + word.replace("'", "") for word in sorted(found.union(negations))]


def _terms_of(word: str) -> list[str]:
    if word.isalpha() and word.islower() and word.isascii():  # by far the commonest
        return [_stem(word)]
    if word.isascii() or max(word) < "\u0e00":
        return _spaced_terms(word)
    runs = _pattern(f"([{_UNSPACED}]+)").split(word)
    return [term for at, run in enumerate(runs) if run for term in (_pairs(run) if at % 2 else _spaced_terms(run))]


def _pairs(run: str) -> list[str]:
    """Returns the terms of a script without spaces: overlapping pairs of letters, and Han characters alone too."""
    pairs = [run[at : at + 2] for at in range(len(run) - 1)]
    return pairs + [letter for letter in run if "\u3400" <= letter <= "\u9fff"] if pairs else [run]


def _spaced_terms(word: str) -> list[str]:
    head, _, tail = word.replace("’", "'").partition("'")
    if tail.lower() == "t":
        return []
    if tail and tail.lower() not in ("s", "d", "m", "ll", "re", "ve"):
        return _spaced_terms(tail)  # l'école, O'Brien
    if "_" not in head and (head.islower() or head.istitle() or head.isupper()) and head[1:].lower() == head[1:]:
        return [_stem(head)]
    if head in ("US", "IT", "WHO"):
        return [head.lower()]
    parts = _pattern(r"_+|(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})").split(head)
    parts = [part for part in parts if part]
    # The whole as well, so that max_retry and maxRetry match each other better than the loose words do.
    return [*map(_stem, parts), _stem("".join(parts))] if len(parts) > 1 else [*map(_stem, parts)]


def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD].casefold()
    if word in STOP_WORDS:
        return ""
    if word.isascii():
        return _snowball("english", BASE_FORMS.get(word, word))
    language = next((name for below, name in _STEMMERS if word[0] < below), "")
    if language == "russian":  # its stemmer needs й, which looks like an accent
        return _without_accents(_snowball(language, word.replace("ё", "е")))
    if word[0] >= "\u0700":
        return word
    word = _without_accents(word)
    if language == "arabic":  # its stemmer cuts a word differently with the article and without
        word = re.sub("^[وبف]?ال(?=...)", "", word)
    return _snowball(language, word) if language and word else word


def _without_accents(word: str) -> str:
    letters = (letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
    return "".join(letters).translate(_PLAIN_LETTERS)


_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ـ": None})


def _snowball(language: str, word: str) -> str:
    stemmers = _stemming.__dict__
    if language not in stemmers:
        try:
            import Stemmer

            stemmers[language] = Stemmer.Stemmer(language, 0)
        except ImportError:  # it has no wheel here. This is the same stemmer in Python, and slower.
            import snowballstemmer

            stemmers[language] = snowballstemmer.stemmer(language)
    return str(stemmers[language].stemWord(word))


def sentences(text: str) -> list[str]:
    abbreviations = r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b[DM]r\.)"
    ends = rf"(?<=[.!?]){abbreviations}\s+|(?<=[.!?]['\"”’)])\s+(?=[A-Z])|(?<=[。！？])|\n+"
    return [sentence.strip() for sentence in _pattern(ends).split(text) if sentence.strip()]


@cache
def small_talk() -> frozenset[str]:
    return frozenset(terms(SMALL_TALK))


def is_small_talk(words: str) -> bool:
    return small_talk().issuperset(terms(words))
