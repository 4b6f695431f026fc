"""What an agent must be doing for a note to be about it: touching a file, running a command, or meeting an error.

These are facts about a note's words, and no judgement of meaning: an agent is interrupted only when it is sure.
`integrations/actions.py` makes the same keys of a tool call.
"""

import re
from collections.abc import Iterator

from mdmem.formats.notes import Note
from mdmem.text import dates, english, mentions

MOST = 3
_TOO_MANY = 8  # notes with one key. It then says little of any, unless it is a file.
# Programs that every agent runs all day, or whose names are everyday words. Only with an argument do they match.
_EVERYDAY = re.compile(
    "awk|bash|cat|cd|cp|cut|date|diff|echo|env|exec|export|file|find|git|go|grep|head|kill|less|ls|make|mkdir|mv|node"
    "|open|python3?|read|rg|rm|run|sed|set|sh|sleep|sort|source|sudo|tail|test|time|touch|true|wait|watch|wc"
)
_BEFORE_A_NOUN = ("a", "an", "the", "is", "are")  # "the logo is black" names no program


def of(note: Note) -> set[str]:
    words = " ".join([note.text[:4000], *(f". {cue}" for cue in note.cues)])
    named = mentions.of({"text": words, "files": note.files})
    keys = {f"path {path.strip('/')}" for path in named.paths} | {f"name {symbol}" for symbol in named.symbols}
    keys |= {f"said {symbol.lower()}" for symbol in (*named.symbols, *re.findall(r"\b[A-Z][A-Z\d]{5,}\b", words))}
    keys |= {f"file {name}" for name in re.findall(r"(?<![\w./])(?:\.[a-z][\w-]+|[A-Z]\w+)", words)}
    return keys | set(_commands(words)) | set(_phrases(words))


def _commands(words: str) -> Iterator[str]:
    found = re.findall(r"[\w-]+(?:[.:][\w-]+)*|[^\w\s]", words)
    for at, word in enumerate(found):
        word = word.lower() if not at or found[at - 1] == "." else word
        is_everyday = _EVERYDAY.fullmatch(word) or (at and found[at - 1].lower() in _BEFORE_A_NOUN)
        if word[0].islower() and word not in english.STOP_WORDS and not is_everyday:
            yield f"run {word}"
        has_a_target = is_everyday and re.match(r"-\S+ \w", " ".join(found[at + 1 : at + 3]))  # as in `rm -rf build`
        for length in ((3,) if has_a_target else (2, 3)) if word[0].islower() else ():
            rest = found[at + 1 : at + length]
            if len(rest) == length - 1 and all(len(part) > 1 and part not in english.STOP_WORDS for part in rest[-1:]):
                yield "run " + " ".join([word, *rest])


def _phrases(words: str) -> Iterator[str]:
    """Yields each three words that are mostly not common ones, and two or three that are quoted."""
    found = re.findall(r"\w+", words.lower())
    for phrase in zip(found, found[1:], found[2:], strict=False):
        if english.STOP_WORDS.isdisjoint(phrase[::2]):
            yield "said " + " ".join(phrase)
    yield from (f"said {pair.lower()}" for pair in re.findall(r"[`\"“'](\w+ \w+(?: \w+)?)[`\"”']", words))


def by_key(notes: list[Note]) -> dict[str, list[Note]]:
    found: dict[str, list[Note]] = {}
    for note in notes:
        for key in of(note):
            found.setdefault(key, []).append(note)
    return {key: same for key, same in found.items() if len(same) <= _TOO_MANY or re.match(r"path .*\.\w+$", key)}


def best(matches: dict[str, list[Note]]) -> list[Note]:
    """Returns the notes that match most exactly, and of equals the newest."""
    scores: dict[Note, int] = {}
    for key, notes in matches.items():
        for note in notes:
            scores[note] = max(scores.get(note, 0), len(re.findall(r"[ /.]", key)))
    return sorted(scores, key=lambda note: (scores[note], dates.past_moment(note.created), note.id), reverse=True)[
        :MOST
    ]
