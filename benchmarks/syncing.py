"""A first `sync` on a new machine, beside `git clone`: python -m benchmarks.syncing. Each commit adds one note."""

import os
import subprocess
from itertools import count

from benchmarks.common import MDMEM, medians, new_project, peak_megabytes, run, scratch, table
from benchmarks.writing import TYPES, facts

SIZES = (300, 3000)
_machines = count()


def remote_with(folder, commits):
    new_project(folder / "first")
    stream = "".join(
        "commit refs/heads/main\ncommitter A <a@example.invalid> 1700000000 +0000\ndata <<E\nRemember\nE\n"
        + ("" if at else "from refs/heads/main^0\n")
        + f"M 100644 inline memory/{TYPES[at % 5]}/{'-'.join(fact.lower().split()[:5])}.md\ndata <<E\n{fact}\nE\n\n"
        for at, fact in enumerate(facts(commits))
    )
    git, remote = ["git", "-C", folder / "first" / ".mdmem"], folder / "remote.git"
    subprocess.run([*git, "fast-import", "--quiet"], input=stream, text=True, check=True)
    run([*git, "repack", "-adf"])
    run(["git", "init", "--bare", remote])
    run([*git, "push", remote, "main:mdmem"])
    return remote


def on_a_new_machine(measure, remote):
    machine = remote.with_name(f"machine-{next(_machines)}")
    run(["git", "init", machine / "project"])
    command = [*MDMEM, "-C", machine / "project", "sync", "--remote", remote]
    return measure(command, env=os.environ | {"MDMEM_HOME": str(machine / "home")})


def clone(remote):
    return run(["git", "clone", "-b", "mdmem", remote.as_uri(), remote.with_name(f"clone-{next(_machines)}")])


def main():
    rows = []
    with scratch() as folder:
        for size in SIZES:
            remote = remote_with(folder / str(size), size)
            contenders = {
                "sync": lambda _, at=remote: on_a_new_machine(run, at),
                "clone": lambda _, at=remote: clone(at),
            }
            sync, cloned = medians(contenders, 3).values()
            peak = on_a_new_machine(peak_megabytes, remote)
            rows.append([f"{size:,}", f"{sync:.1f}", f"{cloned:.2f}", f"{sync / cloned:.0f}", f"{peak:.0f}"])
    table(["Commits", "Seconds", "git clone", "Ratio", "Peak MB"], rows)


if __name__ == "__main__":
    main()
