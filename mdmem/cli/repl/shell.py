"""`!command`: the person's own command, shown as it runs and kept for the model."""

import os
import subprocess
from contextlib import suppress

from mdmem.cli import output

MOST_CHARACTERS = 1_000_000


def run(command: str) -> str:
    """Returns all that the command printed, and how it ended. Ctrl-C stops it and keeps what it has printed."""
    lines: list[str] = []
    room, shell = MOST_CHARACTERS, os.environ.get("SHELL") if os.name != "nt" else None
    with subprocess.Popen(
        command, shell=True, executable=shell, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        with suppress(KeyboardInterrupt):
            for line in process.stdout or ():
                output.write(line)
                room -= len(line)
                lines += [line] * (room >= 0)
            process.wait()
        process.terminate()
    endings = [f"(Only the first {MOST_CHARACTERS:,} characters are kept.)"] * (room < 0)
    endings += [f"(It exited with {process.returncode}.)"] * bool(process.returncode)
    for ending in endings:
        output.note(ending, "yellow")
    return "\n".join(["".join(lines).rstrip("\n") or "(It printed nothing.)", *endings])
