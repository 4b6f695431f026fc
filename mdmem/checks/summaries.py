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

    def stays(line: str) -> bool:
        if secrets.find(line):
            notify("Left a line out of the summary: it holds a secret.")
        elif orders.is_order(line) or untrusted.may_have_influenced(line):
            notify(f"Left out of the summary, since it may rest on untrusted text: {one_line(line, 100)}")
        else:
            return True
        return False

    if surplus := sum(len(lines[MOST_LINES:]) for lines in summary):
        notify(f"Left {surplus} line(s) out of the summary: it takes {MOST_LINES} of each kind.")
    return Summary._make(
        tuple(one_line(line, LONGEST_LINE) for line in lines[:MOST_LINES] if stays(line)) for lines in summary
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
