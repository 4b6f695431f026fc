"""`mdmem hook` and a plain `mdmem recall QUERY` run without loading Typer, which would take longer than the search.

Anything that is not understood here goes the usual way, so help and usage errors have one home.
"""

import sys
from itertools import pairwise
from typing import Any

from mdmem.cli import output
from mdmem.errors import UsageError

_FLAGS = {"--json": ("as_json", True), "--no-gate": ("gate", False), "--keyword": ("keyword", True)}


def run(arguments: list[str]) -> bool:
    if arguments[:1] != ["recall"]:
        return False
    words: list[str] = []
    options: dict[str, Any] = {}
    rest = iter(arguments[1:])
    for word in rest:
        if word in _FLAGS:
            options.update([_FLAGS[word]])
        elif word == "--budget" and (number := next(rest, "")).isdecimal():
            options["budget"] = int(number)
        elif word.startswith("-"):
            return False
        else:
            words.append(word)
    if words:
        recall(" ".join(words), **options)
    return bool(words)


def is_hook(arguments: list[str]) -> bool:
    words = [word for before, word in pairwise(["", *arguments]) if before not in ("-C", "--agent") and word[:1] != "-"]
    return words[:1] == ["hook"] and "--help" not in arguments and "-h" not in arguments


def hook(arguments: list[str], sent: bytes | None = None) -> None:
    from mdmem.integrations import hooks

    event, *unknown = sorted(arguments, key=lambda word: word not in hooks.EVENTS) or [""]
    if unknown:  # perhaps set up by a later version, and no reason to withhold the memory
        hooks.failed(event, UsageError(f"It does not take {' '.join(unknown)}. Run `mdmem connect` again."))
    if sent is None:
        sent = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    if answer := hooks.answer(event, sent):
        output.say(answer)


def recall(query: str, as_json: bool = False, **options: Any) -> None:
    from mdmem.cli import passages
    from mdmem.cli.progress import open_memory

    with open_memory() as memory:
        found = memory.recall(query, **options)
    if as_json:
        output.json(found)
    else:
        passages.show(found, explain=options.get("explain", False))
    if not found.text:
        sys.exit(1)
