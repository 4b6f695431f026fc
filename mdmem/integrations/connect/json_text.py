"""Editing JSON that may have comments and trailing commas.

`json` reads neither, and writing with it would lay out the whole file anew. So the text is parsed
only to learn where each value lies, and edits are splices.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from mdmem.integrations.connect.document import Key, Unusable, nested, newline_of

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_GAP = re.compile(rf"(?:[ \t\r\n]*(?P<comment>{_COMMENT}))*(?P<space>[ \t\r\n]*)", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass
class _Node:
    start: int
    end: int
    value: Any
    items: "list[_Item]" = field(default_factory=list)


@dataclass
class _Item:
    name: str | int
    gap: re.Match[str]  # the comments and white space before it
    node: _Node
    comma: int | None


def _gap(text: str, at: int) -> re.Match[str]:
    gap = _GAP.match(text, at)
    assert gap  # the pattern matches nothing too
    return gap


def _parse(text: str, start: int) -> _Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if not closer:
        value, end = _DECODER.raw_decode(text, start)
        return _Node(start, end, value)
    items: list[_Item] = []
    gap = _gap(text, start + 1)
    while not text.startswith(closer, gap.end()):
        if items and items[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, gap.end())
        name, at = _name(text, gap.end()) if closer == "}" else (len(items), gap.end())
        node = _parse(text, at)
        after = _gap(text, node.end)
        comma = after.end() if text.startswith(",", after.end()) else None
        items.append(_Item(name, gap, node, comma))
        gap = after if comma is None else _gap(text, comma + 1)
    values = {item.name: item.node.value for item in items}
    return _Node(start, gap.end() + 1, values if closer == "}" else list(values.values()), items)


def _name(text: str, at: int) -> tuple[str, int]:
    """Returns the name of the member at `at`, and where its value starts."""
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, at)
    name, end = _DECODER.raw_decode(text, at)
    colon = _gap(text, end).end()
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return name, _gap(text, colon + 1).end()


def _item(node: _Node, name: str | int) -> _Item | None:
    found = [item for item in node.items if item.name == name]
    if len(found) > 1:
        raise Unusable(f'it has "{name}" twice')
    return found[0] if found else None


class JsonText:
    def __init__(self, text: str) -> None:
        self._newline = newline_of(text)
        if _gap(text, 0).end() == len(text):
            text += (self._newline if text and not text.endswith("\n") else "") + "{}" + self._newline
        self._load(text)
        lead = self._root.items[0].gap["space"] if self._root.items else "\n"
        self._one_line = "\n" not in text[self._root.start : self._root.end] and bool(self._root.items)
        self._step = ("\n" in lead and lead.rpartition("\n")[2]) or "  "

    def _load(self, text: str) -> None:
        try:
            root = _parse(text, _gap(text, 0).end())
            if (rest := _gap(text, root.end).end()) < len(text):
                raise json.JSONDecodeError("Extra data", text, rest)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"it is not valid JSON ({error})") from error
        if not isinstance(root.value, dict):
            raise Unusable("it is not a JSON object")
        self.text, self._root = text, root
        self.data: dict[str, Any] = root.value

    def put(self, key: Key, value: Any) -> None:
        node = self._root
        for depth, name in enumerate(key):
            item = _item(node, name)
            if not item:
                return self._add(node, name, nested(key[depth + 1 :], value))
            node = item.node
        return self._splice((node.start, node.end, self._render(value, None)))

    def delete(self, key: Key) -> None:
        parent = self._node(key[:-1])
        item = parent and _item(parent, key[-1])
        if not parent or not item:
            return
        # What follows on the item's line must not be drawn up into a `//` comment.
        shares_line = self.text[item.node.end : item.node.end + 3].removeprefix(",")[:1] not in "\r\n"
        start = item.gap.end() if shares_line and item.gap["comment"] else item.gap.start("space")
        comma = parent.items[-2].comma if item.comma is None and len(parent.items) > 1 else item.comma
        self._splice((start, item.node.end, ""), *([] if comma is None else [(comma, comma + 1, "")]))

    def prune(self, key: Key) -> None:
        node = self._node(key)
        if node and node.value in ({}, []) and not self.text[node.start + 1 : node.end - 1].strip():
            self.delete(key)

    def _node(self, key: Key) -> _Node | None:
        node = self._root
        for name in key:
            if not (item := _item(node, name)):
                return None
            node = item.node
        return node

    def _add(self, parent: _Node, name: str | int, value: Any) -> None:
        """Appends an item to an object or list, after any comments, laid out like the item before it."""
        last = parent.items[-1] if parent.items else None
        tail = _gap(self.text, parent.start + 1 if not last else last.comma + 1 if last.comma else last.node.end)
        indent = self._indent_in(parent, tail)
        lead = (" " if last else "") if indent is None else self._newline + indent
        label = f"{json.dumps(name)}: " if isinstance(name, str) else ""
        added = lead + label + self._render(value, indent) + ("," if last and last.comma else "")
        at = tail.start("space")
        if not last and indent is not None and "\n" not in tail["space"]:
            self._splice((at, tail.end(), added + self._newline + self._indent_at(parent.start)))
        elif last and not last.comma and at > last.node.end:
            self._splice((last.node.end, last.node.end, ","), (at, at, added))
        else:
            self._splice((at, at, ("," if last and not last.comma else "") + added))

    def _indent_in(self, parent: _Node, tail: re.Match[str]) -> str | None:
        """Returns the indent for a new item of `parent`, or None where its items share a line."""
        if parent.items and "\n" in parent.items[-1].gap[0]:
            return self._indent_at(parent.items[-1].gap.end())
        if self._one_line or (parent.items and not tail["comment"]):
            return None
        return self._indent_at(parent.start) + self._step

    def _indent_at(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _render(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._step).replace("\n", self._newline + indent)

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)
