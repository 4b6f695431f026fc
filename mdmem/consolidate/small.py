"""Judging with a small model. It answers one narrow question at a time, and its yes or no is read as a probability."""

from collections.abc import Iterator

from mdmem import text
from mdmem.checks import support
from mdmem.checks.plan import Op, Plan
from mdmem.checks.rules import Ruling
from mdmem.consolidate import small_examples as examples
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.reader import Reader, by_example
from mdmem.documents import handoff
from mdmem.formats.notes import Note
from mdmem.recall import nearest
from mdmem.recall.likeness import likeness_to
from mdmem.recall.startup import in_force
from mdmem.store.workspace import Workspace
from mdmem.text import compare

CHANGE_OF_MIND = "it may be a change of mind"
SURE, SURE_NOT = 0.6, 0.3  # the chance of a yes; what lies between is held
_ALIKE, _SHARED_WORDS = 0.3, 0.25
_OUTDATED = 0.75  # a sentence that tells of any change gets a yes for notes on other things too
_COMPARED = 4  # older notes that each new one is set beside


def completed(reader: Reader, workspace: Workspace, piece: Piece, plan: Plan) -> Plan:
    """Returns a judged plan of bare notes with the changes of mind among them, and the open items that were closed."""
    return _with_changes_of_mind(reader, workspace, plan)._replace(closed=_closed(reader, workspace, piece))


def _with_changes_of_mind(reader: Reader, workspace: Workspace, plan: Plan) -> Plan:
    live = in_force(workspace.notes())
    ops = []
    for op in plan.ops:
        older = _outdated(reader, workspace, op, live) if op.verdict != "no" else None
        live = [note for note in live if note is not older]
        ops.append(_replacing(op, older) if older else op)
    return plan._replace(ops=tuple(ops))


def _outdated(reader: Reader, workspace: Workspace, op: Op, live: list[Note]) -> Note | None:
    if any(compare.comparison_key(note.text) == compare.comparison_key(op.text) for note in live):
        return None
    near = nearest.to_each(workspace, [f"{op.text} {op.quote}"], [note for note in live if not note.locked])
    said = max(op.text, op.quote, key=len)  # a note drops the words that tell of a change, and "yes" has none
    chances = {note: _chance_outdated(reader, note, said) for note in near[:_COMPARED]}
    least = _OUTDATED if reader.model.embedded else 0.5  # which is no answer at all, so the person is asked
    return max((note for note in chances if chances[note] >= least), key=chances.__getitem__, default=None)


def with_questions(workspace: Workspace, plan: Plan) -> Plan:
    """For a model that cannot tell what is outdated: asks the person of each note's closest rival, if it is close."""
    live = [note for note in in_force(workspace.notes()) if not note.locked]
    known = {compare.comparison_key(note.text) for note in live}
    new = {at: op for at, op in enumerate(plan.ops) if compare.comparison_key(op.text) not in known}
    pairs = [(closeness, at, note) for at, op in new.items() for note, closeness in _rivals(workspace, op, live)]
    replaced: dict[int, Note] = {}
    for _, at, note in sorted(pairs, key=lambda pair: -pair[0]):
        if at not in replaced and note not in replaced.values():
            replaced[at] = note
    ops = (_replacing(op, replaced[at]) if at in replaced else op for at, op in enumerate(plan.ops))
    return plan._replace(ops=tuple(ops))


def _rivals(workspace: Workspace, op: Op, live: list[Note]) -> Iterator[tuple[Note, float]]:
    """Yields the notes on a sentence's subject. Like meaning is not enough, unless the sentence tells of a change."""
    near = nearest.to_each(workspace, [op.text], live)[:_COMPARED]
    likeness = likeness_to(workspace, op.text, [note.text for note in near]) if support.narrows(op.text) else []
    for note, alike in zip(near, likeness or [0.0] * len(near), strict=True):
        shared = compare.overlap(support.subject(note.text), support.subject(op.text))
        if shared >= _SHARED_WORDS or alike >= _ALIKE:
            yield note, shared + alike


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
    turn = ruling.said and ruling.said.turn
    if op.text and op.type == "preference" and turn and turn.role == "user":
        question = examples.to_last(text.one_line(turn.text, 600))
        chances["is for more than one reply"] = reader.chance(
            by_example(examples.STANDING_TASK, examples.STANDING, question)
        )
    if ruling.targets and op.op != "merge":
        outdated = (_chance_outdated(reader, note, op.text or op.quote) for note in ruling.targets)
        chances["outdates that note"] = min(outdated)
    claim, chance = min(chances.items(), key=lambda pair: pair[1])
    word = "yes" if chance >= SURE else "no" if chance < SURE_NOT else "unsure"
    return word, f"the model gives it a {chance:.0%} chance that this {claim}"
