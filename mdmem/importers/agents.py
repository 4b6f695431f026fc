"""Telling which coding agent wrote a file of JSON lines."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO

from mdmem import disk
from mdmem.importers.formats import blocks, claude_code, codex, cursor, gemini_cli
from mdmem.importers.records import Conversation, LeftOut, Skipped

MAX_LINE_BYTES = disk.MAX_FILE_BYTES
_LINES_LOOKED_AT = 200

Reader = Callable[[str, Iterable[bytes], LeftOut], Conversation | Skipped]


def reader_of(stream: IO[bytes]) -> Reader | None:
    for line in islice(lines(stream, stop_at_long_line=True), _LINES_LOOKED_AT):
        record = blocks.parsed(line) or {}
        for agent in (claude_code, codex, gemini_cli, cursor):
            if agent.recognises(record):
                read: Reader = agent.read
                return read
        if claude_code.is_preamble(record):
            return claude_code.read
    return None


def lines(stream: IO[bytes], stop_at_long_line: bool = False) -> Iterator[bytes]:
    """Yields each line. Of one that is too long it yields only the start, which then counts as unreadable."""
    while line := stream.readline(MAX_LINE_BYTES):
        if len(line) < MAX_LINE_BYTES:
            yield line
        elif stop_at_long_line:
            return
        else:
            yield line[:200]
            while line and not line.endswith(b"\n"):
                line = stream.readline(1 << 20)
