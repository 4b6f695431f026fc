"""Measuring text in tokens, and cutting it to size."""

import re

from mdmem.text.words import CJK


def width(text: str) -> int:
    """Returns the size of `text` in quarters of a token: one for a character, four for a CJK character."""
    if text.isascii() or max(text) < "\u3040":
        return len(text)
    return len(text) + 3 * len(re.findall(f"[{CJK}]", text))


def tokens(text: str) -> int:
    return -(-width(text) // 4)


def clip(text: str, budget: int) -> str:
    """Returns the longest start of `text` within `budget` tokens, cut at a line end if its second half has one."""
    if tokens(text) <= budget:
        return text
    text = text[: max(4 * budget, 0)]
    while text and tokens(text) > budget:
        text = text[: len(text) * 4 * budget // width(text)]
    return text[: text.rfind("\n")] if text.rfind("\n") > len(text) // 2 else text


def one_line(text: str, length: int = 10**6) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"
