"""Learning with a small model. It cannot write a whole plan, but answers one narrow question at a time.

So it writes bare notes, and code finds their quotes. Each other question is a yes or no, read as a probability.
"""

from typing import Any

from mdmem import text
from mdmem.checks import support
from mdmem.checks.plan import Op, Plan
from mdmem.checks.rules import Ruling
from mdmem.consolidate import pieces
from mdmem.consolidate import small_examples as examples
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.reader import STRING, Reader, by_example, list_of, object_of, one_of
from mdmem.documents import handoff
from mdmem.formats import answers
from mdmem.formats.notes import TYPES, Note
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Turn
from mdmem.recall import nearest
from mdmem.recall.startup import in_force
from mdmem.store.workspace import Workspace
from mdmem.text import compare, dates

CHANGE_OF_MIND = "it may be a change of mind"
SURE, SURE_NOT = 0.7, 0.3  # the chance of a yes; what lies between is held
_COMPARED = 4  # older notes that each new one is set beside
_NOTE = {
    "turn": {"type": "integer"},
    "note": STRING | {"maxLength": 300},
    "type": one_of(TYPES),
    "about": one_of(["person", "project"]),
}
_SCHEMA = object_of({"notes": list_of(object_of(_NOTE), maxItems=6), "next": STRING | {"maxLength": 150}})


def request(piece: Piece) -> list[dict[str, Any]]:
    turns = [turn for turn in [*piece.before[-1:], *piece.turns] if not turn.tainted]
    dialogue = "\n".join(f"{turn.number} {pieces.spoken(turn)}" for turn in turns)
    return by_example(examples.NOTES_TASK, examples.NOTES, dialogue)


def plan(reader: Reader, workspace: Workspace, piece: Piece) -> Plan:
    turns = [turn for turn in piece.turns if not turn.tainted and turn.text.strip()]
    if not turns:
        return Plan()
    found = reader.parsed(request(piece), _SCHEMA, answers.parse, "a list of notes")
    ops = [_op(note, turns) for note in answers.objects(found, "notes") if answers.string(note, "note")]
    said = support.subject(" ".join(turn.text for turn in turns if turn.role == "user"))
    # With nothing to report it may invent a step, or take one from the assistant or an example.
    steps = tuple(
        step for step in answers.strings(found, "next") if compare.coverage(support.subject(step), said) >= 0.5
    )
    return completed(reader, workspace, piece, Plan(summary=Summary(next=steps), ops=tuple(ops)))


def _op(written: dict[str, Any], turns: list[Turn]) -> Op:
    """Returns an `add` that quotes the sentence with most of the note, by preference in the turn that it names."""
    note = answers.string(written, "note")
    claimed = support.subject(note)

    def fit(turn: Turn, sentence: str) -> float:
        is_named, is_theirs = turn.number == written.get("turn"), turn.role == "user"
        return compare.coverage(claimed, support.subject(sentence)) + 0.5 * is_named + 0.3 * is_theirs

    turn, quote = max(
        ((turn, sentence) for turn in turns for sentence in text.sentences(turn.text)), key=lambda pair: fit(*pair)
    )
    is_shared = written.get("about") == "person" and turn.role == "user"
    words = dates.with_days_named(note, turn.time)
    return Op(
        "add", words, text.clip(quote, 150), answers.string(written, "type"), "shared" if is_shared else "project"
    )


def completed(reader: Reader, workspace: Workspace, piece: Piece, plan: Plan) -> Plan:
    """Returns a plan of bare notes with the changes of mind among them, and the open items that were closed."""
    live = in_force(workspace.notes())
    ops = []
    for op in plan.ops:
        older = _outdated(reader, workspace, op, live)
        live = [note for note in live if note is not older]
        ops.append(_replacing(op, older) if older else op)
    return plan._replace(ops=tuple(ops), closed=_closed(reader, workspace, piece))


def _outdated(reader: Reader, workspace: Workspace, op: Op, live: list[Note]) -> Note | None:
    if any(compare.comparison_key(note.text) == compare.comparison_key(op.text) for note in live):
        return None
    near = nearest.to_each(workspace, [f"{op.text} {op.quote}"], [note for note in live if not note.locked])
    chances = {note: _chance_outdated(reader, note, op.text) for note in near[:_COMPARED]}
    return max((note for note in chances if chances[note] >= 0.5), key=chances.__getitem__, default=None)


def _replacing(op: Op, older: Note) -> Op:
    """Returns the operation as a change of mind. A small model only ever proposes one."""
    if (older.scope, op.scope, op.type) == ("shared", "project", "preference"):
        return op._replace(overrides=(older.id,), doubt=CHANGE_OF_MIND)
    return op._replace(op="supersede", targets=(older.id,), doubt=CHANGE_OF_MIND)


def _chance_outdated(reader: Reader, old: Note, new: str) -> float:
    question = examples.to_compare(text.one_line(old.text, 300), new)
    return reader.chance(by_example(examples.OUTDATED_TASK, examples.OUTDATED, question))


def _closed(reader: Reader, workspace: Workspace, piece: Piece) -> tuple[str, ...]:
    """Returns the open steps and faults that were settled, asking only of those that the person spoke of."""
    sentences = [sentence for turn in piece.turns if turn.role == "user" for sentence in text.sentences(turn.text)]
    closed = []
    for item in handoff.open_items(workspace, ("next", "blocked", "broke")):
        about = support.subject(item)
        if said := " ".join(sentence for sentence in sentences if not about.isdisjoint(support.subject(sentence))):
            question = examples.to_close(item, text.clip(said, 100))
            closed += [item] * (reader.chance(by_example(examples.DONE_TASK, examples.DONE, question)) >= SURE)
    return tuple(closed)


def verdict(reader: Reader, dialogue: str, ruling: Ruling) -> tuple[str, str]:
    """Returns yes, no or unsure with a reason, from whether the note is right and whether its target is outdated."""
    op, chances = ruling.op, {}
    if op.text:
        source = dialogue or "\n".join(f"Person: {note.text}" for note in ruling.targets)  # a merge has no turn
        request = by_example(examples.JUDGE_TASK, examples.JUDGED, examples.to_judge(source, op.text))
        chances["is what you meant, and lasts"] = reader.chance(request)
    if ruling.targets and op.op != "merge" and not op.doubt:
        outdated = (_chance_outdated(reader, note, op.text or op.quote) for note in ruling.targets)
        chances["outdates that note"] = min(outdated)
    claim, chance = min(chances.items(), key=lambda pair: pair[1])
    word = "yes" if chance >= SURE else "no" if chance < SURE_NOT else "unsure"
    return word, f"the model gives it a {chance:.0%} chance that this {claim}"
