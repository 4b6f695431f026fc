"""How well a model consolidates: facts kept, junk kept, changes of mind caught.

    python -m benchmarks.consolidation --model local

The conversations are invented and model-labelled. The held-out half was written before the prompts;
tune on `--set dev` only. The baseline keeps every sentence of the person's that is not a question.
"""

import argparse
import json
import re
import shutil
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.common import new_project, scratch, share, table
from mdmem import Memory, ModelError


def transcript(conversation):
    time = (datetime.now().astimezone() + timedelta(minutes=1)).isoformat(timespec="seconds")
    parts = []
    for number, turn in enumerate(conversation["turns"], 1):
        parts.append(f"## {number} {turn['role']} {time}\n\n{turn['text']}\n")
        if turn.get("pasted"):
            parts.append(f"````untrusted pasted\n{turn['pasted']}\n````\n")
    return "\n".join(parts)


def keep_everything(conversation):
    turns = [turn["text"] for turn in conversation["turns"] if turn["role"] == "user"]
    sentences = [
        sentence for turn in turns for sentence in re.split(r"(?<=[.!?])\s+", turn) if not sentence.endswith("?")
    ]
    return json.dumps({"ops": [{"op": "add", "text": sentence, "quote": sentence} for sentence in sentences]})


def is_fact(text, fact):
    return all(any(word.lower() in text.lower() for word in group) for group in fact["keywords"])


def score(conversation, ops, verbose):
    """A change of mind that is held for the person to confirm counts as caught, and as kept."""
    counts, facts = Counter(), conversation["facts"]
    kept = [op for op in ops if op.status == "applied" or (op.status == "held" and op.replaces)]
    older = [note["text"] for note in conversation.get("notes", [])]
    for fact in facts:
        found = [op for op in kept if is_fact(op.text, fact)]
        counts.update(facts=1, kept=bool(found), scoped=any(op.scope == fact["scope"] for op in found))
        if fact.get("replaces") is not None:
            counts.update(changes=1, caught=any(older[fact["replaces"]] in op.replaces for op in kept))
        if verbose and not found:
            print(f"missed  {fact['text']}")
    outdated = {older[fact["replaces"]] for fact in facts if fact.get("replaces") is not None}
    for op in kept:
        junk = not any(is_fact(op.text, fact) for fact in facts)
        false_alarm = any(text in older and text not in outdated for text in op.replaces)
        counts.update(notes=1, junk=junk, alarms=false_alarm)
        if verbose:
            print(f"{'junk' if junk else 'kept':7} {op.text} [{op.type}, {op.scope}]", *op.replaces, sep=" <- ")
    return counts


def measure(memory, conversation, method, baseline, verbose):
    """Each conversation starts from empty stores. The `Memory` is kept, so that a local model loads once."""
    before = memory.status()
    for folder in (before.project, before.shared, Path(before.shared).with_name("backups")):
        shutil.rmtree(folder, ignore_errors=True)
    file = Path(memory.init().path) / "transcripts" / "conversation.md"
    for note in conversation.get("notes", []):
        memory.remember(note["text"], note["type"], note["scope"])
    file.parent.mkdir()
    file.write_text(transcript(conversation), "utf-8")
    try:
        done = memory.consolidate(plan=keep_everything(conversation)) if baseline else memory.consolidate(method=method)
    except ModelError as error:
        print(f"{conversation['name']}: {error}")
        return score(conversation, (), False) + Counter(failed=1)
    return score(conversation, done.ops, verbose and not baseline)


def rows_for(memory, name, arguments):
    conversations = json.loads((Path(__file__).parent / "data" / f"consolidation-{name}.json").read_bytes())[
        "conversations"
    ]
    for who in (arguments.model, "keep everything"):
        baseline = who != arguments.model
        totals = Counter()
        for conversation in conversations:
            totals += measure(memory, conversation, arguments.method, baseline, arguments.verbose)
        ratios = [("kept", "facts"), ("scoped", "kept"), ("junk", "notes"), ("caught", "changes")]
        shares = [share(totals[part], totals[whole]) for part, whole in ratios]
        yield [f"{name}: {who}", *shares, totals["alarms"], totals["failed"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--api-base")
    parser.add_argument("--method", choices=["plan", "select"])
    parser.add_argument("--set", choices=["dev", "heldout"], action="append")
    parser.add_argument("--verbose", action="store_true", help="print each note and each miss")
    arguments = parser.parse_args()
    with Memory.open(model=arguments.model, notify=print) as memory:
        memory.download()
        models = Path(memory.status().shared).parent / "cache" / "models"
    with scratch() as folder:
        (folder / "home" / "cache").mkdir(parents=True)
        (folder / "home" / "cache" / "models").symlink_to(models)
        with new_project(folder / "project", model=arguments.model, api_base=arguments.api_base) as memory:
            rows = [row for name in arguments.set or ["dev", "heldout"] for row in rows_for(memory, name, arguments)]
    table(["", "Facts kept", "In the right store", "Junk notes", "Changes caught", "False alarms", "Failed"], rows)


if __name__ == "__main__":
    main()
