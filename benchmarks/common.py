"""What the benchmarks share: a throwaway home, whole-process timing and tables."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from mdmem import Memory

MDMEM = [str(Path(sys.executable).with_name("mdmem"))]


@contextmanager
def scratch():
    """A folder with a home of its own in it, so that no benchmark touches the person's memory."""
    before = os.environ.get("MDMEM_HOME")
    with tempfile.TemporaryDirectory(prefix="mdmem-benchmark-") as folder:
        os.environ["MDMEM_HOME"] = os.path.join(folder, "home")
        try:
            yield Path(folder)
        finally:
            os.environ.pop("MDMEM_HOME")
            os.environ.update({"MDMEM_HOME": before} if before else {})


def new_project(folder, **options):
    folder.mkdir(parents=True, exist_ok=True)
    memory = Memory.open(folder, notify=lambda _: None, **options)
    memory.init()
    return memory


def run(command, input="", **options):
    """The wall seconds of one whole process."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), input=input, capture_output=True, text=True, **options)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}: {done.stderr}")
    return seconds


def peak_megabytes(command, **options):
    """Measured from a bare Python, since a child's peak starts at the size of whoever forked it."""
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", probe, *map(str, command)], capture_output=True, check=True, **options)
    return int(done.stdout) / (2**20 if sys.platform == "darwin" else 2**10)


def medians(contenders, rounds):
    """Each round runs every contender once, so that a busy moment slows them all alike."""
    times = {name: [] for name in contenders}
    for number in range(rounds):
        for name, measure in contenders.items():
            times[name].append(measure(number))
    return {name: statistics.median(found) for name, found in times.items()}


def table(header, rows):
    print("| " + " | ".join(header) + " |")
    print("|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def prompt_hook(memory, message):
    """What the prompt hook adds to the first message of a conversation that had no start-up block."""
    return memory.hook("prompt", "", prompt=message)
