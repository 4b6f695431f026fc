"""One whole `mdmem recall` process against peers, the first index, and how both grow. Linux and macOS.

    python -m benchmarks.speed tldr-10k.tar.gz [--qmd PATH] [--scale] [--semantic]

The archive is any set of Markdown files. It is mounted, so each recall includes the check that no file changed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from benchmarks.common import MDMEM, medians, new_project, peak_megabytes, run, scratch, table

QUERIES = [
    "extract a compressed archive into a directory",
    "list open network ports",
    "find files modified in the last day",
    "convert video to gif",
    "generate an ssh key",
]
SETTLED = ["extract a compressed archive", "list open ports", "generate an ssh key"]
UNSETTLED = ["what is hogging my laptop's storage", "squash holiday snaps so they weigh less", "who is on my wifi"]

# The baseline: what one would write in a minute.
SCRIPT = """
import pathlib, re, sys
from rank_bm25 import BM25Okapi
files = list(pathlib.Path(sys.argv[1]).rglob("*.md"))
ranker = BM25Okapi([re.findall(r"\\w+", file.read_text("utf-8").lower()) for file in files])
print(ranker.get_top_n(re.findall(r"\\w+", sys.argv[2].lower()), files, 5))
"""


class Corpus:
    def __init__(self, notes, project):
        self.notes, self.project = notes, project
        with new_project(project) as memory:
            memory.mount(notes)

    def command(self, number):
        return [*MDMEM, "-C", self.project, "recall", "--keyword", QUERIES[number % len(QUERIES)]]

    def recall(self, number):
        return run(self.command(number))

    def first_index(self, _):
        return run([*MDMEM, "-C", self.project, "index", "--rebuild", "--keyword"])

    def script(self, number):
        return run([sys.executable, "-c", SCRIPT, self.notes, QUERIES[number % len(QUERIES)]])


def qmd_search(qmd, notes, folder):
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "qmd"), "XDG_CONFIG_HOME": str(folder / "qmd")}
    run([qmd, "collection", "add", notes, "--name", "notes"], env=environment)
    return lambda number: run([qmd, "search", QUERIES[number % len(QUERIES)]], env=environment)


def against_peers(corpus, qmd, folder):
    contenders = {"mdmem recall": corpus.recall, "the rank-bm25 script": corpus.script}
    contenders |= {"qmd search": qmd_search(qmd, corpus.notes, folder)} if qmd else {}
    times = medians(contenders, 15) | medians({"mdmem, first index": corpus.first_index}, 3)
    ours, script = times["mdmem recall"], times["the rank-bm25 script"]
    rows = [[name, f"{time:.3f}", f"{time / ours:.1f}", f"{time / script:.2f}"] for name, time in times.items()]
    table(["", "Seconds", "Against mdmem recall", "Against the script"], rows)
    print(f"Peak memory of mdmem recall: {max(peak_megabytes(corpus.command(n)) for n in range(5)):.0f} MB\n")


def with_meaning(corpus):
    """Once all is embedded: a look-up that its words settle, and one that needs meaning."""
    run([*MDMEM, "-C", corpus.project, "index"])

    def recall(queries, number, *options):
        return [*MDMEM, "-C", corpus.project, "recall", *options, queries[number % len(queries)]]

    for name, queries in (("Words settle", SETTLED), ("Needs meaning", UNSETTLED)):
        answers = (subprocess.check_output(recall(queries, at, "--json")) for at in range(len(queries)))
        embedded = sum(json.loads(answer)["semantic"] for answer in answers)
        contenders = {
            "mdmem recall": lambda n, queries=queries: run(recall(queries, n)),
            "mdmem recall --keyword": lambda n, queries=queries: run(recall(queries, n, "--keyword")),
            "the rank-bm25 script": corpus.script,
        }
        times = medians(contenders, 15)
        rows = [[who, f"{time:.3f}", f"{time / times['mdmem recall']:.2f}"] for who, time in times.items()]
        table([f"{name} (the embedder ran for {embedded} of {len(queries)})", "Seconds", "Against mdmem recall"], rows)


def against_ten_times_more(small, folder):
    for copy in range(10):
        shutil.copytree(small.notes, folder / "more" / str(copy))
    large = Corpus(folder / "more", folder / "large")
    os.sync()  # or writing the copies out would be timed too
    recall = medians({"small": small.recall, "large": large.recall}, 10)
    index = medians({"small": small.first_index, "large": large.first_index}, 3)
    times = {"recall": recall, "first index": index}
    rows = [
        [name, f"{t['small']:.3f}", f"{t['large']:.3f}", f"{t['large'] / t['small']:.1f}"] for name, t in times.items()
    ]
    table(["", "Seconds", "With ten times the files", "Ratio"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--qmd", help="the qmd program (npm: @tobilu/qmd)")
    parser.add_argument("--scale", action="store_true", help="also with ten copies of the files")
    parser.add_argument("--semantic", action="store_true", help="also with embeddings, which takes some minutes")
    arguments = parser.parse_args()
    with scratch() as folder:
        with tarfile.open(arguments.archive) as archive:
            archive.extractall(folder / "notes", filter="data")
        corpus = Corpus(folder / "notes", folder / "small")
        against_peers(corpus, arguments.qmd, folder)
        if arguments.semantic:
            with_meaning(corpus)
        if arguments.scale:
            against_ten_times_more(corpus, folder)


if __name__ == "__main__":
    main()
