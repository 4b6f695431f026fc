"""Summaries and handoffs are loaded in later conversations, so they meet the rules that notes do."""

from mdmem.checks import support
from mdmem.checks.borrowing import Untrusted
from mdmem.errors import Notify
from mdmem.formats import transcripts
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Turn
from mdmem.text import one_line, orders, secrets

LONGEST_LINE = 300
MOST_LINES = 12


def checked(summary: Summary, turns: list[Turn], notify: Notify) -> Summary:
    turns = transcripts.with_orders_marked(turns)
    trusted, untrusted = "\n".join(turn.text for turn in turns if not turn.tainted), Untrusted(turns)

    def is_sound(line: str) -> bool:
        if secrets.find(line) or orders.is_order(line):
            return False
        if not untrusted:
            return True
        # A paraphrase of untrusted text shares few words with it, so the trusted turns must bear the line out.
        return not untrusted.may_have_influenced(line, trusted) and not support.lacks(line, trusted)

    kept = Summary._make(
        tuple(one_line(line, LONGEST_LINE) for line in lines[:MOST_LINES] if is_sound(line)) for lines in summary
    )
    if dropped := sum(map(len, summary)) - sum(map(len, kept)):
        notify(
            f"Left {dropped} line(s) out of the summary: they hold a secret, rest on untrusted text, or are too many."
        )
    return kept
