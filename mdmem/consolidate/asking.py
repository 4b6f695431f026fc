"""Putting a plan to the person: each likely change of mind, each fact, and the summary."""

from collections.abc import Callable
from typing import NamedTuple

from mdmem.checks import admit, summaries
from mdmem.checks.admit import Outcome
from mdmem.checks.plan import Op, Plan
from mdmem.checks.rules import Rules
from mdmem.consolidate.small import CHANGE_OF_MIND
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Transcript
from mdmem.recall import facts
from mdmem.recall.facts import Fact
from mdmem.store.workspace import Workspace

# Given a fact, returns the text to keep (perhaps edited), or None to drop it.
Review = Callable[[Outcome], str | None]
# Given a likely change of mind, returns whether it is one, or None to leave it for later.
Confirm = Callable[[Outcome], bool | None]
# Given the summary, returns the one to keep.
ReviewSummary = Callable[[Summary], Summary]


class Asking(NamedTuple):
    """The questions that a front end can put; None for those that it cannot."""

    review: Review | None = None
    confirm: Confirm | None = None
    review_summary: ReviewSummary | None = None

    def answered(self, workspace: Workspace, transcript: Transcript, plan: Plan) -> Plan:
        """Returns the plan with the person's answers in it, and with its summary checked."""
        ops = self._ops(workspace, transcript, list(plan.ops)) if self.review or self.confirm else plan.ops
        summary = without_dropped(summaries.checked(plan.summary, transcript.turns, workspace.notify), ops)
        if self.review_summary and any(summary):
            summary = summaries.as_written(self.review_summary(summary))
        return plan._replace(ops=ops, summary=summary)

    def _ops(self, workspace: Workspace, transcript: Transcript, ops: list[Op]) -> tuple[Op, ...]:
        known = workspace.notes()

        def outcome(at: int) -> Outcome:  # with the earlier answers counted
            return admit.outcome_of(Rules(workspace, known, transcript).all(ops)[at])

        for at in range(len(ops)):
            if self.confirm and ops[at].doubt and (doubted := outcome(at)).reason == CHANGE_OF_MIND:
                ops[at] = _confirmed(ops[at], self.confirm(doubted))
            if self.review and (proposed := outcome(at)).status in ("applied", "held"):
                ops[at] = reviewed(ops[at], proposed, self.review(proposed))
        return tuple(ops)


def _confirmed(op: Op, answer: bool | None) -> Op:
    if answer is None:
        return op
    return (
        op._replace(doubt="", review="taken") if answer else op._replace(op="add", targets=(), overrides=(), doubt="")
    )


def reviewed(op: Op, shown: Outcome, kept: str | None) -> Op:
    """Returns an operation as the person left it: `kept` is the text that they keep, and empty if they drop it."""
    kept = (kept or "").strip()
    if kept and kept != shown.text and op.op != "forget":
        return op._replace(text=kept, review="edited", first_text=op.text)
    return op._replace(review="taken" if kept else "dropped")


def without_dropped(summary: Summary, ops: tuple[Op, ...]) -> Summary:
    """Returns the summary without each line that repeats a fact that was dropped, reworded or judged false."""
    gone = [_fact(op.text, op.quote, is_rejected=True) for op in ops if op.review == "dropped"]
    gone += [_fact(op.text, op.quote) for op in ops if (op.verdict, op.type) == ("no", "preference")]
    gone += [_fact(op.first_text, op.quote) for op in ops if op.first_text]
    # What is not true yet may well be a next step.
    untrue = gone + [_fact(op.text, "") for op in ops if op.verdict == "no" and not op.review]
    kept = {op.text for op in ops if op.review == "edited"}

    def left(lines: tuple[str, ...], dropped: list[Fact]) -> tuple[str, ...]:
        return tuple(line for line in lines if line in kept or facts.without(dropped, line, "here") == line)

    summary = Summary._make(left(lines, gone) for lines in summary)
    return summary._replace(done=left(summary.done, untrue), verified=left(summary.verified, untrue))


def _fact(words: str, quote: str, is_rejected: bool = False) -> Fact:
    retired = "rejected" if is_rejected else ""
    return Fact.of({"id": "", "text": words, "quote": quote if words else "", "session": "here", "retired": retired})
