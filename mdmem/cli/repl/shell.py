"""`!command`: the person's own command, shown as it runs and kept for the model."""

import codecs
import os
import subprocess
from contextlib import suppress

from mdmem.cli import output

MOST_BYTES = 1_000_000


def run(command: str) -> str:
    """Returns all that the command printed, and how it ended. Ctrl-C stops it and keeps what it has printed."""
    printed, size = bytearray(), 0
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    shell = os.environ.get("SHELL") if os.name != "nt" else None
    with subprocess.Popen(
        command, shell=True, executable=shell, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        with suppress(KeyboardInterrupt):
            while process.stdout and (more := process.stdout.read(65536)):  # not by lines: a prompt ends none
                output.write(decoder.decode(more))
                printed += more[: MOST_BYTES - len(printed)]
                size += len(more)
            process.wait()
        process.terminate()
    endings = [f"(Only the first {MOST_BYTES:,} bytes are kept.)"] * (size > MOST_BYTES)
    endings += [f"(It exited with {process.returncode}.)"] * bool(process.returncode)
    for ending in endings:
        output.note(ending, "yellow")
    return "\n".join([printed.decode("utf-8", "replace").rstrip("\n") or "(It printed nothing.)", *endings])
