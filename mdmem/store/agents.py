"""`agents/<name>/memory.md`: a list that one agent keeps, and all can read."""

import re
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from mdmem import disk
from mdmem.store.store import Store
from mdmem.text import one_line
from mdmem.text.compare import comparison_key

_ITEM = r"(?m)^[-*+] +(\S.*(?:\n[ \t]+\S.*)*)\n?"


class Line(NamedTuple):
    id: str
    agent: str
    text: str
    store: Store


def path_of(agent: str) -> str:
    return f"agents/{agent}/memory.md"


def owner_of(path: str) -> str | None:
    found = re.fullmatch(path_of("([^/]+)"), path)
    return found[1] if found else None


def line_of(store: Store, agent: str, words: str) -> Line:
    """Returns a Line whose id comes from its words, so one typed by hand has an id and the file stays a plain list."""
    digest = sha256(f"{store.scope}\0{agent}\0{comparison_key(words)}".encode("utf-8", "replace")).hexdigest()
    return Line(f"mem_{digest[:10]}", agent, one_line(words), store)


def lines_in(store: Store, agent: str, content: str) -> list[Line]:
    return [line_of(store, agent, words) for words in re.findall(_ITEM, content)]


def all_lines(store: Store) -> list[Line]:
    folder = disk.inside(store.root, "agents")
    names = sorted(path.name for path in folder.iterdir()) if folder and folder.is_dir() else []
    return [line for name in names for line in lines_in(store, name, store.read(path_of(name)))]


def with_line(content: str, line: Line) -> str:
    start = content.rstrip("\n") if content.strip() else f"# What {line.agent} keeps for itself\n"
    return f"{start}\n- {line.text}\n"


def without_line(content: str, line: Line) -> str:
    return without_items(content, lambda words: line_of(line.store, line.agent, words).id == line.id)


def items_in(content: str) -> dict[str, str]:
    """Returns each list item's words as written, by their comparison key."""
    return {comparison_key(words): words for words in re.findall(_ITEM, content)}


def without_items(content: str, should_remove: Callable[[str], bool]) -> str:
    return re.sub(_ITEM, lambda item: "" if should_remove(item[1]) else item[0], content)


def with_ids(store: Store, agent: str, content: str) -> str:
    """Returns the list with an id after each item, so that the agent can name a line to retire."""
    return re.sub(_ITEM, lambda item: f"- {item[1]} ({line_of(store, agent, item[1]).id[:10]})\n", content)
