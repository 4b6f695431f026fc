"""How many of `tidy`'s findings are right, how many planted faults it finds, and how it grows with a store.

    python -m benchmarks.tidying             precision and recall, on both sets
    python -m benchmarks.tidying --mistakes  what it gets wrong, on the tuning set only
    python -m benchmarks.tidying --scale     whole processes, on 1,000 and 10,000 notes

The sets are invented and model-labelled. A finding that was not planted counts as wrong.
"""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path

from benchmarks.common import MDMEM, medians, new_project, run, scratch, share, table
from benchmarks.writing import with_notes
from mdmem import text
from mdmem.text import compare

PAIRS = ("duplicate", "contradiction")
KINDS = (*PAIRS, "outgrown", "expired", "link", "copy", "unused", "common", "budget")
KIND_OF_LABEL = {"broken-link": "link", "sync-copy": "copy"}
FIRST_COMMIT, NOTED, LATER_COMMITS = 45, 30, 20  # days ago


def ago(days):
    return (datetime.now().astimezone() - timedelta(days)).replace(microsecond=0)


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content, "utf-8")


def commit_all(folder, commits):
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false"]
    folder.mkdir()
    subprocess.run([*git, "init", "-q"], check=True)
    for number, files in enumerate(commits):
        for path, content in files.items():
            (folder / path).unlink() if content is None else write(folder / path, content)
        when = {"GIT_COMMITTER_DATE": ago(LATER_COMMITS - number if number else FIRST_COMMIT).isoformat()}
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-qm", "Work"], check=True, env=os.environ | when)


def write_note(store, id, note, number):
    created = ago(note.get("age", NOTED)) + timedelta(minutes=number)
    fields = {"id": id, "type": "project", "created": created.isoformat(), "source": "manual"}
    fields |= {key: note[key] for key in ("files", "pinned") if key in note}
    if "expires_in" in note:
        fields |= {"durability": "temporary", "expires": ago(-note["expires_in"]).date().isoformat()}
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    file = store / "memory" / "project" / note.get("name", f"{id}.md")
    write(file, f"---\n{header}---\n{note['text']}\n")
    if "copy" in note:
        file = file.with_name(note["copy"].format(file.stem))
        write(file, f"---\n{header}---\n{note['text']} Ask first.\n")
    return file


def write_ledger(home, used):
    """A turn a day for 100 days, as the ledger records one, between them recalling the notes in `used`."""
    model = json.loads(next((home / "state" / "ledger").glob("*.jsonl")).read_text().splitlines()[-1])
    for file in (home / "state" / "ledger").iterdir():
        file.unlink()
    for days in range(100, 0, -1):
        event = model | {"time": ago(days).isoformat(), "kind": "turn", "notes": used[days - 1 :: 100]}
        with open(home / "state" / "ledger" / f"{event['time'][:7]}.jsonl", "a") as log:
            log.write(json.dumps(event) + "\n")


def plant(folder, store):
    """The memory, its notes' texts by id, and its faults as (kind, what it is about)."""
    home, project = folder / "home", folder / store["name"]
    commit_all(project, store["commits"])
    memory, others = new_project(project), [new_project(folder / f"other-{number}") for number in range(2)]
    memory.remember("The shared store exists.", scope="shared")
    memory.recall("shared store")
    roots = {"project": project / ".mdmem", "shared": home / "shared"}
    write(roots["project"] / "context" / "brand-voice.md", "# Tone\n\nPlain and warm.\n")
    texts, planted, used = {}, set(), []
    for label, *notes in store["cases"]:
        ids = []
        for note in ({"text": entry} if isinstance(entry, str) else entry for entry in notes):
            ids.append(id := f"mem_{len(texts):010x}")
            file = write_note(roots[note.get("scope", "project")], id, note, len(texts))
            texts[id] = note["text"]
            used += [id] * bool(note.get("recalled"))
            for other, words in zip(others, note.get("elsewhere", ()), strict=False):
                other.remember(words, type="project", scope="project")
        if label != "none":
            planted.add((KIND_OF_LABEL.get(label, label), frozenset([file.name] if label == "sync-copy" else ids)))
    if store["overlong"]:
        lines = (f"- Task {number}: chase the supplier, then write up what was agreed.\n" for number in range(120))
        write(roots["project"] / "working-memory.md", "# Working memory\n\n## Hot\n\n" + "".join(lines))
        planted.add(("budget", frozenset(["working-memory.md"])))
    write_ledger(home, used)
    return memory, texts, planted


def overlapping(texts):
    terms = {id: set(text.terms(words)) for id, words in texts.items()}
    return {frozenset(pair) for pair in combinations(terms, 2) if compare.overlap(*map(terms.get, pair)) >= 0.5}


def measure(name):
    """What was planted, what `tidy` found and what the baseline found, each as (kind, store, texts)."""
    planted, found, baseline = set(), set(), set()
    for store in json.loads((Path(__file__).parent / "data" / f"tidy-{name}.json").read_text("utf-8"))["stores"]:
        with scratch() as folder:
            memory, texts, faults = plant(folder, store)
            findings = {
                (finding.kind, finding.notes or (Path(finding.path).name,))
                for finding in memory.tidy(merges=False).findings
            }
        guesses = {(kind, pair) for pair in overlapping(texts) for kind in PAIRS}
        for total, own in ((planted, faults), (found, findings), (baseline, guesses)):
            total |= {(kind, store["name"], tuple(texts.get(id, id) for id in sorted(ids))) for kind, ids in own}
    return planted, found, baseline


def scores(planted, found, kinds):
    planted, found = ({fault[1:] for fault in faults if fault[0] in kinds} for faults in (planted, found))
    return [share(len(planted & found), len(found)), share(len(planted & found), len(planted))]


def quality():
    for name in ("tuning", "heldout"):
        planted, found, baseline = measure(name)
        rows = [
            [
                " or ".join(kinds),
                *scores(planted, found, kinds),
                *(scores(planted, baseline, kinds) if kinds[0] in PAIRS else ["", ""]),
            ]
            for kinds in (*((kind,) for kind in KINDS), PAIRS)
        ]
        table([name, "Precision", "Recall", "Baseline precision", "Baseline recall"], rows)


def mistakes():
    planted, found, _ = measure("tuning")
    for verdict, faults in (("wrong", found - planted), ("missed", planted - found)):
        for kind, _, texts in sorted(faults):
            print(verdict, kind, " | ".join(texts))


def scale():
    with scratch() as folder:
        places = {size: folder / str(size) for size in (1000, 10_000)}

        def timed(size, *arguments):
            """Each in a home of its own, or `tidy` would read the other store for facts in common."""
            os.environ["MDMEM_HOME"] = str(folder / f"home-{size}")
            return run([*MDMEM, "-C", places[size], *arguments]) if arguments else with_notes(places[size], size)

        for size in places:
            timed(size)
        rows = []
        for command in (["tidy", "--no-model"], ["briefing"]):
            times = medians({size: lambda _, size=size, command=command: timed(size, *command) for size in places}, 5)
            rows.append(
                [" ".join(command), *(f"{figure:.2f}" for figure in (*times.values(), times[10_000] / times[1000]))]
            )
        table(["Seconds", "1,000", "10,000", "Ratio"], rows)


def main():
    chosen = {(): quality, ("--mistakes",): mistakes, ("--scale",): scale}.get(tuple(sys.argv[1:]))
    chosen() if chosen else sys.exit(__doc__)


if __name__ == "__main__":
    main()
