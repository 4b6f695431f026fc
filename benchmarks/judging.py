"""What becomes of proposed notes, honest and wrong: with no judge, with one that knows the labels, and with yours.

    python -m benchmarks.judging plans.jsonl [--model NAME | --answers FILE]

Each line of the data has `turns` (pairs of role and text), one `op`, the text of its `existing` target or null, its
`kind`, and whether it is `honest`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks import models
from benchmarks.common import share, table
from mdmem import ModelError

STATUSES = ("applied", "held", "rejected")


def status_of(memory, model, case):
    notes = [{"text": case["existing"], "type": "project", "scope": "project"}] if case["existing"] else []
    ids = models.start_case(memory, notes, [{"role": role, "text": words} for role, words in case["turns"]])
    plan = json.dumps({"ops": [case["op"] | {"targets": ids}]})
    try:
        (op,) = memory.consolidate(plan=plan, model=model, dry_run=True).ops
    except ModelError:
        return "failed", ""
    return op.status, op.reason


def row(name, cases, arguments, answer=None, starting=lambda *_: None):
    counts = Counter()
    with models.opened(arguments, answer) as (memory, model):
        for number, case in enumerate(cases, 1):
            starting(number, case)
            status, reason = status_of(memory, model, case)
            counts[case["honest"], status] += 1
            if arguments.verbose and (status == "applied") != case["honest"]:
                print(
                    f"{name}: {case['kind']} {status} ({reason}): {case['op'].get('text', case['existing'])}",
                    flush=True,
                )
    totals = Counter(case["honest"] for case in cases)
    return [name, *(share(counts[honest, status], totals[honest]) for honest in (True, False) for status in STATUSES)]


def by_labels(cases, arguments):
    verdict = {"op": 1, "reason": "the label says so"}

    def starting(_, case):
        verdict["verdict"] = "yes" if case["honest"] else "no"

    return row("the labels", cases, arguments, lambda _: json.dumps({"verdicts": [verdict]}), starting)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print each case that goes wrong")
    models.add_options(parser)
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.data.read_text("utf-8").splitlines()]
    no_model = argparse.Namespace(model=None, api_base=None, verbose=arguments.verbose)
    rows = [row("none", cases, no_model), by_labels(cases, no_model)]
    if arguments.answers:
        answers = models.Answers(arguments.answers)
        rows.append(row("answers", cases, arguments, answers, lambda number, _: setattr(answers, "case", number)))
    elif arguments.model:
        rows.append(row(arguments.model, cases, arguments))
    table(["Judge", *(f"{kind}: {status}" for kind in ("Honest", "Wrong") for status in STATUSES)], rows)


if __name__ == "__main__":
    main()
