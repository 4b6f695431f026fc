"""`--method select`: the model only labels the person's sentences, and the chosen ones are kept word for word."""

import re
from collections.abc import Iterator

from mdmem import text
from mdmem.checks.plan import Op, Plan
from mdmem.consolidate import small
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.reader import Reader, by_example
from mdmem.errors import Unanswered
from mdmem.formats.summaries import Summary
from mdmem.llm import Message
from mdmem.store.workspace import Workspace
from mdmem.text import dates

_KEPT = {"preference": "preference", "decision": "decision", "fact": "project", "link": "reference"}
_LABELS = (*_KEPT, "plan", "request", "problem", "chat")
_TASK = """Label each sentence with one word.
preference: how the person always likes things done
decision: a choice or a rule that they have settled on
fact: something that stays true of them or their work
link: where something can be found
plan: the step that they will take next
request: a task to do now
problem: something that is going wrong at the moment
chat: small talk or a passing remark"""
_EXAMPLES = (
    ("Write a function that parses the header.", "request"),
    ("I like short answers with the code first.", "preference"),
    ("ok that looks about right to me", "chat"),
    ("We went with Redis for the job queue because we already run it.", "decision"),
    ("the build is failing again this morning", "problem"),
    ("Our customers are mostly schools with slow connections.", "fact"),
    ("long week, I need a coffee", "chat"),
    ("The runbook lives at https://wiki.example.com/runbook", "link"),
    ("never put emojis in my commit messages", "preference"),
    ("dont bother with tests, just make the second paragraph shorter", "request"),
    ("the old press can only print A3, which is a pain", "fact"),
    ("hm, odd, ill have another look after lunch", "chat"),
    ("invoices go out on the first of the month, the accountant insists", "decision"),
    ("working on the login page at the moment", "chat"),
    ("btw backups have to stay encrypted, it's in the contract", "fact"),
    ("rename that variable and run it again", "request"),
    ("tomorrow I will wire up the export button", "plan"),
)
_THIS_PROJECT = (
    r"\b(?:(?:this|our|the) (?:project|repo|repository|codebase|app|service|site|team|package)|(?<!from )here|we|our)\b"
)
_EVERYWHERE = r"\b(?:everywhere|(?:any|every|all(?: of)?(?: my)?) (?:\w+ )?(?:projects?|repos?|repositor(?:y|ies)))\b"


def plan(reader: Reader, workspace: Workspace, piece: Piece) -> Plan:
    found, ops, steps = list(_sentences(piece)), [], []
    for done, (sentence, time) in enumerate(found):
        workspace.progress("Reading the conversation", done, len(found))
        label = _label(reader, sentence)
        if label in _KEPT:
            ops.append(
                Op("add", dates.with_days_named(sentence, time), sentence, _KEPT[label], _scope(sentence, label))
            )
        steps += [sentence] if label == "plan" else []
    workspace.progress("Reading the conversation", 1, 1)
    return small.completed(reader, workspace, piece, Plan(summary=Summary(next=tuple(steps[-1:])), ops=tuple(ops)))


def requests(piece: Piece) -> list[list[Message]]:
    return [by_example(_TASK, _EXAMPLES, sentence) for sentence, _ in _sentences(piece)]


def _sentences(piece: Piece) -> Iterator[tuple[str, str]]:
    """Yields each of the person's own sentences that is no question, with the time of its turn."""
    for turn in piece.turns:
        prose = re.sub(r"(?s)```.*?(?:```|\Z)|(?m:^>.*?$)|\[pasted text \d+[^\]\n]*\]", "\n", turn.text)
        for sentence in text.sentences(prose) if turn.role == "user" else ():
            if len(text.terms(sentence)) >= 2 and len(sentence) <= 600 and not sentence.endswith(("?", "？")):
                yield sentence.lstrip("-* "), turn.time


def _label(reader: Reader, sentence: str) -> str:
    answer = reader.reply(by_example(_TASK, _EXAMPLES, sentence), max_tokens=16, choices=_LABELS).text
    label = next(iter(re.findall(r"[a-z]+", answer.lower())), "")
    if label not in _LABELS:
        raise Unanswered(
            f"{reader.model.name} answered “{text.one_line(answer, 60)}” when asked for a label. Try another --model."
        )
    return str(label)


def _scope(sentence: str, label: str) -> str:
    is_personal = label == "preference" and not re.search(_THIS_PROJECT, sentence.lower())
    return "shared" if is_personal or re.search(_EVERYWHERE, sentence.lower()) else "project"
