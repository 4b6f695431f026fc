"""The records in the index. They are plain tuples, so that they load fast."""

import re
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple


class Passage(NamedTuple):
    first: int
    last: int
    text: str
    terms: str  # joined by spaces, as are the next two
    context: str  # the terms of its title, headings, tags and entities
    label: str  # the terms of a leading "Name:"
    heading: str = ""  # the nearest above it
    turn: int = 0
    role: str = ""
    untrusted: bool = False
    cues: str = ""  # of a note
    section: str = ""  # all the headings above it, and the line that introduces its list


class File(NamedTuple):
    path: str  # within its source
    kind: str  # note, transcript, summary, document, board, commit or generated (one with a section of ours)
    date: str
    tags: tuple[str, ...]
    links: tuple[str, ...]
    note: dict[str, Any] | None
    problem: str | None
    names: tuple[str, ...] = ()  # the terms of each tag, entity and alias
    given: dict[str, int] | None = None  # in a transcript: the first turn that had each note
    copy_of: str = ""  # in a promoted page: the id of its note
    property_links: tuple[str, ...] = ()  # those of `links` that are in its header
    passing: tuple[str, ...] = ()  # in a summary: the keys of instructions that were for one reply
    touched: tuple[str, ...] = ()  # in a commit: its first few paths
    order: tuple[int, int] = (0, 0)  # in a commit: its time, then its place in the history

    @property
    def session(self) -> str:
        """The conversation that a transcript or a summary belongs to."""
        return self.path.rpartition("/")[2].rpartition(".")[0]

    @property
    def is_conversation(self) -> bool:
        return self.kind in ("transcript", "summary")


Block = list[Passage]
Repeat = tuple[int, int, int]  # a turn, the digest of one of its sentences, and the key of the fact that it repeats
# A long file is indexed in blocks, so that one good line in it is not costly to load.
BLOCK_PASSAGES = 48
# Full-text search ranks windows of a block, since it would prefer any short page to one good line among 48.
WINDOW = 12


def windows(block: Block) -> list[Block]:
    count = -(-len(block) // WINDOW)
    return [block[len(block) * at // count : len(block) * (at + 1) // count] for at in range(count)]


def readable(file: File, passages: Block) -> str:
    """Returns the words of passages with their headings and, for a page, its name."""
    name = file.path.rpartition("/")[2] if file.kind == "document" else ""
    return " ".join([name, *{passage.heading for passage in passages}, *[passage.text for passage in passages]])


def is_corrected(note: dict[str, Any]) -> bool:
    """True if a number in a note's quote has since been edited into another in its text."""
    if not note.get("quote") or note.get("corrected"):
        return bool(note.get("quote"))
    said, now = (set(re.findall(r"\d+", re.sub(r"\d{4}-\d\d-\d\d", "", note[key]))) for key in ("quote", "text"))
    return bool(said - now and now - said)


class Counts(NamedTuple):
    """How much text there is, for BM25 and the ledger. They add up across sources."""

    blocks: int = 0
    passages: int = 0
    terms: int = 0
    characters: int = 0
    windows: int = 0

    @classmethod
    def of(cls, block: Block) -> "Counts":
        terms = sum([passage.terms.count(" ") + 1 for passage in block])
        return cls(1, len(block), terms, sum([len(passage.text) for passage in block]), -(-len(block) // WINDOW))

    @classmethod
    def total(cls, parts: Iterable["Counts"]) -> "Counts":
        return cls(*map(sum, zip(cls(), *parts, strict=True)))


def digest_of(content: str | bytes) -> int:
    """Returns a checksum that tells changed content from unchanged. hashlib would slow every start-up."""
    data = content if isinstance(content, bytes) else content.encode("utf-8", "replace")
    return zlib.crc32(data) << 31 ^ zlib.adler32(data)


def block_digest(block: Block) -> int:
    return digest_of("\0".join([passage.heading + passage.text + passage.cues for passage in block]))
