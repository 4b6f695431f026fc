"""Choosing what to keep one sentence at a time. Asked for a whole plan, a small model keeps everything.

The model labels each sentence. `--method select` keeps the chosen ones word for word; `--method plan` has a small
model reword each so that it stands alone, which lets it keep an agreement, or a trap that the assistant found.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mdmem import text
from mdmem.checks.plan import Op, Plan
from mdmem.consolidate import small_examples as examples
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.reader import Reader, by_example
from mdmem.errors import Unanswered
from mdmem.formats.summaries import Summary
from mdmem.formats.transcripts import Turn
from mdmem.llm import Message, Model
from mdmem.store.workspace import Workspace
from mdmem.text import dates

# The type of note for each label that is kept.
_KEPT = {"preference": "preference", "decision": "decision", "fact": "project", "link": "reference"}
_TYPES = _KEPT | {"trap": "lesson"}
_LABELS = (*_KEPT, "plan", "request", "problem", "idea", "chat")
_LIKELY = 0.7  # the chance of a label, or of all that are kept, from which a sentence goes on to the judge
_LIKELY_IF_TINY = 0.25  # such a model spreads its guesses over all the labels
_CONTEXT, _SHORT = 400, 24  # characters
_THIS_PROJECT = (
    r"\b(?:(?:this|our|the) (?:project|repo|repository|codebase|app|service|site|team|package)|(?<!from )here|we|our)\b"
)
_EVERYWHERE = r"\b(?:everywhere|(?:any|every|all(?: of)?(?: my)?) (?:\w+ )?(?:projects?|repos?|repositor(?:y|ies)))\b"


class _Sentence(NamedTuple):
    words: str  # or all that is read of a reply
    turn: Turn
    # The reply that it answers, if it is too short to stand alone. A small model mixes any other context into its note.
    before: str = ""

    @property
    def request(self) -> list[Message]:
        if self.turn.role != "user":
            return by_example(examples.TRAP_TASK, examples.TRAPS, self.words)
        shown = f"[Assistant: {self.before}] " * bool(self.before) + self.words
        return by_example(examples.LABEL_TASK, examples.LABELLED, shown)


def rewords(model: Model | None, method: str) -> bool:
    return method != "select" and not (model and model.is_tiny)


def plan(reader: Reader, workspace: Workspace, piece: Piece, reword: bool) -> Plan:
    # One kind of question after another, so that the model reads each kind's examples once.
    found = sorted(_sentences(piece, reword), key=lambda sentence: sentence.turn.role != "user")
    labelled = []
    for done, sentence in enumerate(found):
        workspace.progress("Reading the conversation", done, len(found))
        labelled.append((sentence, _label(reader, sentence)))
    kept = [(sentence, _verbatim(sentence, _TYPES[label])) for sentence, label in labelled if label in _TYPES]
    ops = tuple(_reworded(reader, sentence, op) if reword else op for sentence, op in kept)
    workspace.progress("Reading the conversation", 1, 1)
    steps = [dates.with_days_named(said.words, said.turn.time) for said, label in labelled if label == "plan"]
    return Plan(summary=Summary(next=tuple(steps[-1:])), ops=ops)


def _label(reader: Reader, sentence: _Sentence) -> str | None:
    """Returns a lasting label or "plan", if the model is sure enough."""
    if sentence.turn.role != "user":
        return "trap" if reader.chance(sentence.request) >= 0.5 else None
    odds = reader.odds(sentence.request, _LABELS)
    if not any(odds.values()) and not reader.model.embedded:  # which is bound to the labels, and only unsure
        answer = text.one_line(reader.last_answer, 60)
        raise Unanswered(f"{reader.model.name} answered “{answer}” when asked for a label. Try another --model.")
    if sum(odds[label] for label in _KEPT) >= (_LIKELY_IF_TINY if reader.model.is_tiny else _LIKELY):
        return max(_KEPT, key=odds.__getitem__)
    return "plan" if odds["plan"] >= _LIKELY else None


def requests(piece: Piece, reword: bool) -> list[list[Message]]:
    return [sentence.request for sentence in _sentences(piece, reword)]


def _sentences(piece: Piece, reword: bool) -> Iterator[_Sentence]:
    """Yields the person's sentences that are no questions and, if they can be reworded, short answers and replies."""
    before = "".join(turn.text for turn in piece.before if not turn.tainted)
    for turn in piece.turns:
        prose = re.sub(r"(?s)```.*?(?:```|\Z)|(?m:^>.*?$)|\[pasted text \d+[^\]\n]*\]", "\n", turn.text)
        if turn.role != "user":
            before = "" if turn.tainted else text.one_line(prose, _CONTEXT)
            yield from [_Sentence(before, turn)] if reword and before else ()
            continue
        for at, words in enumerate(sentence.lstrip("-* ") for sentence in text.sentences(prose)):
            is_an_answer = reword and bool(before) and not at and len(words) <= _SHORT
            if (len(text.terms(words)) >= 2 or is_an_answer) and len(words) <= 600 and not words.endswith(("?", "？")):
                yield _Sentence(words, turn, text.one_line(before, _CONTEXT) if is_an_answer else "")
            before = words


def _verbatim(sentence: _Sentence, type: str) -> Op:
    words = sentence.words.lower()
    is_shared = (type == "preference" and not re.search(_THIS_PROJECT, words)) or re.search(_EVERYWHERE, words)
    note = dates.with_days_named(sentence.words, sentence.turn.time)
    return Op("add", note, sentence.words, type, "shared" if is_shared else "project")


def _reworded(reader: Reader, sentence: _Sentence, op: Op) -> Op:
    request = by_example(examples.NOTE_TASK, examples.NOTED, examples.to_note(sentence.before, sentence.words))
    reply = reader.reply(request, max_tokens=120)
    written = re.fullmatch(r"(?:([a-z]+): +)?(.+)", reply.text.strip().partition("\n")[0])
    if not written or reply.cut:
        return op
    note = dates.with_days_named(written[2], sentence.turn.time)
    if sentence.turn.role != "user":
        said = set(text.terms(note))
        quote = max(text.sentences(sentence.turn.text), key=lambda words: len(said.intersection(text.terms(words))))
        return op._replace(text=note, quote=quote, scope="project")
    is_personal = written[1] == "person" and not re.search(_THIS_PROJECT, sentence.words.lower())
    return op._replace(text=note, scope="shared" if is_personal else op.scope)
