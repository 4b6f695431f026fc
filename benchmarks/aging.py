"""How the prompt hook slows as a store ages: python -m benchmarks.aging [--keyword]. Times are of whole processes.

The text is invented. A retired note was said in a conversation, so its sentences there have to be hidden.
"""

import argparse
import json

from benchmarks.common import MDMEM, medians, run, scratch, table
from benchmarks.decisions import write_commits, write_conversations
from benchmarks.writing import facts, with_notes

NOTES, RETIRED, CONVERSATIONS, COMMITS = 3000, 800, 700, 20_000  # two years of work
TURNS = 10


def store_of(project, part, keyword):
    messages = facts(COMMITS // part, seed=2)
    write_commits(project, [{"message": words, "paths": [f"src/{at % 300}.py"]} for at, words in enumerate(messages)])
    memory, said = with_notes(project, NOTES // part), facts(CONVERSATIONS // part * TURNS, seed=3)
    write_conversations(project, [said[at : at + TURNS] for at in range(0, len(said), TURNS)])
    (project / ".mdmem" / "archive").mkdir(exist_ok=True)
    for at, words in enumerate(said[::8][: RETIRED // part]):
        header = f"id: mem_{at:06}dead\ncreated: 2025-01-01\nretired: 2025-06-01\nquote: {words}"
        (project / ".mdmem" / "archive" / f"{at}.md").write_text(f"---\n{header}\n---\n{words}\n")
    memory.index(keyword=keyword)
    return project


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keyword", action="store_true", help="without the embedding model")
    arguments = parser.parse_args()
    prompts = facts(40, seed=3)
    with scratch() as folder:
        stores = {name: store_of(folder / name, part, arguments.keyword) for name, part in (("tenth", 10), ("all", 1))}

        def hook(project):
            def timed(number):
                prompt = " ".join(" ".join(prompts[number : number + 5]).split()[::2])
                sent = json.dumps({"session_id": f"s{number}", "cwd": str(project), "prompt": prompt})
                return run([*MDMEM, "hook", "prompt", "--agent", "claude"], sent)

            return timed

        times = medians({name: hook(project) for name, project in stores.items()}, 15)
    row = [
        "hook prompt, 30 words",
        f"{times['tenth']:.3f}",
        f"{times['all']:.3f}",
        f"{times['all'] / times['tenth']:.2f}",
    ]
    table(["", "Seconds on a tenth", "On two years", "Ratio"], [row])


if __name__ == "__main__":
    main()
