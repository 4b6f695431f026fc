"""A run of consolidation: each pending conversation, piece by piece. No store is locked while a model reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mdmem.checks import admit
from mdmem.checks import plan as plans
from mdmem.checks.admit import Outcome
from mdmem.checks.plan import Op, Plan
from mdmem.checks.verdicts import Judge
from mdmem.consolidate import landing, pieces, planning, selection
from mdmem.consolidate.planning import NotAPlan
from mdmem.consolidate.usage import Reader
from mdmem.errors import MdmemError, ModelError, Refused, UsageError
from mdmem.formats.transcripts import Transcript
from mdmem.llm import Model
from mdmem.recall.startup import in_force
from mdmem.store import events, sessions
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.sync import syncing
from mdmem.text import dates

METHODS = ("plan", "select")

# Given a fact, returns the text to keep (perhaps edited), or None to drop it.
Review = Callable[[Outcome], str | None]
# Given a likely change of mind, returns whether it is one, or None to leave it for later.
Confirm = Callable[[Outcome], bool | None]
Job = tuple[Workspace, str]


@dataclass(frozen=True)
class Consolidation:
    """`cost` is in dollars, and None where the model's price is unknown."""

    sessions: tuple[str, ...]
    ops: tuple[Outcome, ...]
    commits: tuple[Commit, ...]
    tokens: int
    cost: float | None


def jobs(
    workspace: Workspace, session: str | None, *, everywhere: bool = False, again: bool = False, imported: bool = False
) -> list[Job]:
    """Oldest first, so that a later change of mind finds the note that it replaces."""
    workspace.ready()
    if session:
        store, name = sessions.find(workspace, session)
        return [(workspace.for_store(store), name)]
    places = workspace.everywhere() if everywhere else [workspace.for_store(store) for store in workspace.stores]
    found = []
    for place in places:
        try:
            listed = sessions.sessions_of(place, place.nearest)
        except MdmemError as error:
            workspace.warn(str(error))
            continue
        wanted = (entry for entry in listed if (entry.pending or again) and (imported or not entry.imported))
        found += [(dates.moment_of(entry.created), place, entry.session) for entry in wanted]
    return [(place, name) for _, place, name in sorted(found, key=lambda job: job[0])]


def prompt(workspace: Workspace, session: str | None, again: bool, imported: bool = False) -> str | None:
    for place, name in jobs(workspace, session, again=again, imported=imported):
        if piece := pieces.after(
            sessions.read(place.nearest, name), 0 if again else sessions.through(place.nearest, name)
        ):
            return planning.prompt(piece, in_force(place.notes()))
    return None


def method_of(method: str | None, model: Model | None) -> str:
    if method not in (None, *METHODS):
        raise UsageError(f"There is no method `{method}`. Use plan or select.")
    return method or ("select" if model and model.embedded else "plan")


def _plan_of(workspace: Workspace, piece: pieces.Piece, reader: Reader, method: str | None) -> Plan:
    live, doing = in_force(workspace.notes()), f"Reading {piece.transcript.session}"
    if method_of(method, reader.model) == "select":
        return selection.plan(reader, piece, live, workspace.progress)
    workspace.progress(doing, piece.turns[0].number - 1, len(piece.transcript.turns))
    plan = planning.plan(reader, piece, live)
    workspace.progress(doing, 1, 1)
    return plan


class Run:
    def __init__(self, *, again: bool, dry_run: bool, review: Review | None, confirm: Confirm | None) -> None:
        self._again = again
        self._dry_run = dry_run
        self._review = review
        self._confirm = confirm
        self._sessions: dict[str, None] = {}
        self._ops: list[Outcome] = []
        self._commits: list[Commit] = []
        self._reader: Reader | None = None

    @property
    def result(self) -> Consolidation:
        tokens, cost = (self._reader.tokens, self._reader.cost) if self._reader else (0, 0.0)
        return Consolidation(tuple(self._sessions), tuple(self._ops), tuple(self._commits), tokens, cost)

    @contextmanager
    def finishing(self, workspace: Workspace, everywhere: bool) -> Iterator[None]:
        """The cost is counted, and with `sync: auto` what was learned is pushed, even if a conversation failed."""
        try:
            yield
        finally:
            if self.result.tokens:
                events.count(workspace, "consolidate", tokens=self.result.tokens, cost=self.result.cost)
            if self._commits and syncing.is_automatic(workspace):
                syncing.push_quietly(workspace, everywhere)

    def with_model(self, todo: list[Job], model: Callable[[], Model], method: str | None) -> Consolidation:
        """One conversation's failure does not stop the others, unless it is the provider that fails."""
        method_of(method, None)  # an unknown one is refused even if nothing is pending
        failure: MdmemError | None = None
        for workspace, session in todo:
            self._reader = self._reader or Reader(model())
            try:
                self._read(workspace, session, self._reader, method)
            except MdmemError as error:
                if failure:
                    workspace.notify(str(failure))
                error.args = (f"{str(error).removesuffix('.')}. Conversation {session} is kept, and still pending.",)
                failure = error
                if isinstance(error, ModelError) and not isinstance(error, NotAPlan):
                    break
        if failure:
            failure.partial = self.result
            raise failure
        return self.result

    def _read(self, workspace: Workspace, session: str, reader: Reader, method: str | None) -> None:
        transcript = sessions.read(workspace.nearest, session)
        done = 0 if self._again else sessions.through(workspace.nearest, session)
        while piece := pieces.after(transcript, done, reader.piece_tokens):
            seen = sessions.through(workspace.nearest, session)
            if seen > done and not self._again:
                done = seen  # another run has read on
                continue
            landed = self.apply(workspace, transcript, _plan_of(workspace, piece, reader, method), seen)
            done = piece.through if landed or self._again else done

    def plans(self, workspace: Workspace, transcript: Transcript, done: int, model: Callable[[], Model]) -> list[Plan]:
        """One for each piece after turn `done`. None is applied."""
        found = []
        self._reader = reader = self._reader or Reader(model())
        while piece := pieces.after(transcript, done, reader.piece_tokens):
            found.append(_plan_of(workspace, piece, reader, None))
            done = piece.through
        return found

    def with_answer(
        self, workspace: Workspace, answer: str, session: str | None, imported: bool = False
    ) -> Consolidation:
        try:
            plan = plans.parse(answer)
        except Refused as error:
            raise Refused(f"That is not a plan: {error}. `mdmem consolidate --prompt` shows the shape.") from error
        todo = jobs(workspace, session or plan.session, imported=imported)
        if len(todo) != 1:
            raise Refused('The plan does not say which conversation it is for. Add "session", or name one.')
        place, name = todo[0]
        if plan.session and not name.startswith(plan.session) and not name.endswith(plan.session):
            raise Refused(f"The plan is for {plan.session}, not for {name}. Leave the conversation's name out.")
        transcript, seen = sessions.read(place.nearest, name), sessions.through(place.nearest, name)
        last = transcript.turns[-1].number if transcript.turns else 0
        if not 0 < (through := last if plan.through is None else plan.through) <= last:
            raise Refused(f'"through" is {through}, but {name} has turns 1 to {last}.')
        if through > seen or self._again:
            self.apply(place, transcript, plan._replace(through=through), seen)
        else:
            workspace.notify(f"{name} is consolidated through turn {seen} already. --again applies the plan anyway.")
        return self.result

    def apply(self, workspace: Workspace, transcript: Transcript, plan: Plan, seen: int) -> bool:
        transcript = transcript._replace(
            turns=[turn for turn in transcript.turns if turn.number <= (plan.through or 0)]
        )
        if self._dry_run:
            verdicts = Judge(workspace, workspace.notes(), transcript).all(plan.ops)
        else:
            plan = self._with_answers(workspace, transcript, plan)
            landed = landing.land(workspace, transcript, plan, seen)
            if not landed:
                workspace.notify(f"Another run consolidated {transcript.session} meanwhile.")
                return False
            verdicts = landed[0]
            self._commits += landed[1]
        self._sessions[transcript.session] = None
        self._ops += map(admit.outcome_of, verdicts)
        return True

    def _with_answers(self, workspace: Workspace, transcript: Transcript, plan: Plan) -> Plan:
        """The plan with the person's answers in it. Each is asked with the earlier answers counted."""
        if not self._review and not self._confirm:
            return plan
        known, ops = workspace.notes(), list(plan.ops)

        def outcome(at: int) -> Outcome:
            return admit.outcome_of(Judge(workspace, known, transcript).all(ops)[at])

        for at in range(len(ops)):
            if self._confirm and ops[at].doubt and (doubted := outcome(at)).reason == selection.CHANGE_OF_MIND:
                ops[at] = _confirmed(ops[at], self._confirm(doubted))
            if self._review and (proposed := outcome(at)).status in ("applied", "held"):
                kept = self._review(proposed)
                ops[at] = ops[at]._replace(
                    text=(kept or "").strip() or ops[at].text, review="taken" if kept else "dropped"
                )
        return plan._replace(ops=tuple(ops))


def _confirmed(op: Op, answer: bool | None) -> Op:
    if answer is None:
        return op
    return op._replace(doubt="") if answer else op._replace(op="add", targets=(), overrides=(), doubt="")
