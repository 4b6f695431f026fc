"""A run of consolidation: each pending conversation, piece by piece. No store is locked while a model reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from mdmem.checks import admit
from mdmem.checks import plan as plans
from mdmem.checks.admit import Outcome
from mdmem.checks.plan import Plan
from mdmem.checks.rules import Rules, Ruling
from mdmem.consolidate import cues, judge, landing, pieces, planning, proposing
from mdmem.consolidate.asking import Asking
from mdmem.consolidate.reader import Reader
from mdmem.errors import MdmemError, ModelError, Refused, Unanswered
from mdmem.formats.notes import Note
from mdmem.formats.transcripts import Transcript
from mdmem.llm import Model
from mdmem.store import events, sessions, stamps
from mdmem.store.allowance import Allowance
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.sync import syncing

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
        found += [(entry.created, place, entry.session) for entry in wanted]
    return [(place, name) for _, place, name in stamps.Order(workspace).oldest_first(found, lambda job: job[0])]


def prompt(workspace: Workspace, session: str | None, again: bool, imported: bool = False) -> str | None:
    for place, name in jobs(workspace, session, again=again, imported=imported):
        if piece := pieces.after(
            sessions.read(place.nearest, name), 0 if again else sessions.through(place.nearest, name)
        ):
            return planning.prompt(place, piece, addressed=True)
    return None


class Run:
    """Consolidates some conversations, and keeps what came of it. `model` is called only when one is needed."""

    def __init__(
        self,
        model: Callable[[], Model] | None = None,
        asking: Asking | None = None,
        *,
        again: bool = False,
        dry_run: bool = False,
        allowance: Allowance | None = None,
    ) -> None:
        self._allowance = allowance
        self._model = model
        self._asking = asking or Asking()
        self._again = again
        self._dry_run = dry_run
        self._sessions: dict[str, None] = {}
        self._ops: list[Outcome] = []
        self._commits: list[Commit] = []

    @cached_property
    def _reader(self) -> Reader:
        assert self._model
        return Reader(self._model(), self._allowance)

    @property
    def result(self) -> Consolidation:
        tokens, cost = (self._reader.tokens, self._reader.cost) if "_reader" in vars(self) else (0, 0.0)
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

    def with_model(self, todo: list[Job], method: str | None) -> Consolidation:
        """Learns from each conversation. One that fails stays pending; only a provider's own failure stops the rest."""
        method, failure = proposing.checked_method(method), None
        for workspace, session in todo:
            reader = self._reader
            try:
                self._read(reader, workspace, session, method)
            except MdmemError as error:
                if failure:
                    workspace.notify(str(failure))
                error.args = (f"{str(error).removesuffix('.')}. Conversation {session} is kept, and still pending.",)
                failure = error
                if isinstance(error, ModelError) and not isinstance(error, Unanswered):
                    break
        if failure:
            failure.partial = self.result
            raise failure
        return self.result

    def _read(self, reader: Reader, workspace: Workspace, session: str, method: str) -> None:
        transcript = sessions.read(workspace.nearest, session)
        done = 0 if self._again else sessions.through(workspace.nearest, session)
        while piece := pieces.after(transcript, done, reader.piece_tokens):
            seen = sessions.through(workspace.nearest, session)
            if seen > done and not self._again:
                done = seen  # another run has read on
                continue
            landed = self._apply(workspace, transcript, proposing.plan_of(reader, workspace, piece, method), seen)
            done = piece.through if landed or self._again else done

    def plans(self, workspace: Workspace, transcript: Transcript, done: int) -> list[Plan]:
        """Returns a judged plan for each piece after turn `done`. None is applied."""
        pending = pieces.all_after(transcript, done, self._reader.piece_tokens)
        return [proposing.plan_of(self._reader, workspace, piece, "plan") for piece in pending]

    def with_cues(self, places: list[Workspace]) -> Consolidation:
        """Gives cues to the older notes of each place, as one change. What was answered before a failure is kept."""
        try:
            for workspace in places:
                self._give_cues(workspace, cues.lacking(workspace))
        except MdmemError as error:
            error.partial = self.result
            raise
        return self.result

    def _give_cues(self, workspace: Workspace, asked: list[Note]) -> None:
        found: cues.Cues = {}
        try:
            for start in range(0, len(asked), cues.BATCH):
                workspace.progress("Writing cues", start, len(asked))
                found |= cues.ask(self._reader, {note.id: note.text for note in asked[start : start + cues.BATCH]})
        finally:
            workspace.progress("Writing cues", 1, 1)
            if self._dry_run:
                self._ops += (cues.outcome_of(note, found[note.id]) for note in asked if note.id in found)
            elif found:
                outcomes, commits = cues.write(workspace, asked, found)
                self._ops += outcomes
                self._commits += commits

    def with_answer(
        self, workspace: Workspace, answer: str, session: str | None, imported: bool = False
    ) -> Consolidation:
        """Applies a plan that was written elsewhere. It is judged only if the run has a model."""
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
            plan = plan._replace(through=through)
            if self._model:
                plan = judge.judged(self._reader, place, transcript, plan, seen)
            self._apply(place, transcript, plan, seen)
        else:
            workspace.notify(f"{name} is consolidated through turn {seen} already. --again applies the plan anyway.")
        return self.result

    def _apply(self, workspace: Workspace, transcript: Transcript, plan: Plan, seen: int) -> bool:
        read = transcript.through(plan.through or 0)
        if not self._dry_run:
            return self.land(workspace, transcript, self._asking.answered(workspace, read, plan), seen)
        self._record(transcript.session, Rules(workspace, workspace.notes(), read).all(plan.ops))
        return True

    def land(self, workspace: Workspace, transcript: Transcript, plan: Plan, seen: int) -> bool:
        """Commits a plan whose summary has been checked. False if another run was first."""
        landed = landing.land(workspace, transcript.through(plan.through or 0), plan, seen)
        if not landed:
            workspace.notify(f"Another run consolidated {transcript.session} meanwhile.")
            return False
        self._record(transcript.session, landed[0])
        self._commits += landed[1]
        return True

    def _record(self, session: str, rulings: list[Ruling]) -> None:
        self._sessions[session] = None
        self._ops += map(admit.outcome_of, rulings)
