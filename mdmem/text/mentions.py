"""The files and symbols that a note is about. A wrong guess costs nothing: the code's history never had it."""

import re
from typing import Any, NamedTuple

from mdmem.text import wikilinks

_PATH = r"(?<![\w/:.@~-])(?:\./)?((?:[\w.-]+/)+(?:[\w.-]*\w)?|[\w-]+(?:\.[\w-]+)*\.[A-Za-z]\w{0,5}\b(?!\())"
_SYMBOL = r"\b(\w+_\w+|[A-Za-z]+[a-z0-9][A-Z]\w*|\w+(?=\(\)|`))"
_TELLS_OF_REMOVAL = (
    r"(?i)\b(?:removed|deleted|dropped|renamed|replaced|retired|moved|rid of|no longer|gone|formerly"
    r"|(?<!\bis )(?<!\bare )(?<!\bbe )used to)\b"
)
_CLAUSE_END = r"(?<=[.!?])\s+|\n| (?=(?:if|when|whenever|unless) )"


class Mentions(NamedTuple):
    paths: tuple[str, ...]
    symbols: tuple[str, ...]


def of(note: dict[str, Any]) -> Mentions:
    """Returns the paths and symbols that a note names, except those it says are gone: that cannot outdate it."""
    words, listed = note["text"][:4000], tuple(name.removeprefix("./") for name in note.get("files", ()))
    if not re.search(r"[/_`]|\w\.\w|[a-z][A-Z]|\(\)", words):
        return Mentions(listed, ())
    words = re.sub(r"\b\w+://\S+", " ", wikilinks.stripped(words))
    found = _named(words)
    gone = _named(" ".join(clause for clause in re.split(_CLAUSE_END, words) if re.search(_TELLS_OF_REMOVAL, clause)))
    gone_endings = tuple(f"/{path}" for path in gone.paths)
    paths = (path for path in (*listed, *found.paths) if not f"/{path}".endswith(gone_endings))
    return Mentions(tuple(dict.fromkeys(paths)), tuple(name for name in found.symbols if name not in gone.symbols))


def _named(words: str) -> Mentions:
    symbols = re.findall(_SYMBOL, re.sub(r"(?<!\S)(?:\S*/\S*|\S+\.[a-z]{1,4}\b(?!\())", " ", words))
    plausible = (name for name in symbols if len(name) > 3 and name.isascii() and name[:4] != "mem_")
    return Mentions(tuple(re.findall(_PATH, words)), tuple(dict.fromkeys(plausible)))
