"""Consolidation in two steps: the model reads, a person decides, and then that same plan lands."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce

from mdmem.checks import admit, summaries
from mdmem.checks.plan import Op, Plan
from mdmem.checks.rules import Rules
from mdmem.consolidate import asking
from mdmem.consolidate.run import Consolidation, Run, jobs
from mdmem.errors import Refused, UsageError
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Transcript
from mdmem.llm import Model
from mdmem.store import sessions
from mdmem.store.workspace import Workspace


class Preview:
    """What consolidating would do, made by `Memory.preview`. `facts` are in the plan's order; `turns` were read."""

    def __init__(self, workspace: Workspace, transcript: Transcript, plan: Plan, seen: int, again: bool) -> None:
        self._workspace = workspace
        self._plan = plan
        self._seen = seen
        self._said = _said(transcript)
        self.turns = sum(again or turn.number > seen for turn in transcript.turns)
        self.facts = tuple(map(admit.outcome_of, Rules(workspace, workspace.notes(), transcript).all(plan.ops)))
        self.summary = summaries.checked(plan.summary, transcript.turns, workspace.notify)

    @property
    def is_stale(self) -> bool:
        """True once the person has said more, which may correct what was read."""
        return _said(sessions.read(self._workspace.nearest, self._plan.session)) != self._said

    def commit(
        self, decisions: Mapping[int, str | None], summary: Mapping[str, Iterable[str]] | None = None
    ) -> Consolidation:
        """Lands the plan. `decisions` has, by a fact's place in `facts`, the text to keep or None to drop it.

        A fact that is left out goes as the checks say. `summary` replaces the lines of some kinds, such as "next".
        """
        # What was shown as rejected or known is left out, or dropping another fact could let it in unseen.
        offered = [at for at, fact in enumerate(self.facts) if fact.status in ("applied", "held")]
        if unknown := decisions.keys() - set(offered):
            raise UsageError(f"Fact {min(unknown)} is not one to decide on. Only those applied or held are.")
        workspace, session = self._workspace, self._plan.session
        transcript = sessions.read(workspace.nearest, session)  # again, since words may have been purged
        if not self.turns or not any(turn.number == self._plan.through for turn in transcript.turns):
            raise Refused(f"Nothing was changed: {session} has no such turns to learn from. Preview it again.")
        if self.is_stale:
            workspace.notify(f"{session} has gone on since this preview. Its later turns are still pending.")
        ops = tuple(self._decided(at, decisions) for at in offered)
        self._check_edits(transcript, ops)
        plan = self._plan._replace(ops=ops, summary=self._edited(summary or {}, ops))
        run = Run()
        with run.finishing(workspace, everywhere=False):
            if not run.land(workspace, transcript, plan, self._seen):
                raise Refused("Nothing was changed: this preview is out of date. Preview it again to see what is left.")
        return run.result

    def _decided(self, at: int, decisions: Mapping[int, str | None]) -> Op:
        op = self._plan.ops[at]
        return asking.reviewed(op, self.facts[at], decisions[at]) if at in decisions else op

    def _check_edits(self, transcript: Transcript, ops: tuple[Op, ...]) -> None:
        """Refuses an edit that fails the checks. Landing would pass over it, and its turn would not be read again."""
        for ruling in Rules(self._workspace, self._workspace.notes(), transcript).all(ops):
            if ruling.op.review == "edited" and ruling.status == "rejected":
                raise Refused(f"Nothing was changed. A fact that you edited cannot be kept: {ruling.reason}.")

    def _edited(self, edits: Mapping[str, Iterable[str]], ops: tuple[Op, ...]) -> Summary:
        """Returns the summary with the person's edits. Of the model's own lines, those of a dropped fact go."""
        if unknown := edits.keys() - set(Summary._fields):
            raise UsageError(f"A summary has no `{min(unknown)}`. Use {', '.join(Summary._fields)}.")
        edited = summaries.as_written(self.summary._replace(**{kind: tuple(lines) for kind, lines in edits.items()}))
        lists = zip(edited, self.summary, asking.without_dropped(self.summary, ops), strict=True)
        return Summary._make(tuple(line for line in new if line in kept or line not in old) for new, old, kept in lists)


def _said(transcript: Transcript) -> list[str]:
    return [turn.time for turn in transcript.turns if turn.role == "user"]


def preview(workspace: Workspace, session: str, again: bool, model: Callable[[], Model]) -> Preview:
    if not session:
        raise UsageError("Name the conversation to preview.")
    ((place, name),) = jobs(workspace, session)
    transcript, seen = sessions.read(place.nearest, name), sessions.through(place.nearest, name)
    last = max((turn.number for turn in transcript.turns), default=0)
    run = Run(model)
    with run.finishing(place, everywhere=False):
        start = 0 if again else seen
        plans = run.plans(place, transcript, start) if last > start else []
    return Preview(place, transcript, reduce(Plan.then, plans, Plan(name, last)), seen, again)
