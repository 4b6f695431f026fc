"""How well a model consolidates: facts kept, junk kept, changes of mind caught.

    python -m benchmarks.consolidation --model local
    python -m benchmarks.consolidation --answers FILE --set long

The conversations are invented and model-labelled. Tune on `--set dev` only: the held-out set is as short, and the
long one has ten working conversations. The baseline keeps every sentence of the person's that is not a question.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from benchmarks import models
from benchmarks.common import share, table
from mdmem import ModelError


def keep_everything(conversation):
    turns = [turn["text"] for turn in conversation["turns"] if turn["role"] == "user"]
    sentences = [sentence for turn in turns for sentence in re.split(r"(?<=[.!?])\s+|(?<=。)", turn) if sentence]
    ops = [{"op": "add", "text": sentence, "quote": sentence} for sentence in sentences if not sentence.endswith("?")]
    return json.dumps({"ops": ops})


def is_fact(text, fact):
    return all(any(word.lower() in text.lower() for word in group) for group in fact["keywords"])


def score(conversation, ops, verbose):
    """A change of mind that is held for the person to confirm counts as caught and kept. Other held notes do not."""
    counts, facts = Counter(), conversation["facts"]
    kept = [op for op in ops if op.status == "applied" or (op.status == "held" and op.replaces)]
    older = [note["text"] for note in conversation.get("notes", [])]
    retired = {text for op in kept for text in ((op.text,) if op.op == "forget" else op.replaces)}
    for fact in (fact for fact in facts if not fact.get("optional")):
        found = [op for op in kept if op.op != "forget" and is_fact(op.text, fact)]
        counts.update(facts=1, kept=bool(found), scoped=any(op.scope == fact["scope"] for op in found))
        counts.update(held=not found and any(op.status == "held" and is_fact(op.text, fact) for op in ops))
        if fact.get("replaces") is not None:
            counts.update(changes=1, caught=older[fact["replaces"]] in retired)
        if verbose and not found:
            print(f"missed  {fact['text']}")
    outdated = {older[fact["replaces"]] for fact in facts if fact.get("replaces") is not None}
    counts["alarms"] = len(retired.intersection(older) - outdated)
    for op in ops:
        is_note = op in kept and op.op != "forget"
        junk = is_note and not any(is_fact(op.text, fact) for fact in facts)
        counts.update(notes=is_note, junk=junk)
        if verbose:
            about = f"[{op.op}, {op.type}, {op.scope}; {op.reason}] {{{'; '.join(op.cues)}}}"
            print(
                f"{'junk' if junk else 'kept' if op in kept else op.status:7} {op.text} {about}",
                *op.replaces,
                sep=" <- ",
                flush=True,
            )
    return counts


def measure(memory, conversation, vouched, verbose, **options):
    models.start_case(memory, conversation.get("notes", []), conversation["turns"], vouched)
    try:
        done = memory.consolidate(**options)
    except ModelError as error:
        print(f"{conversation['name']}: {error}")
        return score(conversation, error.partial.ops if error.partial else (), False) + Counter(failed=1)
    return score(conversation, done.ops, verbose)


def row(name, counts):
    shares = [("kept", "facts"), ("held", "facts"), ("scoped", "kept"), ("junk", "notes"), ("caught", "changes")]
    return [name, *(share(counts[part], counts[whole]) for part, whole in shares), counts["alarms"], counts["failed"]]


def rows_for(memory, name, arguments, answers):
    file = Path(__file__).parent / "data" / f"consolidation-{name}.json"
    ours, baseline = Counter(), Counter()
    for conversation in json.loads(file.read_bytes())["conversations"]:
        answers.case = conversation["name"]
        ours += measure(memory, conversation, arguments.vouched, arguments.verbose, method=arguments.method)
        baseline += measure(memory, conversation, arguments.vouched, False, plan=keep_everything(conversation))
    return [row(f"{name}: {arguments.model or 'answers'}", ours), row(f"{name}: keep everything", baseline)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    models.add_options(parser)
    parser.add_argument("--method", choices=["plan", "select"])
    parser.add_argument("--set", choices=["dev", "heldout", "long"], action="append")
    parser.add_argument("--vouched", action="store_true", help="the person vouches for what they paste")
    parser.add_argument("--verbose", action="store_true", help="print each note and each miss")
    arguments = parser.parse_args()
    if bool(arguments.model) == bool(arguments.answers):
        parser.error("give --model or --answers")
    answers = models.Answers(arguments.answers)
    with models.opened(arguments, answers if arguments.answers else None) as (memory, _):
        rows = [
            row for name in arguments.set or ["dev", "heldout"] for row in rows_for(memory, name, arguments, answers)
        ]
    header = ["Facts kept", "Only held", "In the right store", "Junk notes", "Changes caught", "False alarms", "Failed"]
    table(["", *header], rows)
    if answers.missing:
        print(f"{answers.missing} request(s) wait for an answer in {arguments.answers}.requests")


if __name__ == "__main__":
    main()
