"""Finding the one paragraph in long documentation, and keeping quiet on ordinary turns.

    sh benchmarks/data/documentation.sh FOLDER && python -m benchmarks.documentation FOLDER [--semantic]

The pages are real, from Debian 12's packages. The questions are model-labelled, each with the one page and line that
it was written from. nDCG@10 is over pages. The baseline is rank-bm25 over whole pages, and over paragraphs.
"""

import argparse
import json
import math
import re
from pathlib import Path
from statistics import mean

from rank_bm25 import BM25Okapi

from benchmarks.common import new_project, prompt_hook, scratch, table
from mdmem.text import tokens

DATA = Path(__file__).with_name("data")


def ndcg(questions, pages_for):
    def gain(question):
        pages = list(dict.fromkeys(pages_for(question["question"])))[:10]
        return 1 / math.log2(2 + pages.index(question["page"])) if question["page"] in pages else 0

    return f"{100 * mean(map(gain, questions)):.1f}"


def with_rank_bm25(folder, parts_of):
    def words(text):
        return re.findall(r"\w+", text.lower())

    pages = {file.relative_to(folder).as_posix(): file.read_text("utf-8", "replace") for file in folder.rglob("*.md")}
    parts = [(page, part) for page, content in pages.items() for part in parts_of(content)]
    ranker = BM25Okapi([words(part) for _, part in parts])
    return lambda question: [page for page, _ in ranker.get_top_n(words(question), parts, 100)]


def row(name, memory, folder, questions):
    def page_of(hit):
        return Path(hit.path).relative_to(folder).as_posix()

    def has_answer(question, hits):
        lines = (hit.lines for hit in hits if page_of(hit) == question["page"])
        return any(first - 2 <= question["line"] <= last for first, last in lines)

    ranking = ndcg(questions, lambda question: map(page_of, memory.recall(question, 8000, gate=False).hits))
    looked_up = mean(has_answer(asked, memory.recall(asked["question"]).hits) for asked in questions)
    offered = mean(has_answer(asked, memory.context(asked["question"]).recall.hits) for asked in questions)
    idle = [tokens(prompt_hook(memory, turn)) for turn in json.loads((DATA / "ordinary-turns.json").read_bytes())]
    noise = f"{sum(map(bool, idle))} of {len(idle)}, {mean(idle):.0f} tokens"
    return [name, ranking, f"{looked_up:.0%}", f"{offered:.0%}", noise]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--semantic", action="store_true", help="also with embeddings, which takes some minutes")
    arguments = parser.parse_args()
    folder, questions = arguments.folder.resolve(), json.loads((DATA / "documentation.json").read_bytes())
    baselines = {"pages": lambda page: [page], "paragraphs": lambda page: page.split("\n\n")}
    rows = [
        [f"rank-bm25 over {name}", ndcg(questions, with_rank_bm25(folder, parts_of)), "", "", ""]
        for name, parts_of in baselines.items()
    ]
    with scratch() as place:
        memory = new_project(place / "project")
        memory.mount(folder)
        rows.append(row("mdmem, words", memory, folder, questions))
        if arguments.semantic:
            memory.index()
            rows.append(row("mdmem, with meaning", memory, folder, questions))
    table(["", "nDCG@10", "Paragraph in `recall`", "In a turn", "Ordinary turns sent any; mean"], rows)


if __name__ == "__main__":
    main()
