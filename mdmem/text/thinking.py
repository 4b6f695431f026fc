"""Telling a model's thinking from its answer, where a server sends both as one text."""

import json
import re
from contextlib import suppress

# How each family of models opens its thinking, and how it closes it.
_MARKS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
    "<|start|>assistant<|channel|>analysis": "<|channel|>final<|message|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
}
_CLOSED_BY = {opening.lower(): closing for opening, closing in _MARKS.items()}
_CLOSING = "|".join(map(re.escape, _MARKS.values()))


def answer(text: str) -> str:
    """Returns `text` without the thinking in it. Thinking that was never closed leaves no answer."""
    for opening in re.finditer(rf"(?im)^[ \t]*({'|'.join(map(re.escape, _MARKS))})", text):
        before = text[: opening.start()]
        closing = re.compile(re.escape(_CLOSED_BY[opening[1].lower()]), re.IGNORECASE).search(text, opening.end())
        if not before.strip():
            return answer(text[closing.end() :].lstrip()) if closing else ""
        if closing and not before.count("```") % 2:  # it paused to think again
            return answer(before + text[closing.end() :].lstrip())
    end = _end_of_unopened(text)
    return answer(text[end:].lstrip()) if end else text


def so_far(text: str, unopened: bool) -> str:
    """Returns what can be shown of a reply so far. With `unopened`, thinking may lack its opening mark."""
    may_be_opening = any(mark.startswith(text.lstrip().lower()) for mark in _CLOSED_BY)
    if may_be_opening or (unopened and not re.search(_CLOSING, text)):
        return ""
    return answer(text)


def _end_of_unopened(text: str) -> int:
    """Returns where thinking ends whose opening mark was in the prompt, as some chat templates have it; else 0."""
    closing = re.search(_CLOSING, text)
    if not closing:
        return 0
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return 0  # the mark is in one of its strings
    before, after = text[: closing.start()], text[closing.end() :]
    in_code = before.count("```") % 2 or before.rpartition("\n")[2].count("`") % 2
    in_a_sentence = before.endswith((" ", '"', "'")) and re.match(r"""["'.,]| [a-z]""", after)
    opened = any(mark in before for mark, end in _MARKS.items() if end == closing[0])
    return 0 if in_code or in_a_sentence or (opened and not after.startswith(("\n", "{"))) else closing.end()
