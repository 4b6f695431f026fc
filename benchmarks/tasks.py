"""Whether a task is given the notes that it needs, and an idle turn nothing.

    python -m benchmarks.tasks shop.json firmware.json [--keyword]

Each file has `notes` (`type`, `text`, `cues`) and `requests` (`text`, and in `needs` the positions of notes).
The baseline fills 400 tokens with the best notes by rank-bm25, over the same text and cues.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import mean

from rank_bm25 import BM25Okapi

from benchmarks.common import new_project, prompt_hook, scratch, table
from mdmem.text import tokens

BASELINE_TOKENS = 400


def store_of(notes, folder, cues, keyword):
    memory = new_project(folder)
    (folder / ".mdmem" / "memory").mkdir(exist_ok=True)
    for at, note in enumerate(notes):
        header = f"id: mem_{at:04}c0ffee\ntype: {note['type']}\ncreated: 2026-{1 + at // 28 % 12:02}-{1 + at % 28:02}\n"
        header += f"cues: {json.dumps(note['cues'])}\n" if cues else ""
        (folder / ".mdmem" / "memory" / f"{at}.md").write_text(f"---\n{header}---\n{note['text']}\n", "utf-8")
    memory.index(keyword=keyword)
    return memory


def with_rank_bm25(notes):
    def words(text):
        return re.findall(r"\w+", text.lower())

    ranker = BM25Okapi([words(" ".join([note["text"], *note["cues"]])) for note in notes])

    def send(message):
        sent = ""
        for note in ranker.get_top_n(words(message), notes, 30):
            sent += f"{note['text']}\n" if tokens(sent + note["text"]) <= BASELINE_TOKENS else ""
        return sent, sent

    return send


def in_context(memory):
    def send(message):
        context = memory.context(message)
        return context.text, context.recall.text

    return send


def through_hook(memory):
    return lambda message: (prompt_hook(memory, message),) * 2


def row(name, sets, senders):
    """Each sender returns all that the model is given, and the part of it that the message added."""
    found, whole, idle = [], [], []
    for data, send in zip(sets, senders, strict=True):
        for request in data["requests"]:
            sent, added = send(request["text"])
            found += [data["notes"][at]["text"] in sent for at in request["needs"]]
            whole += [tokens(sent)] if request["needs"] else []
            idle += [] if request["needs"] else [tokens(added)]
    return [name, f"{mean(found):.0%}", f"{mean(whole):,.0f}", f"{mean(idle):.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--keyword", action="store_true", help="without the embedding model")
    arguments = parser.parse_args()
    sets = [json.loads(file.read_bytes()) for file in arguments.data]
    rows = [row("rank-bm25", sets, [with_rank_bm25(data["notes"]) for data in sets])]
    with scratch() as folder:
        for cues, suffix in ((True, ""), (False, ", no cues")):
            places = (folder / f"{cues}-{at}" for at in range(len(sets)))
            stores = [store_of(data["notes"], next(places), cues, arguments.keyword) for data in sets]
            rows.append(row(f"context{suffix}", sets, map(in_context, stores)))
            rows.append(row(f"the prompt hook alone{suffix}", sets, map(through_hook, stores)))
    table(["", "Needed notes given", "Tokens for a task", "Tokens added to an idle turn"], rows)


if __name__ == "__main__":
    main()
