"""Editing TOML one statement at a time.

tomlkit keeps comments, but writing a whole file with it gathers tables that lie apart. So it is
given only the statement that changes, and new tables go at the end of the file.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit

from mdmem.integrations.connect.document import Key, Unusable, get, nested, newline_of

_NAME = r"""(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')"""
_OPENING = re.compile(rf"[ \t]*(?P<brackets>\[{{0,2}})[ \t]*(?P<names>{_NAME}(?:[ \t]*\.[ \t]*{_NAME})*)")


class _Statement(NamedTuple):
    """A table's header or an assignment, in whole lines."""

    start: int
    end: int
    key: Key
    table: Key

    @property
    def is_header(self) -> bool:
        return self.key == self.table


def _statements(text: str) -> Iterator[_Statement]:
    table: Key = ()
    lengths: dict[Key, int] = {}
    start = 0
    for line in re.finditer(r"[^\n]*\n|[^\n]+", text):
        if not _is_whole(text[start : line.end()]):
            continue
        if opening := _OPENING.match(text, start):
            names = _names(opening["names"])
            if opening["brackets"]:
                table = _table(names, opening["brackets"] == "[[", lengths)
            yield _Statement(start, line.end(), table if opening["brackets"] else (*table, *names), table)
        start = line.end()


def _is_whole(lines: str) -> bool:
    """True if the lines are valid TOML, and so do not end in the middle of a string or an array."""
    try:
        tomllib.loads(lines)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _names(dotted: str) -> Key:
    names, level = [], tomllib.loads(f"{dotted} = 0")
    while level:
        [(name, level)] = level.items()
        names.append(name)
    return tuple(names)


def _table(names: Key, appends: bool, lengths: dict[Key, int]) -> Key:
    """Returns the key that a header names. In each array on its way, that is the last element so far."""
    key: Key = ()
    for depth, name in enumerate(names, 1):
        key = (*key, name)
        if appends and depth == len(names):
            lengths[key] = lengths.get(key, 0) + 1
        if key in lengths:
            key = (*key, lengths[key] - 1)
    return key


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({name: _inline(inner) for name, inner in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return tomlkit.item(value)


def _dotted(key: Key) -> str:
    return ".".join(tomlkit.key(part).as_string() for part in key if isinstance(part, str))


def _assignment(key: Key, value: Any) -> str:
    return f"{_dotted(key)} = {_inline(value).as_string()}\n"


def _section(key: Key, table: dict[str, Any]) -> str:
    arrays = {name: value for name, value in table.items() if isinstance(get(value, (0,)), dict)}
    header = f"[[{_dotted(key)}]]\n" if isinstance(key[-1], int) else f"[{_dotted(key)}]\n"
    lines = [_assignment((name,), value) for name, value in table.items() if name not in arrays]
    below = [_section((*key, name, 0), element) for name, array in arrays.items() for element in array]
    return "".join([header, *lines, *below])


class TomlText:
    def __init__(self, text: str) -> None:
        self._newline = newline_of(text)
        self._load(text, "it is not valid TOML")

    def _load(self, text: str, fault: str = "mdmem cannot add to its tables as they are written") -> None:
        try:
            self.data: dict[str, Any] = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"{fault} ({error})") from error
        self.text = text
        self._statements = list(_statements(text))

    def put(self, key: Key, value: Any) -> None:
        siblings = [statement for statement in self._under(key[:-1]) if len(statement.table) < len(key)]
        if assignment := self._assignment_of(key):
            self._edit(assignment, key, value)
        elif isinstance(value, dict) and len(key) > 1 and (isinstance(key[-1], int) or len(key) == 2 or not siblings):
            self._insert(len(self.text), ("\n" if self.text else "") + _section(key, value))
        elif siblings:
            self._insert(siblings[-1].end, _assignment(key[len(siblings[-1].table) :], value))
        elif len(key) == 1:  # it must come before every table, and after an editor's `#:schema` line
            self._insert(self.text.find("\n") + 1 if self.text.startswith("#:") else 0, _assignment(key, value))
        else:
            self.put(key[:-1], nested(key[-1:], value))

    def delete(self, key: Key) -> None:
        if get(self.data, key) is None:
            return None
        assignment = self._assignment_of(key)
        if assignment and assignment.key != key:
            return self._edit(assignment, key, None)
        text = self.text
        for statement in reversed(self._under(key)):
            before = text[: statement.start]
            if statement.is_header and before.endswith(("\n\n", "\n\r\n")):
                before = before[:-1].removesuffix("\r")
            text = before + text[statement.end :]
        return self._load(text)

    def prune(self, key: Key) -> None:
        """Deletes an empty table or array that lies inside an inline one."""
        # A table with no header is gone with its last entry, and one with a header is the person's.
        assignment = self._assignment_of(key)
        if assignment and assignment.key != key and get(self.data, key) in ({}, []):
            self.delete(key)

    def _under(self, key: Key) -> list[_Statement]:
        return [statement for statement in self._statements if statement.key[: len(key)] == key]

    def _assignment_of(self, key: Key) -> _Statement | None:
        """Returns the statement that assigns this value, or an inline table or array around it."""
        around = (statement for statement in self._statements if key[: len(statement.key)] == statement.key)
        return next((statement for statement in around if not statement.is_header), None)

    def _edit(self, assignment: _Statement, key: Key, value: Any) -> None:
        """Sets a value inside an assignment. TOML has no null, so None deletes."""
        document = tomlkit.parse(self.text[assignment.start : assignment.end])
        inner = key[len(assignment.table) :]
        while get(document, inner[:-1]) is None:
            inner, value = inner[:-1], nested(inner[-1:], value)
        parent = get(document, inner[:-1])
        if value is None:
            del parent[inner[-1]]
        elif inner[-1] == len(parent):
            parent.append(_inline(value))
        else:
            parent[inner[-1]] = _inline(value)
        self._load(self.text[: assignment.start] + document.as_string() + self.text[assignment.end :])

    def _insert(self, at: int, lines: str) -> None:
        lines = lines if self.text[at - 1 : at] in ("", "\n") else f"\n{lines}"
        self._load(self.text[:at] + lines.replace("\n", self._newline) + self.text[at:])
