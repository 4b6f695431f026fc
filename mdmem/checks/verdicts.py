"""The checks that every operation meets, in order. The first that fits decides."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from mdmem.checks import evidence, support
from mdmem.checks.borrowing import Untrusted
from mdmem.checks.evidence import Evidence
from mdmem.checks.plan import Op
from mdmem.errors import NotFound, UsageError
from mdmem.formats import notes, transcripts
from mdmem.formats.notes import Note, Proposal
from mdmem.formats.transcripts import Transcript
from mdmem.store.workspace import Workspace, find_note
from mdmem.text import dates, one_line, orders, secrets

MOST_RETIREMENTS = 5
REPEATS = 0.8
_ASSISTANT_MAY_ADD = ("lesson", "project", "reference")
_STANDING = {
    "person": ("manual", "high"),
    "user": ("user_message", "high"),
    "assistant": ("assistant", "medium"),
    "agent": ("agent", "medium"),
    "import": ("import", "medium"),
    "untrusted": ("untrusted", "low"),
}


class Verdict(NamedTuple):
    op: Op
    status: str  # applied, duplicate, held or rejected
    reason: str
    note: Note | None = None  # the one to write, or the one that it duplicates
    targets: tuple[Note, ...] = ()


class _Rejected(Exception):
    pass


class Judge:
    """Judges operations in turn, each against memory as the ones before it will leave it."""

    def __init__(self, workspace: Workspace, known: list[Note], transcript: Transcript | None = None) -> None:
        self._workspace = workspace
        self._notes = list(known)
        self._transcript = transcript
        self._turns = transcripts.with_orders_marked(transcript.turns) if transcript else []
        self._untrusted = Untrusted(self._turns)
        self._retirements = 0

    def all(self, ops: Iterable[Op], speaker: str | None = None) -> list[Verdict]:
        """`speaker` is given for an operation that has no quote: person, agent, import or untrusted."""
        ops = list(ops)
        self._retirements = len({id for op in ops for id in self._retired_by(op)})
        return [self._recorded(self._judge(op, speaker)) for op in ops]

    def _retired_by(self, op: Op) -> list[str]:
        try:
            return [note.id for note in self._targets(op, by_person=False)]
        except _Rejected:
            return []

    def _judge(self, op: Op, speaker: str | None) -> Verdict:
        try:
            _check_text(op)
            targets = self._targets(op, by_person=speaker == "person")
            said = Evidence(speaker, op.text, op.text) if speaker else self._evidence(op, targets)
            note = self._note(op, said, targets)
            same = self._duplicate_of(note, "live", op)
            if same and op.op == "supersede" and same not in targets and same.scope == note.scope and not same.locked:
                targets += (same,)  # the new fact is known, but the old one must still go: one note replaces both
                note = self._note(op, said, targets)
            elif same:
                return Verdict(op, "duplicate", "it is known already", same)
            if not speaker and not op.review:
                self._check_support(op, said, targets)
        except _Rejected as rejection:
            return Verdict(op, "rejected", str(rejection))
        if said.speaker != "person" and orders.is_order(op.text):
            said = said._replace(speaker="untrusted", is_order=True)
        elif self._borrows_untrusted(op, said, targets):
            said = said._replace(speaker="untrusted")
        if said.speaker == "untrusted":
            note = replace(note, source="untrusted", confidence="low")
        if op.review == "dropped":
            return Verdict(op, "rejected", "you dropped it", _as_held(note, op, targets, "dropped in review"))
        reason = None if op.review or said.speaker == "person" else self._reason_to_hold(op, said, note, targets)
        if not reason:
            return Verdict(op, "applied", _why_applied(op, said), note, targets)
        if same := self._duplicate_of(note, "held", op):
            return Verdict(op, "duplicate", "it is waiting for review already", same)
        return Verdict(op, "held", reason, _as_held(note, op, targets, reason), targets)

    def _recorded(self, verdict: Verdict) -> Verdict:
        if verdict.status == "applied":
            gone = {note.id for note in verdict.targets if verdict.op.op != "add"}
            self._notes = [replace(note, state="dead") if note.id in gone else note for note in self._notes]
        if verdict.note and (verdict.status == "held" or (verdict.status == "applied" and verdict.op.op != "forget")):
            self._notes.append(verdict.note)
        return verdict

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
            words = "\n".join(note.text for note in targets)
            return Evidence("assistant", words, words)
        found = evidence.find(op.quote, self._turns)
        if not found:
            raise _Rejected("its quote is in no turn" if op.quote else "it has no quote")
        return found

    def _note(self, op: Op, said: Evidence, targets: tuple[Note, ...]) -> Note:
        replaced = targets if op.op != "add" else ()
        source, confidence = _STANDING[said.speaker]
        scope = replaced[0].scope if replaced else "project" if op.overrides else op.scope or "project"
        header = self._transcript.header if self._transcript else {}
        agent = header.get("agent") if isinstance(header.get("agent"), str) else None
        merged = targets if op.op == "merge" else ()
        expires = (dates.parse(op.expires) or "")[:10] or _last_expiry(merged)
        return Note(
            id=op.id or notes.new_id(),
            text=op.text if op.op != "forget" else "Forget: " + " ".join(note.text for note in targets),
            scope=self._workspace.store(scope).scope,
            type=op.type or (replaced[0].type if replaced else "project"),
            created=(said.turn and dates.parse(said.turn.time)) or dates.parse(op.created) or dates.now(),
            source="import" if "imported" in header and source == "user_message" else source,
            author=self._workspace.person.name,
            agent=agent or self._workspace.agent or "cli",
            confidence=confidence,
            durability="temporary" if expires else "durable",
            expires=expires or None,
            tags=notes.given_tags(op.tags) or tuple(dict.fromkeys(tag for note in replaced for tag in note.tags)),
            entities=op.entities or tuple(dict.fromkeys(entity for note in merged for entity in note.entities)),
            files=op.files or tuple(dict.fromkeys(file for note in merged for file in note.files)),
            supersedes=tuple(note.id for note in replaced),
            overrides=tuple(note.id for note in targets) if op.overrides else (),
            pinned=op.pinned or any(note.pinned for note in replaced),
            locked=any(note.locked for note in replaced),
            session=self._transcript.session if self._transcript and said.turn else None,
            turn=said.turn.number if said.turn else None,
            quote=one_line(op.quote) if said.turn else None,
        )

    def _duplicate_of(self, note: Note, state: str, op: Op) -> Note | None:
        """A project's note does not make a shared one needless: other projects cannot see it."""
        if op.op == "forget" and state == "live":
            return None
        in_reach = (other for other in self._notes if other.state == state and other.scope in (note.scope, "shared"))
        return notes.with_same_text(note.text, in_reach)

    def _allowed_names(self, targets: tuple[Note, ...]) -> str:
        """What a note may speak of although its quote does not."""
        return "\n".join([self._workspace.person.name, self._workspace.nearest.name, *(note.text for note in targets)])

    def _borrows_untrusted(self, op: Op, said: Evidence, targets: tuple[Note, ...]) -> bool:
        if op.review or op.op == "forget" or not said.turn or said.turn.tainted:
            return False
        phrases = [label for label in op.tags + op.entities + op.files if len(re.split(r"[\s-]+", label)) > 2]
        claim = "\n".join([op.text, *phrases])
        return self._untrusted.may_have_influenced(claim, f"{said.words}\n{self._allowed_names(targets)}")

    def _check_support(self, op: Op, said: Evidence, targets: tuple[Note, ...]) -> None:
        if op.op == "forget":
            return
        day = said.turn.time if said.turn else ""
        if missing := support.lacks(op.text, said.words, near=said.near, also=self._allowed_names(targets), day=day):
            raise _Rejected(
                f"{'the merged notes do' if op.op == 'merge' else 'the quoted turn does'} not support {missing}"
            )
        if said.turn and self._transcript:
            self._check_is_news(op, said, self._transcript, said.turn.number)

    def _check_is_news(self, op: Op, said: Evidence, transcript: Transcript, turn: int) -> None:
        given = {id for earlier in transcript.turns if earlier.number <= turn for id in earlier.given}
        # A transcript from another tool does not say what was given, so any live note may have been.
        recalled = [note for note in self._notes if note.id in given or (note.state == "live" and not given)]
        if said.speaker == "assistant" and (known := repeated(op.text, recalled)):
            raise _Rejected(f"it only repeats recalled memory ({known.id})")
        for note in self._notes:
            # Reading a conversation again must not bring back what the person has retired since.
            same_words = (note.session, note.turn) == (transcript.session, turn) and note.state == "dead"
            if (
                same_words
                and not (note.retired or "").endswith("undone")
                and support.share(op.text, note.text) >= REPEATS
            ):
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
        if any(dates.moment_of(target.created) > dates.moment_of(note.created) for target in targets):
            return "it would retire a note that is newer than its quote"
        if doubt := op.doubt or self._doubt(op, said, targets):
            return doubt
        if said.speaker in ("user", "import"):
            return None
        if said.turn and said.turn.tainted:
            return "the assistant said it after reading untrusted text"
        if note.pinned and not targets:
            return "only a person can pin a note"
        if not targets and note.type in _ASSISTANT_MAY_ADD and note.scope == "project":
            return None
        what = (
            "retire a note"
            if targets
            else "write to the shared store"
            if note.scope == "shared"
            else f"state a {note.type}"
        )
        return f"only a person can {what}"

    def _doubt(self, op: Op, said: Evidence, targets: tuple[Note, ...]) -> str | None:
        """A real quote does not make every use of it right."""
        if not said.turn or (said.speaker != "user" and targets):
            return None
        if op.op == "forget":
            asked = support.asks_to_forget(said.near) or not self._untrusted
            about = all(self._is_about(said, target) for target in targets)
            return None if asked and about else "its quote does not ask to forget this note"
        # A change of mind may share no word with the old note, so this is asked only where there is cause.
        if self._untrusted and not all(self._is_about(said, target) for target in targets):
            return "its quote is not about the note that it replaces"
        name = support.swapped_opening(op.text, said.near, f"{said.words}\n{self._allowed_names(targets)}")
        if name := name or support.swapped(op.text, said.near, self._allowed_names(targets)):
            return f"its quote does not say “{name}”"
        return "its quote only asks or supposes" if support.only_wonders(said.near) else None

    def _is_about(self, said: Evidence, target: Note) -> bool:
        words = said.near
        if said.turn and support.points_back(words):
            earlier = [turn for turn in self._turns if turn.number < said.turn.number][-2:]
            words = "\n".join([said.words, *(turn.text for turn in earlier if not turn.tainted)])
        return target.id in words or not support.subject(words).isdisjoint(support.subject(target.text))


def repeated(words: str, recalled: list[Note]) -> Note | None:
    """The recalled note that `words` say again, adding nothing."""
    return next(
        (
            note
            for note in recalled
            if support.share(words, note.text) >= REPEATS and not support.lacks(words, note.text)
        ),
        None,
    )


def _last_expiry(merged: tuple[Note, ...]) -> str:
    return max(note.expires or "" for note in merged) if merged and all(note.expires for note in merged) else ""


def _check_text(op: Op) -> None:
    everything = "\n".join([op.text, op.quote, *op.tags, *op.entities, *op.files])
    if len(everything) > 4 * notes.MAX_CHARACTERS or len(op.text) > notes.MAX_CHARACTERS:
        raise _Rejected(
            f"it is longer than {notes.MAX_CHARACTERS:,} characters; a note is one fact, and documents go in context/"
        )
    if kind := secrets.find(everything):
        raise _Rejected(f"it holds a secret ({kind}); say where the secret is kept instead")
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
    return "your own words" if said.speaker in ("user", "person") else f"found by the {said.speaker}"
