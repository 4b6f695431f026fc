"""A plan: what a model, an agent or a script proposes to write."""

import json
import re
from typing import Any, NamedTuple

from mdmem.errors import Refused
from mdmem.formats import fields, notes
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
    # The rest is set by our own code, and never read from a plan.
    id: str = ""
    pinned: bool = False
    created: str = ""  # when an imported fact was first written down
    doubt: str = ""  # a reason to hold it whatever the checks say
    review: str = ""  # "taken" or "dropped", by a person


class Plan(NamedTuple):
    session: str = ""
    through: int | None = None
    summary: Summary = Summary()
    ops: tuple[Op, ...] = ()


def parse(answer: str) -> Plan:
    """Tolerant of wrapping and of letter case, strict about meaning. The errors are for a model to act on."""
    found = _lower_keys(_json(answer))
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
        _text(found, "session"),
        None if through is None else int(through),
        _summary(found.get("summary")),
        tuple(_op(number, op) for number, op in enumerate(ops, 1)),
    )


def _json(answer: str) -> dict[str, Any]:
    """Models wrap JSON in fences, prose and thinking."""
    answer = answer.rpartition("</think>")[2] if answer.lstrip().startswith("<think>") else answer
    start = re.search(r'\{\s*["}]', answer)
    if not start or re.fullmatch(r"\s*(```\w*\s*)?\[\s*", answer[: start.start()]):
        raise Refused("it is not a JSON object")
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(answer, start.start())
    except json.JSONDecodeError as error:
        raise Refused(f"its JSON is broken at line {error.lineno}: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise Refused("its JSON nests too deeply or has too long a number") from error
    if re.match(r'[\s,]*\{\s*"', answer[end:]):
        raise Refused("it is several JSON objects, not one")
    return dict(value)


def _lower_keys(value: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): item for key, item in value.items()}


def _text(found: dict[str, Any], key: str) -> str:
    value = found.get(key)
    if value is not None and not isinstance(value, str):
        raise Refused(f'"{key}" must be a string')
    return (value or "").replace("\0", "").encode("utf-8", "replace").decode().strip()


def _summary(value: Any) -> Summary:
    if not value:
        return Summary()
    if isinstance(value, str):
        value = {"done": value}
    if not isinstance(value, dict):
        raise Refused('"summary" must be an object')
    parts = [_lower_keys(value).get(key) or [] for key in Summary._fields]
    lists = [part if isinstance(part, list) else [part] for part in parts]
    return Summary._make(tuple(filter(None, (_text({"summary": item}, "summary") for item in part))) for part in lists)


def _op(number: int, value: Any) -> Op:
    if not isinstance(value, dict):
        raise Refused(f"operation {number} is not an object")
    found = _lower_keys(value)
    op = Op(
        op=_choice(number, found, "op", OPS) or "add",
        text=_text(found, "text"),
        quote=_text(found, "quote"),
        type=_choice(number, found, "type", notes.TYPES),
        scope=_choice(number, found, "scope", SCOPES),
        targets=fields.list_of(found.get("targets") or found.get("target")),
        overrides=fields.list_of(found.get("overrides")),
        tags=fields.list_of(found.get("tags")),
        entities=fields.list_of(found.get("entities")),
        files=fields.list_of(found.get("files")),
        expires=_text(found, "expires"),
    )
    if not op.text and op.op != "forget":
        raise Refused(f'operation {number} has no "text"')
    return op._replace(targets=()) if op.op == "add" else op


def _choice(number: int, found: dict[str, Any], key: str, choices: tuple[str, ...]) -> str:
    value = _text(found, key).lower()
    if value and value not in choices:
        raise Refused(f'operation {number} has "{key}": "{value[:30]}"; it must be one of {", ".join(choices)}')
    return value
