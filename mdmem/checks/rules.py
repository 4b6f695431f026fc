"""The rules that every operation meets, in order; the first that fits decides. They check facts, and ask no model."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from mdmem.checks import evidence, support
from mdmem.checks.borrowing import Untrusted
from mdmem.checks.drafting import drafted
from mdmem.checks.evidence import Evidence
from mdmem.checks.plan import Op
from mdmem.errors import NotFound, UsageError
from mdmem.formats import notes, transcripts
from mdmem.formats.notes import Note, Proposal
from mdmem.formats.transcripts import Transcript
from mdmem.store import stamps
from mdmem.store.workspace import Workspace, find_note
from mdmem.text import compare, dates, orders, secrets

MOST_RETIREMENTS = 5
REPEATS = 0.8
OWN_SHARE = 0.5
_ASSISTANT_MAY_ADD = ("lesson", "project", "reference")


class Ruling(NamedTuple):
    op: Op
    status: str  # applied, duplicate, held or rejected
    reason: str
    note: Note | None = None  # the one to write, or the one that it duplicates
    targets: tuple[Note, ...] = ()
    said: Evidence | None = None


class _Rejected(Exception):
    pass


class Rules:
    """Rules on operations in turn, each against memory as the ones before it will leave it."""

    def __init__(self, workspace: Workspace, known: list[Note], transcript: Transcript | None = None) -> None:
        self._workspace = workspace
        self._notes = list(known)
        self._transcript = transcript
        self._turns = transcripts.for_learning(transcript.turns) if transcript else []
        self._untrusted = Untrusted(self._turns)
        self._retirements = 0

    def all(self, ops: Iterable[Op], speaker: str | None = None) -> list[Ruling]:
        """Returns a ruling on each. `speaker` is for operations with no quote: person, agent, import or untrusted."""
        ops = list(ops)
        self._retirements = len({id for op in ops if op.verdict != "no" for id in self._retired_by(op)})
        return [self._recorded(self._ruling(op, speaker)) for op in ops]

    def _retired_by(self, op: Op) -> list[str]:
        try:
            return [note.id for note in self._targets(op, by_person=False)]
        except _Rejected:
            return []

    def _ruling(self, op: Op, speaker: str | None) -> Ruling:
        try:
            _check_text(op)
            targets = self._targets(op, by_person=speaker == "person")
            said = Evidence(speaker, op.text, op.text) if speaker else self._evidence(op, targets)
            said = self._with_trust(op, said, targets)
            note = self._note(op, said, targets)
            same = self._duplicate_of(note, "live", op)
            if same and op.op == "supersede" and same not in targets and same.scope == note.scope and not same.locked:
                targets += (same,)  # the new fact is known, but the old one must still go: one note replaces both
                note = self._note(op, said, targets)
            elif same:
                return Ruling(op, "duplicate", "it is known already", same)
            if not op.review:
                self._check_is_news(op, said)
        except _Rejected as rejection:
            return Ruling(op, "rejected", str(rejection))
        if op.review == "dropped":
            return Ruling(op, "rejected", "you dropped it", _as_held(note, op, targets, "dropped in review"))
        if op.verdict == "no":
            return Ruling(op, "rejected", op.reason or "the judge turned it down")
        reason = None if op.review or said.speaker == "person" else self._reason_to_hold(op, said, note, targets)
        if not reason:
            return Ruling(op, "applied", _why_applied(op, said), note, targets, said)
        if same := self._duplicate_of(note, "held", op):
            return Ruling(op, "duplicate", "it is waiting for review already", same)
        return Ruling(op, "held", reason, _as_held(note, op, targets, reason), targets, said)

    def _recorded(self, ruling: Ruling) -> Ruling:
        if ruling.status == "applied":
            gone = {note.id for note in ruling.targets if ruling.op.op != "add"}
            self._notes = [replace(note, state="dead") if note.id in gone else note for note in self._notes]
        if ruling.note and (ruling.status == "held" or (ruling.status == "applied" and ruling.op.op != "forget")):
            self._notes.append(ruling.note)
        return ruling

    def _targets(self, op: Op, by_person: bool) -> tuple[Note, ...]:
        least = {"add": 0, "merge": 2}.get(op.op, 1)
        try:
            found = {note.id: note for note in (find_note(self._notes, id) for id in op.targets + op.overrides)}
        except (NotFound, UsageError) as error:
            raise _Rejected(f"its target is unknown: {str(error).partition('. ')[0]}") from error
        if len(found) < least:
            raise _Rejected(f"{op.op} needs {'two targets' if least > 1 else 'a target'}")
        for note in found.values():
            if note.state != "live":
                raise _Rejected(f"its target {note.id} is not live")
            if note.locked and not by_person:
                raise _Rejected(f"its target {note.id} is locked, so only a person can change it")
        scopes = {note.scope for note in found.values()}
        if op.overrides and (op.op != "add" or scopes != {"shared"} or not self._workspace.project):
            raise _Rejected("only a project's new note can override, and only a shared one")
        if len(scopes) > 1:
            raise _Rejected("its targets are in different stores")
        return tuple(found.values())

    def _evidence(self, op: Op, targets: tuple[Note, ...]) -> Evidence:
        if op.op == "merge":
            return Evidence("assistant", _texts(targets))
        found = evidence.find(op.quote, op.text or _texts(targets), self._turns)
        if not found:
            raise _Rejected("its quote is in no turn" if op.quote else "it has no quote")
        return found

    def _with_trust(self, op: Op, said: Evidence, targets: tuple[Note, ...]) -> Evidence:
        """Marks evidence as untrusted if the operation gives an order, agrees to such text or borrows its words."""
        if said.speaker != "person" and orders.is_order(op.text):
            return said._replace(speaker="untrusted", is_order=True)
        if not said.turn or said.turn.tainted:
            return said
        phrases = [label for label in op.tags + op.entities + op.files if len(re.split(r"[\s-]+", label)) > 2]
        claim, names = "\n".join([op.text, *phrases]), self._allowed_names(targets)
        borrows = op.text and not op.review and self._untrusted.may_have_influenced(claim, names)
        own = said._replace(earlier=tuple(turn for turn in said.earlier if not turn.tainted))
        # A reply that merely shares some words with the person's own statement is not what they rest on.
        agrees = own != said and compare.coverage(support.subject(op.text), support.subject(own.exchange)) < OWN_SHARE
        return said._replace(speaker="untrusted") if borrows or agrees else own

    def _note(self, op: Op, said: Evidence, targets: tuple[Note, ...]) -> Note:
        # A cue is only ever searched, so one that may come from untrusted text is dropped and costs the note nothing.
        cues = (cue for cue in op.cues if not self._untrusted.has_words_of(cue) and not orders.is_order(cue))
        return drafted(self._workspace, op._replace(cues=tuple(cues)), said, targets, self._transcript)

    def _duplicate_of(self, note: Note, state: str, op: Op) -> Note | None:
        """A project's note does not make a shared one needless: other projects cannot see it."""
        if op.op == "forget" and state == "live":
            return None
        in_reach = (other for other in self._notes if other.state == state and other.scope in (note.scope, "shared"))
        return notes.with_same_text(note.text, in_reach)

    def _allowed_names(self, targets: tuple[Note, ...]) -> str:
        """Returns what a note may speak of although its quote does not."""
        return f"{self._workspace.person.name}\n{self._workspace.nearest.name}\n{_texts(targets)}"

    def _check_is_news(self, op: Op, said: Evidence) -> None:
        if not said.turn or not self._transcript or op.op == "forget":
            return
        given = {id for earlier in self._turns if earlier.number <= said.turn.number for id in earlier.given}
        # A transcript from another tool does not say what was given, so any live note may have been.
        recalled = [note for note in self._notes if note.id in given or (note.state == "live" and not given)]
        if said.speaker == "assistant" and (known := repeated(op.text, recalled)):
            raise _Rejected(f"it only repeats recalled memory ({known.id})")
        # Reading a conversation again must not bring back what the person has retired since.
        place = self._transcript.session, said.turn.number
        dead = (note for note in self._notes if note.state == "dead" and (note.session, note.turn) == place)
        for note in dead:
            if not (note.retired or "").endswith("undone") and _repeats(op.text, note):
                raise _Rejected(f"it was learned before, and retired ({note.id})")

    def _reason_to_hold(self, op: Op, said: Evidence, note: Note, targets: tuple[Note, ...]) -> str | None:
        if said.speaker == "untrusted":
            return "it passes on an order to an AI" if said.is_order else "it comes from untrusted text"
        if op.op == "merge":
            return "it merges notes"
        if any(notes.has_several_facts(target) for target in targets):
            return "it retires a file of several facts"
        if targets and self._retirements > MOST_RETIREMENTS:
            return f"it is one of {self._retirements} retirements"
        if any(stamps.Order(self._workspace).is_later(target.created, note.created) for target in targets):
            return "it would retire a note that is newer than its quote"
        if self._untrusted and not all(_is_about(said.near, target) for target in targets):
            return "beside untrusted text, its quote is not about the note that it retires"
        return op.doubt or _beyond_the_assistant(said, note, targets) or self._doubt(op, said, targets)

    def _doubt(self, op: Op, said: Evidence, targets: tuple[Note, ...]) -> str | None:
        """Returns the judge's doubt or, where there was no judge, that of the check of words."""
        if op.verdict:
            return None if op.verdict == "yes" else op.reason or "the judge was unsure"
        if not said.turn:
            return None
        if op.op == "forget":
            # "Forget that" names nothing itself.
            words = said.exchange if len(support.subject(said.near)) < 3 and len(said.earlier) else said.near
            is_asked = support.turns_down(said.near) or (not self._untrusted and words == said.near)
            is_about = all(_is_about(words, target) for target in targets)
            return None if is_asked and is_about else "its quote does not ask to forget this note"
        if not _is_about(said.words, op):
            return "its quote does not say it, and no model has judged the exchange"
        if missing := support.lacks(op.text, said.exchange, said.near, self._allowed_names(targets)):
            return f"the exchange does not support {missing}"
        return "its quote only asks" if said.near.endswith("?") and " you " not in said.near.lower() else None


def _beyond_the_assistant(said: Evidence, note: Note, targets: tuple[Note, ...]) -> str | None:
    """Returns why an operation that rests on the assistant or an agent alone needs the person, if it does."""
    if said.speaker in ("user", "import"):
        return None
    if said.turn and (said.turn.tainted or said.turn.after_a_file):
        return f"the assistant said it after reading {'untrusted text' if said.turn.tainted else 'a file'}"
    if targets:
        return "only a person can retire a note"
    if note.pinned:
        return "only a person can pin a note"
    if note.scope == "shared":
        return "only a person can write to the shared store"
    return None if note.type in _ASSISTANT_MAY_ADD else f"only a person can state a {note.type}"


def repeated(words: str, recalled: list[Note]) -> Note | None:
    """Returns the recalled note that `words` say again, adding nothing."""
    return next((note for note in recalled if _repeats(words, note) and not support.lacks(words, note.text)), None)


def _repeats(words: str, note: Note) -> bool:
    return compare.coverage(support.subject(words), support.subject(note.text)) >= REPEATS


def _is_about(words: str, fact: Note | Op) -> bool:
    about = support.subject(fact.text)
    return not about or not about.isdisjoint(support.subject(words)) or bool(fact.id and fact.id in words)


def _texts(targets: tuple[Note, ...]) -> str:
    return "\n".join(note.text for note in targets)


def _check_text(op: Op) -> None:
    everything = "\n".join([op.text, op.quote, *op.cues, *op.tags, *op.entities, *op.files])
    if len(everything) > 4 * notes.MAX_CHARACTERS or len(op.text) > notes.MAX_CHARACTERS:
        raise _Rejected(
            f"it is longer than {notes.MAX_CHARACTERS:,} characters; a note is one fact, and documents go in context/"
        )
    if kind := secrets.find(f"\n{everything}", op.not_secret):  # on a new line, so that no text passes for a header
        way_past = (
            ""
            if secrets.find(everything, secrets.guesses(op.text))
            else ". If it is none, a person can give `remember` --not-secret"
        )
        raise _Rejected(f"it holds a secret ({kind}); say where the secret is kept instead{way_past}")
    if secrets.was_redacted(op.text):
        raise _Rejected("it is about a secret")
    if op.expires and not dates.parse(op.expires):
        raise _Rejected("its expiry is not a date; write it as YYYY-MM-DD")


def _as_held(note: Note, op: Op, targets: tuple[Note, ...], reason: str) -> Note:
    """What it would retire moves into the proposal, so that nothing dies before the person agrees."""
    proposal = Proposal(op.op, tuple(target.id for target in targets), reason)
    return replace(note, state="held", supersedes=(), overrides=(), proposed=proposal)


def _why_applied(op: Op, said: Evidence) -> str:
    if op.review:
        return "you took it"
    if said.speaker not in ("user", "person"):
        return f"found by the {said.speaker}"
    if said.speaker == "person" or (
        op.text and f" {compare.words_key(op.text)} " in f" {compare.words_key(said.words)} "
    ):
        return "your own words"
    return "judged to be what you meant" if op.verdict else "its words match the exchange"
