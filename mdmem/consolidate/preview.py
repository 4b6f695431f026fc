"""Consolidation in two steps: the model reads, a person decides, and then that same plan lands."""

from collections.abc import Callable, Mapping
from functools import reduce

from mdmem.checks import admit, summaries
from mdmem.checks.plan import Op, Plan
from mdmem.checks.verdicts import Judge
from mdmem.consolidate.run import Consolidation, Run, jobs
from mdmem.errors import Refused, UsageError
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Transcript
from mdmem.llm import Model
from mdmem.store import sessions
from mdmem.store.workspace import Workspace


class Preview:
    """Made by `Memory.preview`. `facts` are in the plan's order, and `turns` counts those that were read."""

    def __init__(self, workspace: Workspace, transcript: Transcript, plan: Plan, seen: int) -> None:
        self._workspace = workspace
        self._plan = plan
        self._seen = seen
        self.turns = sum(turn.number > seen for turn in transcript.turns)
        self.facts = tuple(map(admit.outcome_of, Judge(workspace, workspace.notes(), transcript).all(plan.ops)))
        self.summary = summaries.checked(plan.summary, transcript.turns, workspace.notify)

    def commit(self, decisions: Mapping[int, str | None]) -> Consolidation:
        """By a fact's place in `facts`: the text to keep, or None to drop it. One left out goes as the checks say."""
        # What was shown as rejected or known is left out, or dropping another fact could let it in unseen.
        offered = [at for at, fact in enumerate(self.facts) if fact.status in ("applied", "held")]
        if unknown := decisions.keys() - set(offered):
            raise UsageError(f"Fact {min(unknown)} is not one to decide on. Only those applied or held are.")
        workspace, session = self._workspace, self._plan.session
        transcript = sessions.read(workspace.nearest, session)  # again, since words may have been purged
        if not self.turns or not any(turn.number == self._plan.through for turn in transcript.turns):
            raise Refused(f"Nothing was changed: {session} has no such turns to learn from. Preview it again.")
        ops = {at: self._decided(at, decisions) for at in offered}
        self._check_edits(transcript, ops)
        run = Run(again=False, dry_run=False, review=None, confirm=None)
        with run.finishing(workspace, everywhere=False):
            plan = self._plan._replace(ops=tuple(ops.values()), summary=self.summary)
            if not run.apply(workspace, transcript, plan, self._seen):
                raise Refused("Nothing was changed: this preview is out of date. Preview it again to see what is left.")
        return run.result

    def _decided(self, at: int, decisions: Mapping[int, str | None]) -> Op:
        op = self._plan.ops[at]
        if at not in decisions:
            return op
        kept = (decisions[at] or "").strip()
        return op._replace(text=kept or op.text, review="taken" if kept else "dropped")

    def _check_edits(self, transcript: Transcript, ops: dict[int, Op]) -> None:
        """Landing would pass over an edit that fails the checks, and its turn would never be read again."""
        verdicts = Judge(self._workspace, self._workspace.notes(), transcript).all(ops.values())
        for (at, op), verdict in zip(ops.items(), verdicts, strict=True):
            if op.review == "taken" and op.text != self.facts[at].text and verdict.status == "rejected":
                raise Refused(f"Nothing was changed. A fact that you edited cannot be kept: {verdict.reason}.")


def preview(workspace: Workspace, session: str, model: Callable[[], Model]) -> Preview:
    if not session:
        raise UsageError("Name the conversation to preview.")
    ((place, name),) = jobs(workspace, session)
    transcript, seen = sessions.read(place.nearest, name), sessions.through(place.nearest, name)
    last = max((turn.number for turn in transcript.turns), default=0)
    run = Run(again=False, dry_run=True, review=None, confirm=None)
    with run.finishing(place, everywhere=False):
        plans = run.plans(place, transcript, seen, model) if last > seen else []
    summary = reduce(Summary.then, (plan.summary for plan in plans), Summary())
    return Preview(place, transcript, Plan(name, last, summary, tuple(op for plan in plans for op in plan.ops)), seen)
