"""YAML fields, in note headers and settings files.

Values are read as strings, since YAML's own guesses turn `0123` into 83 and `NO` into false.
Edits replace the lines of one field, since a round trip would lose comments and layout.
"""

import re
from collections.abc import Mapping
from typing import Any

from mdmem.errors import Refused

MAX_CHARACTERS = 256 * 1024
MAX_DEPTH = 20

Fields = dict[str, Any]

QUOTES = " \"'“”‘’"  # editors curl them, and YAML then takes them for text
_NOTHING = ("", "~", "null", "Null", "NULL")


def load(text: str) -> Fields:
    """Returns the fields in `text`, under lower-case keys. Empty ones are left out."""
    if len(text.lstrip("\n")) > MAX_CHARACTERS:
        raise Refused(f"its YAML is longer than {MAX_CHARACTERS // 1024} KB")
    import yaml

    try:
        value = _build(yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise Refused(f"its YAML is not valid{where}: {getattr(error, 'problem', 'bad character')}") from error
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise Refused("its YAML is not a set of `key: value` lines")
    return value


def _build(events: Any) -> Any:
    """Builds the value from the parser's events, so that aliases and deep nesting are refused before they expand."""
    stack: list[list[Any]] = [[]]
    for event in events:
        kind = type(event).__name__
        if kind == "ScalarEvent":
            stack[-1].append(None if not event.style and event.value in _NOTHING else event.value)
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            stack.append([])
            if len(stack) - 1 > MAX_DEPTH:
                raise Refused(f"its YAML nests deeper than {MAX_DEPTH} levels")
        elif kind == "SequenceEndEvent":
            items = stack.pop()
            stack[-1].append([item for item in items if item is not None])
        elif kind == "MappingEndEvent":
            items = stack.pop()
            stack[-1].append(_mapping(items))
        elif kind == "AliasEvent":
            raise Refused("its YAML uses an alias (*name); write the value out")
    documents = [document for document in stack[0] if document is not None]
    if len(documents) > 1:
        raise Refused("its YAML has a --- line between its fields; take that out")
    return documents[0] if documents else None


def _mapping(items: list[Any]) -> Fields:
    found: Fields = {}
    for written, value in zip(items[::2], items[1::2], strict=True):
        key = str(written).strip().lower()
        if value is not None and found.setdefault(key, value) != value:
            raise Refused(f"its YAML gives `{key[:40]}` two values; keep one")
    return found


def text_of(value: Any) -> str | None:
    if isinstance(value, list):
        value = " ".join(item for item in value if isinstance(item, str))
    return (value.strip() or None) if isinstance(value, str) else None


def list_of(value: Any) -> tuple[str, ...]:
    """Returns the items of a list, however it was spelled: YAML, one value, comma-separated or JSON in a string."""
    items = value if isinstance(value, list | tuple) else [value]
    words = []
    for item in items:
        if isinstance(item, str) and (item is value or item.startswith('["')):
            words += [part.strip().strip(QUOTES) for part in re.sub(r"^\s*\[(?!\[)|(?<!\])\]\s*$", "", item).split(",")]
        elif isinstance(item, str):
            words.append(item.strip())
        elif isinstance(item, list):  # an unquoted [[wikilink]]
            words += list_of(item)
    return tuple(dict.fromkeys(word for word in words if word))


def flag_of(value: Any) -> bool:
    return isinstance(value, str) and value.strip().strip(QUOTES).lower() in ("true", "yes", "on", "y", "1")


def is_flag(value: Any) -> bool:
    no = isinstance(value, str) and value.strip().strip(QUOTES).lower() in ("false", "no", "off", "n", "0", "")
    return value is None or no or flag_of(value)


def dump(fields: Mapping[str, Any]) -> str:
    """Returns the fields as YAML, one line each. Empty ones are left out."""
    return "".join(_line(key, value) for key, value in fields.items() if value not in (None, False, (), [], ""))


def _line(key: str, value: Any) -> str:
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d(T[\d:]+[+-][\d:]+)?", value):
        return f"{key}: {value}\n"  # a bare date stays a date to Obsidian; PyYAML would quote it
    from frontmatter.default_handlers import YAMLHandler

    plain = list(value) if isinstance(value, tuple) else value
    flow = None if isinstance(plain, list | dict) else False
    return f"{YAMLHandler().export({key: plain}, default_flow_style=flow, width=10**6, sort_keys=False)}\n"


def split(text: str) -> list[str]:
    """Returns the lines of each top-level field, without parsing, so that it works on a broken header too."""
    return re.split(r"(?m)^(?=[\w\"'])", text)


def edit(text: str, changes: Mapping[str, Any]) -> str:
    """Returns a header with only these fields' lines replaced, and comment lines kept. None removes a field."""
    if text.lstrip().startswith("{"):  # JSON-style: there are no lines to keep apart
        text = dump(load(text))
    new = {key: dump({key: value}) for key, value in changes.items()}
    edited = []
    for lines in split(text):
        key = lines.partition(":")[0].strip(" \t\"'").lower()
        edited.append(new.pop(key, "") + "".join(re.findall(r"(?m)^#.*\n", lines)) if key in changes else lines)
    return "".join([*edited, *new.values()])
