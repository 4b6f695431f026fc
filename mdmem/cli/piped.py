"""Text that arrives on stdin or in a named file."""

import os
import select
import sys
from pathlib import Path

from mdmem import disk
from mdmem.cli import output
from mdmem.errors import Refused

# Long enough for `git diff` to start, and no loss: the model's library is loading meanwhile.
WAIT_SECONDS = 3.0


def read(limit: int) -> str:
    data = sys.stdin.buffer.read(limit + 1)
    try:
        if len(data) > limit:
            raise Refused(f"it is larger than {disk.size_of(limit)}; send less")
        return disk.decode(data)
    except Refused as error:
        raise Refused(f"Cannot read the piped text: {error}.") from error


def file_or_stdin(name: str, limit: int) -> str:
    return read(limit) if name == "-" else disk.read_text(Path(name).expanduser(), limit)


def beside_a_message(limit: int) -> str:
    """Reads stdin unless it stays silent for a while: agents and job runners often leave it open and unused."""
    if sys.stdin.isatty():
        return ""
    if os.name != "nt" and not select.select([sys.stdin], [], [], WAIT_SECONDS)[0]:
        output.note(f"Nothing was piped in within {WAIT_SECONDS:.0f} seconds; `-f -` waits for it.")
        return ""
    return read(limit)
