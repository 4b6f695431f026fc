"""Receipts, by which `connect --remove` restores a settings file byte for byte.

Once our entries are out, nothing shows whether an empty `"hooks": {}`, the last line end or the
file itself was there before. A receipt records that difference alone, never a copy of the file, and
counts only while the rest of the file is as it was.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from mdmem import config, disk

_WORDS = re.compile(r"\w+|\W")


def keep(file: Path, original: str | None, stripped: str | None) -> None:
    """Records how `original` differs from `stripped`, which is what removing our entries leaves. None is no file."""
    if original is None or original == stripped:
        return drop(file)
    receipt = {"of": _digest(stripped or ""), "splices": _splices(stripped or "", original)}
    config.home().mkdir(mode=0o700, parents=True, exist_ok=True)
    return disk.write(_path(file), json.dumps(receipt).encode(), mode=0o600)


def restore(file: Path, stripped: str | None) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):  # without a receipt, `stripped` serves as well
        receipt = json.loads(_path(file).read_bytes())
        if receipt["of"] == _digest(stripped or ""):
            words = _WORDS.findall(stripped or "")
            for start, end, text in reversed(receipt["splices"]):
                words[start:end] = [text]
            return "".join(words)
    return stripped


def drop(file: Path) -> None:
    _path(file).unlink(missing_ok=True)


def _splices(stripped: str, original: str) -> list[tuple[int, int, str]]:
    old, new = _WORDS.findall(stripped), _WORDS.findall(original)
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    edits = SequenceMatcher(None, old, new).get_opcodes()
    return [(head + a, head + b, "".join(new[c:d])) for kind, a, b, c, d in edits if kind != "equal"]


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _path(file: Path) -> Path:
    return config.home() / "state" / "connect" / f"{_digest(os.fspath(file))[:32]}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
