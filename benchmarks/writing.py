"""How writes and history grow with a store. Linux and macOS.

    python -m benchmarks.writing

Times are of whole processes, as a person or a script meets them.
"""

import random
import subprocess
import sys
import time

from benchmarks.common import MDMEM, medians, new_project, run, scratch, table

TYPES = ("preference", "decision", "project", "reference", "lesson")


def facts(count, seed=1):
    """Invented sentences over a vocabulary of 5,000 words, a few of them common and most rare."""
    chance = random.Random(seed)
    words = ["".join(chance.choice("bdfgklmnprstvz") + chance.choice("aiou") for _ in range(3)) for _ in range(5000)]
    return [
        " ".join(words[int(5000 * chance.random() ** 2)] for _ in range(12)).capitalize() + "." for _ in range(count)
    ]


def with_notes(folder, count):
    """A store of `count` committed notes, written by hand since that is quicker."""
    memory = new_project(folder)
    for number, fact in enumerate(facts(count)):
        type, id = TYPES[number % 5], f"{number * 2654435761 % 16**10:010x}"
        day = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(time.time() - (count - number) * 3600))
        header = f"id: mem_{id}\ntype: {type}\ncreated: {day}\nsource: manual\ntags: [topic{number % 12}]"
        file = folder / ".mdmem" / "memory" / type / f"{'-'.join(fact.lower().split()[:5])}-{id[:6]}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"---\n{header}\n---\n{fact}\n")
    memory.remember("The store is filled.")
    return memory


def with_commits(folder, count):
    new_project(folder)
    commits = [
        f"commit refs/heads/main\ncommitter A <a@example.invalid> {int(time.time())} +0000\ndata <<E\nEdit\nE\n"
        + ("from refs/heads/main^0\n" if not number else "")
        + f"M 100644 inline context/count.md\ndata <<E\n{number}\nE\n\n"
        for number in range(count)
    ]
    git = ["git", "-C", folder / ".mdmem"]
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(commits), text=True, check=True)
    subprocess.run([*git, "reset", "-q", "--hard"], check=True)


def main():
    if sys.argv[1:]:
        sys.exit(__doc__)
    rows = []
    with scratch() as folder:
        for name, fill, arguments in (
            ("remember, by notes", with_notes, lambda number: ["remember", f"Fact {number} is new."]),
            ("log, by commits", with_commits, lambda _: ["log"]),
        ):
            places = {size: folder / f"{fill.__name__}-{size}" for size in (100, 10_000)}
            for size, place in places.items():
                fill(place, size)
            times = medians(
                {
                    size: lambda n, at=place, a=arguments: run([*MDMEM, "-C", at, *a(n)])
                    for size, place in places.items()
                },
                11,
            )
            rows.append([name, f"{times[100]:.3f}", f"{times[10_000]:.3f}", f"{times[10_000] / times[100]:.2f}"])
        table(["Seconds", "100", "10,000", "Ratio"], rows)
        memory = new_project(folder / "written")
        for fact in facts(1000):
            memory.remember(fact)
        files = [file.stat() for file in (folder / "written" / ".mdmem" / ".git").rglob("*") if file.is_file()]
        sizes = sum(stat.st_size for stat in files) / 1e6, sum(stat.st_blocks * 512 for stat in files) / 1e6
        print("After 1,000 writes .git holds {:.1f} MB, and takes {:.1f} MB of disk.".format(*sizes))


if __name__ == "__main__":
    main()
