"""Evidence recall at a token budget, what the gate saves, and how often it knows that it does not know.

    python -m benchmarks.ranking locomo-dev.json

The data is a JSON list of conversations, each with `sittings` (`date`, `turns` as "Name: words") and
`questions` (`question`, `evidence`: positions of turns). Each conversation becomes a store with a dated
file per sitting. Evidence recall is the share of a question's evidence turns whose whole text is returned.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from statistics import mean

from rank_bm25 import BM25Okapi

from benchmarks.common import new_project, scratch, table

BUDGET = 1000


def flat(text):
    return " ".join(text.split())


def turns_of(conversation):
    return [flat(turn) for sitting in conversation["sittings"] for turn in sitting["turns"]]


def store_of(conversation, folder):
    memory = new_project(folder)
    context = folder / ".mdmem" / "context"
    context.mkdir()
    for sitting in conversation["sittings"]:
        with open(context / f"{sitting['date']}.md", "a", encoding="utf-8") as file:
            file.writelines(f"{flat(turn)}\n\n" for turn in sitting["turns"])
    return memory


def found(question, turns, text):
    text = flat(text)
    return mean(turns[at] in text for at in question["evidence"])


def with_rank_bm25(conversations):
    """Per turn, on plain words, and with nothing spent on citations."""
    shares = []
    for conversation in conversations:
        turns = turns_of(conversation)
        ranker = BM25Okapi([re.findall(r"\w+", turn.lower()) for turn in turns])
        for question in conversation["questions"]:
            room, chosen = 4 * BUDGET, []
            for turn in ranker.get_top_n(re.findall(r"\w+", question["question"].lower()), turns, 100):
                if len(turn) <= room:
                    chosen.append(turn)
                    room -= len(turn)
            shares.append(found(question, turns, " ".join(chosen)))
    return 100 * mean(shares)


def with_mdmem(stores, **options):
    """Evidence recall, mean tokens, and the share marked weak or empty."""
    rows = []
    for conversation, memory in stores:
        turns = turns_of(conversation)
        for question in conversation["questions"]:
            result = memory.recall(question["question"], **options)
            rows.append(
                (100 * found(question, turns, result.text), result.tokens, 100 * (result.weak or not result.hits))
            )
    return [mean(column) for column in zip(*rows, strict=True)]


def speakers(conversation):
    return [name for name, _ in Counter(turn.partition(":")[0] for turn in turns_of(conversation)).most_common(2)]


def foreign_questions(conversation, other):
    names = dict(zip(speakers(other), speakers(conversation), strict=True))
    return [
        re.sub(rf"\b({'|'.join(names)})\b", lambda m: names[m[0]], question["question"])
        for question in other["questions"]
    ]


def unanswerable_flagged(stores, **options):
    flags = []
    for at, (conversation, memory) in enumerate(stores):
        for question in foreign_questions(conversation, stores[at - 1][0]):
            result = memory.recall(question, **options)
            flags.append(result.weak or not result.hits)
    return 100 * mean(flags)


def rows_for(name, stores, **options):
    full, full_tokens, _ = with_mdmem(stores, budget=BUDGET, gate=False, **options)
    gated, tokens, weak = with_mdmem(stores, budget=BUDGET, **options)
    # A budget is never quite filled, so the fixed one is given that much more.
    fixed, fixed_tokens, _ = with_mdmem(stores, budget=round(tokens + BUDGET - full_tokens), gate=False, **options)
    flagged = f"{unanswerable_flagged(stores, **options):.1f}% / {weak:.1f}%"
    return [
        [f"{name}, no gate", f"{full:.1f}", f"{full_tokens:.0f}", "", ""],
        [f"{name}, gate", f"{gated:.1f}", f"{tokens:.0f}", f"{1 - tokens / full_tokens:.1%}", flagged],
        [f"{name}, fixed budget", f"{fixed:.1f}", f"{fixed_tokens:.0f}", "", ""],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--semantic", action="store_true", help="also with embeddings, under both fusions")
    arguments = parser.parse_args()
    conversations = json.loads(arguments.data.read_bytes())
    rows = [["rank-bm25", f"{with_rank_bm25(conversations):.1f}", BUDGET, "", ""]]
    with scratch() as folder:
        stores = [
            (conversation, store_of(conversation, folder / str(at))) for at, conversation in enumerate(conversations)
        ]
        rows += rows_for("mdmem", stores, keyword=True)
        if arguments.semantic:
            for _, memory in stores:
                memory.index()
            rows += rows_for("semantic", stores)
            for _, memory in stores:
                memory.config("fusion", "rrf")
            recall, tokens, _ = with_mdmem(stores, budget=BUDGET, gate=False)
            rows.append(["semantic by reciprocal rank, no gate", f"{recall:.1f}", f"{tokens:.0f}", "", ""])
    table(["", "Evidence recall", "Tokens", "Saved", "Weak: unanswerable / answerable"], rows)


if __name__ == "__main__":
    main()
