"""`--method select`, for small models: the model only labels sentences, and the chosen ones are kept verbatim.

Asked for a whole plan, a small model invents facts. Asked for one word, it cannot.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from mdmem import text
from mdmem.checks import support
from mdmem.checks.plan import Op, Plan
from mdmem.consolidate.pieces import Piece
from mdmem.consolidate.planning import NotAPlan
from mdmem.consolidate.usage import Reader
from mdmem.errors import Progress
from mdmem.formats import notes
from mdmem.formats.notes import Note
from mdmem.formats.summaries import Summary
from mdmem.llm import Message
from mdmem.text import compare, dates, one_line
from mdmem.text.compare import comparison_key

CHANGE_OF_MIND = "it may be a change of mind"

_KEPT = {"preference": "preference", "decision": "decision", "fact": "project", "link": "reference"}
# Questions and hypotheticals are told in code: offered "hypothetical", a small model gives it to everything.
_LABELS = (*_KEPT, "request", "problem", "chat")
_TASK = """Label each sentence with one word.
preference: how the person always likes things done
decision: a choice or a rule that they have settled on
fact: something that stays true of them or their work
link: where something can be found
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
)

_QUESTION = (
    r"[?？]\W*$|^(?:how|what|whats|why|where|who|which"
    r"|can (?:you|u)|could (?:you|u)|would you|is (?:it|this|there)|are there|do (?:you|we|i)|does|should (?:i|we))\b"
)
_HYPOTHETICAL = (
    r"^(?:and |but |so )?(?:what if|if (?:i|we) (?:were|had|ever)|suppose|imagine|say we|"
    r"let'?s say|hypothetically|maybe|perhaps)\b"
    r"|\b(?:might|could maybe|thinking (?:out loud|about|of)|not sure|haven'?t decided|wonder)\b"
)
_PASSING = r"\b(?:for now|just this once|this time|right now|for today)\b"
_CHANGE = (
    r"\b(?:actually|instead|no longer|any ?more|changed? (?:my|our) minds?|switch(?:ed|ing)?|mov(?:ed|ing)"
    r"|from (?:now|here)|these days|now|gone over|scratch that"
    r"|correction|dropp(?:ed|ing)|replac(?:ed|ing)|after all|going forward)\b"
)
_THIS_PROJECT = (
    r"\b(?:(?:this|our|the) (?:project|repo|repository|codebase|app|service|site|team|package)|(?<!from )here|we|our)\b"
)
_EVERYWHERE = r"\b(?:everywhere|(?:any|every|all(?: of)?(?: my)?) (?:\w+ )?(?:projects?|repos?|repositor(?:y|ies)))\b"
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_A_PLACE = r"\w[./#]\w|\b(?:at|in|on|under)\b"
_NEXT = r"^(?:next(?: step| up| time)?|tomorrow|todo)\b|\bnext step is\b|\bstill (?:need|have) to\b"


def plan(reader: Reader, piece: Piece, live: list[Note], progress: Progress) -> Plan:
    found = list(_sentences(piece))
    ops: list[Op] = []
    known = list(live)
    asked, coming = [], []
    for done, (sentence, around, time) in enumerate(found):
        progress("Reading the conversation", done, len(found))
        lowered = sentence.lower()
        label = "next" if re.search(_NEXT, lowered) else _label(reader, sentence)
        older = _outdated(sentence, around, known)
        if label in ("request", "chat", "problem") and older and re.search(_CHANGE, lowered):
            label = "decision"  # "actually, use spaces" reads as a request
        if label in _KEPT:
            ops.append(_op(sentence, _KEPT[label], older)._replace(text=_with_dates(sentence, time)))
            known.append(Note(id=ops[-1].id, text=sentence, scope=ops[-1].scope))
        asked += [f"Asked: {sentence}"] if label == "request" else []
        coming += [sentence] if label == "next" else []
    progress("Reading the conversation", len(found), len(found))
    return Plan(
        piece.transcript.session, piece.through, Summary(done=tuple(asked[:3]), next=tuple(coming[-1:])), tuple(ops)
    )


def request_sizes(piece: Piece) -> list[int]:
    overhead = text.tokens(_TASK + "".join(example + label for example, label in _EXAMPLES))
    told_in_code = f"{_NEXT}|{_QUESTION}|{_HYPOTHETICAL}|{_PASSING}"
    asked = (sentence for sentence, *_ in _sentences(piece) if not re.search(told_in_code, sentence.lower()))
    return [overhead + text.tokens(sentence) for sentence in asked]


def _sentences(piece: Piece) -> Iterator[tuple[str, str, str]]:
    """Each of the person's own sentences, with the rest of its turn and the time."""
    for turn in piece.turns:
        if turn.role == "user":
            prose = re.sub(r"(?s)```.*?(?:```|\Z)|(?m:^>.*?$)|\[pasted text \d+[^\]\n]*\]", "\n", turn.text)
            for sentence in text.sentences(prose):
                if len(text.terms(sentence)) >= 2 and len(sentence) <= 600:
                    yield sentence.lstrip("-* "), prose, turn.time


def _with_dates(sentence: str, time: str) -> str:
    """Read a year later, "yesterday" needs its date beside it."""
    day = dates.parse(time)

    def dated(word: re.Match[str]) -> str:
        return f"{word[0]} ({date.fromisoformat((day or '')[:10]) + timedelta(_DAYS[word[0].lower()])})"

    return (
        re.sub(rf"(?ai)(?<!before )(?<!after )\b(?:{'|'.join(_DAYS)})\b(?!['’])", dated, sentence) if day else sentence
    )


def _label(reader: Reader, sentence: str) -> str:
    lowered = sentence.lower()
    if re.search(_QUESTION, lowered):
        return "question"
    if re.search(f"{_HYPOTHETICAL}|{_PASSING}", lowered):
        return "hypothetical"
    messages: list[Message] = [{"role": "system", "content": _TASK}]
    for example, label in _EXAMPLES:
        messages += [{"role": "user", "content": example}, {"role": "assistant", "content": label}]
    answer = reader.reply([*messages, {"role": "user", "content": sentence}], max_tokens=16, choices=_LABELS).text
    words = re.findall(r"[a-z]+", answer.lower())
    if not words or words[0] not in _LABELS:
        raise NotAPlan(
            f"{reader.model.name} answered “{one_line(answer, 60)}” when asked for a label. Try another --model."
        )
    if words[0] == "link" and not re.search(_A_PLACE, lowered):
        return "request"
    return str(words[0])


def _outdated(sentence: str, around: str, known: list[Note]) -> Note | None:
    """Shared words find the older note, and notes on the same topic too: it is only ever proposed."""
    said, signalled = support.subject(sentence), re.search(_CHANGE, around.lower())
    subjects = [(support.subject(note.text) - set(text.terms("actually mind changed")), note) for note in known]
    scored = [
        (compare.overlap(said, subject), note)
        for subject, note in subjects
        if comparison_key(note.text) != comparison_key(sentence)
    ]
    best, note = max(scored, key=lambda pair: pair[0], default=(0.0, None))
    return note if best >= (0.06 if signalled else 0.25) else None


def _op(sentence: str, type: str, older: Note | None) -> Op:
    lowered = sentence.lower()
    everywhere = re.search(_EVERYWHERE, lowered)
    here = re.search(_THIS_PROJECT, lowered) and not everywhere
    scope = "shared" if (type == "preference" and not here) or everywhere else "project"
    op = Op("add", sentence, sentence, type, scope, id=notes.new_id())
    if not older:
        return op
    if (
        older.scope == "shared"
        and re.search(r"\b(?:this (?:project|repo\w*|codebase)|(?<!from )here)\b", lowered)
        and here
    ):
        return op._replace(overrides=(older.id,), doubt=CHANGE_OF_MIND)
    return op._replace(op="supersede", targets=(older.id,), doubt=CHANGE_OF_MIND)
