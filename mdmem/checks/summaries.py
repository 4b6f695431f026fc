"""Summaries and handoffs are loaded in later conversations, so they meet the rules that notes do."""

from mdmem.checks.borrowing import Untrusted
from mdmem.errors import Notify, Refused
from mdmem.formats import transcripts
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Turn
from mdmem.text import one_line, orders, secrets

LONGEST_LINE = 300
MOST_LINES = 12


def checked(summary: Summary, turns: list[Turn], notify: Notify) -> Summary:
    """Returns a model's summary without the lines that have a secret or an order, or rest on untrusted text."""
    untrusted = Untrusted(transcripts.for_learning(turns))

    def kept(line: str, kind: str) -> str:
        if secrets.find(line):
            notify("Left a line out of the summary: it holds a secret.")
            return ""
        if not (orders.is_order(line) or untrusted.may_have_influenced(line)):
            return one_line(line, LONGEST_LINE)
        # In "Retries: add backoff" the thread may be named after a piped diff, and the step be the person's own.
        thread, _, step = line.partition(": ")
        is_theirs = kind == "next" and step and not (orders.is_order(line) or untrusted.may_have_influenced(step))
        left_out = one_line(thread if is_theirs else line, 100)
        notify(f"Left out of the summary, since it may rest on untrusted text: {left_out}")
        return one_line(step, LONGEST_LINE) if is_theirs else ""

    if surplus := sum(len(lines[MOST_LINES:]) for lines in summary):
        notify(f"Left {surplus} line(s) out of the summary: it takes {MOST_LINES} of each kind.")
    kinds = summary._asdict().items()
    return Summary._make(
        tuple(filter(None, (kept(line, kind) for line in lines[:MOST_LINES]))) for kind, lines in kinds
    )


def as_written(summary: Summary) -> Summary:
    """Returns a summary that was written outright. It is refused and never trimmed, since its writer can try again."""
    summary = Summary._make(tuple(filter(None, map(one_line, lines))) for lines in summary)
    for line in (line for lines in summary for line in lines):
        if kind := secrets.find(line):
            raise Refused(f"Nothing was changed: it holds a secret ({kind}). Say where the secret is kept instead.")
        if orders.is_order(line):
            raise Refused("Nothing was changed: a line reads as an order to an AI. Say only where the work stands.")
    return summary
