"""A plan: what a model, an agent or a script proposes to write."""

import re
from typing import Any, NamedTuple

from mdmem.errors import Refused
from mdmem.formats import answers, fields, notes
from mdmem.formats.summaries import Summary
from mdmem.store.store import SCOPES

OPS = ("add", "supersede", "forget", "merge")
MAX_OPS = 500
MAX_BYTES = 2 * 1024 * 1024


class Op(NamedTuple):
    op: str
    text: str = ""
    quote: str = ""
    type: str = ""
    scope: str = ""
    targets: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()  # as written: in lower case, a secret would no longer be recognised
    entities: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    expires: str = ""
    cues: tuple[str, ...] = ()
    # The rest is set by our own code, and never read from a plan.
    id: str = ""
    pinned: bool = False
    not_secret: tuple[str, ...] = ()  # digests of what the person says is no secret
    created: str = ""  # when an imported fact was first written down
    doubt: str = ""  # a reason to hold it whatever the checks say
    verdict: str = ""  # the judge's: yes, no or unsure; empty where there was no judge
    reason: str = ""  # for the verdict
    review: str = ""  # "taken", "edited" or "dropped", by a person
    first_text: str = ""  # what the model had written, if they edited it


class Plan(NamedTuple):
    session: str = ""
    through: int | None = None
    summary: Summary = Summary()
    ops: tuple[Op, ...] = ()
    closed: tuple[str, ...] = ()  # the open items of the handoff that the conversation settled
    passing: tuple[str, ...] = ()  # quotes of instructions that were for one reply

    def then(self, later: "Plan") -> "Plan":
        """Returns this plan joined with that for later turns. A step that those close is no longer next."""
        steps = tuple(step for step in self.summary.next if step not in later.closed) + later.summary.next
        summary = self.summary.then(later.summary)._replace(next=steps)
        lists = {name: getattr(self, name) + getattr(later, name) for name in ("ops", "closed", "passing")}
        return self._replace(summary=summary, **lists)


def parse(answer: str) -> Plan:
    """Tolerant of wrapping and of letter case, strict about meaning. The errors are for a model to act on."""
    found = answers.parse(answer)
    # Facts under another key would be dropped, and their turns marked as read.
    misplaced = any(value and isinstance(value, list | dict) for key, value in found.items() if key not in Plan._fields)
    if found.keys().isdisjoint(Plan._fields) or (misplaced and "ops" not in found):
        raise Refused('it has no "ops" list')
    ops, through = found.get("ops") or [], found.get("through")
    if not isinstance(ops, list) or len(ops) > MAX_OPS:
        raise Refused(f'"ops" must be a list of at most {MAX_OPS} operations')
    if through is not None and not re.fullmatch(r"\d{1,9}", str(through)):
        raise Refused('"through" must be the number of a turn')
    return Plan(
        answers.string(found, "session"),
        None if through is None else int(through),
        _summary(found.get("summary")),
        tuple(_op(number, op) for number, op in enumerate(ops, 1)),
        answers.strings(found, "closed"),
        answers.strings(found, "passing"),
    )


def _summary(value: Any) -> Summary:
    if not value:
        return Summary()
    if isinstance(value, str):
        value = {"done": value}
    if not isinstance(value, dict):
        raise Refused('"summary" must be an object')
    return Summary._make(answers.strings(answers.lower_keys(value), key) for key in Summary._fields)


def _op(number: int, value: Any) -> Op:
    if not isinstance(value, dict):
        raise Refused(f"operation {number} is not an object")
    found = answers.lower_keys(value)
    op = Op(
        op=_choice(number, found, "op", OPS) or "add",
        text=answers.string(found, "text"),
        quote=answers.string(found, "quote"),
        type=_choice(number, found, "type", notes.TYPES),
        scope=_choice(number, found, "scope", SCOPES),
        targets=fields.list_of(found.get("targets") or found.get("target")),
        overrides=fields.list_of(found.get("overrides")),
        tags=fields.list_of(found.get("tags")),
        entities=fields.list_of(found.get("entities")),
        files=fields.list_of(found.get("files")),
        expires=answers.string(found, "expires"),
        cues=fields.list_of(found.get("cues")),
    )
    if op.op == "forget":
        return op._replace(text="")
    if not op.text:
        raise Refused(f'operation {number} has no "text"')
    return op._replace(targets=()) if op.op == "add" else op


def _choice(number: int, found: dict[str, Any], key: str, choices: tuple[str, ...]) -> str:
    value = answers.string(found, key).lower()
    if value and value not in choices:
        raise Refused(f'operation {number} has "{key}": "{value[:30]}"; it must be one of {", ".join(choices)}')
    return value
