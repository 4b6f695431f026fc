"""Whether a bug report is given the rule that was settled earlier: python -m benchmarks.decisions [--set NAME]

The cases are invented and model-labelled. The history is kept once as conversations, and once as commits. The baseline
fills the same budget with the best turns, or commits, by rank-bm25. Ordinary turns need none of it.
"""

import argparse
import json
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from rank_bm25 import BM25Okapi

from benchmarks.common import new_project, prompt_hook, scratch, table
from mdmem.text import tokens

DATA = Path(__file__).with_name("data")
SETS = ("held-out", "billing", "clinic", "warehouse")
BUDGET = 1000
START = datetime(2025, 1, 1, 9, tzinfo=UTC)


def in_order(cases, key):
    """All first conversations or commits, then all amendments."""
    return [case[key][at] for at in (0, 1) for case in cases if at < len(case[key])]


def write_conversations(project, conversations):
    folder = project / ".mdmem" / "transcripts"
    folder.mkdir(exist_ok=True)
    for number, turns in enumerate(conversations):
        moment = START + timedelta(days=number)
        name, roles = f"{moment:%Y-%m-%d-%H%M}-aaaa", ("user", "assistant")
        body = "".join(
            f"\n## {at + 1} {roles[at % 2]} {moment.isoformat()}\n\n{said}\n" for at, said in enumerate(turns)
        )
        (folder / f"{name}.md").write_text(f"---\nsession: {name}\n---\n{body}", "utf-8")


def write_commits(project, commits):
    stream = b""
    for number, commit in enumerate(commits):
        message, moment = commit["message"].encode(), int(START.timestamp()) + 3600 * number
        stream += b"commit refs/heads/main\ncommitter A <a@example.invalid> %d +0000\n" % moment
        stream += b"data %d\n%s\n" % (len(message), message)
        stream += b"".join(b"M 644 inline %s\ndata 8\n%08d\n" % (path.encode(), number) for path in commit["paths"])
    subprocess.run(["git", "init", "-q", "-b", "main", project], check=True)
    subprocess.run(["git", "-C", project, "fast-import", "--quiet"], input=stream, check=True)


def with_rank_bm25(texts):
    def words(text):
        return re.findall(r"\w+", text.lower())

    ranker = BM25Okapi(list(map(words, texts)))

    def send(message):
        sent = ""
        for text in ranker.get_top_n(words(message), texts, 50):
            sent += f"{text}\n" if tokens(sent + text) <= BUDGET else ""
        return sent

    return send


def row(name, cases, send):
    sent = [send(case["report"]) for case in cases]
    found = [case["rule"] in text for case, text in zip(cases, sent, strict=True)]
    amended = [hit for case, hit in zip(cases, found, strict=True) if len(case["commits"]) > 1]
    idle = [tokens(send(turn)) for turn in json.loads((DATA / "ordinary-turns.json").read_bytes())]
    given = (f"{sum(some)} of {len(some)}" for some in (found, amended))
    return [name, *given, f"{mean(map(tokens, sent)):.0f}", f"{mean(idle):.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keyword", action="store_true", help="without the embedding model")
    parser.add_argument("--set", choices=SETS, default=SETS[0], help="nothing was tuned on the first")
    arguments = parser.parse_args()
    data = json.loads((DATA / f"decisions-{arguments.set}.json").read_bytes())
    cases, others = data["cases"], data["other_commits"]
    conversations, commits = in_order(cases, "conversations"), others.copy()
    for at, commit in enumerate(in_order(cases, "commits")):
        commits.insert(at * 5, commit)
    rows = []
    with scratch() as folder:
        write_commits(folder / "commits", commits)
        stores = {name: new_project(folder / name) for name in ("conversations", "commits")}
        write_conversations(folder / "conversations", conversations)
        texts = {
            "conversations": [turn for turns in conversations for turn in turns],
            "commits": [commit["message"] for commit in commits],
        }
        for name, memory in stores.items():
            memory.index(keyword=arguments.keyword)
            rows.append(row(f"{name}: rank-bm25", cases, with_rank_bm25(texts[name])))
            rows.append(row(f"{name}: the prompt hook", cases, lambda text, memory=memory: prompt_hook(memory, text)))
    table(["", "Rule given", "Of the amended", "Tokens for a report", "Tokens for an ordinary turn"], rows)


if __name__ == "__main__":
    main()
