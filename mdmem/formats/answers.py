"""The JSON object in a model's answer. The errors are worded for the model, which may be asked again."""

import json
import re
from typing import Any

from mdmem.errors import Refused
from mdmem.text import thinking


def parse(answer: str) -> dict[str, Any]:
    """Returns the object with its keys in lower case. Fences, prose and thinking around it are passed over."""
    answer = thinking.answer(answer)
    start = re.search(r'\{\s*["}]', answer)
    if not start or re.fullmatch(r"\s*(```\w*\s*)?\[\s*", answer[: start.start()]):
        raise Refused("it is not a JSON object")
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(answer, start.start())
    except json.JSONDecodeError as error:
        raise Refused(f"its JSON is broken at line {error.lineno}: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise Refused("its JSON nests too deeply or has too long a number") from error
    if re.search(r'\{\s*"\w+"\s*:', answer[end:]):  # a draft, then the real one: which is which cannot be told
        raise Refused("it is several JSON objects, not one")
    return lower_keys(value)


def lower_keys(value: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): item for key, item in value.items()}


def objects(found: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Returns the objects that are listed under `key`."""
    items = found.get(key)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Refused(f'it has no "{key}" list of objects')
    return list(map(lower_keys, items))


def string(found: dict[str, Any], key: str) -> str:
    value = found.get(key)
    if value is not None and not isinstance(value, str):
        raise Refused(f'"{key}" must be a string')
    return (value or "").replace("\0", "").encode("utf-8", "replace").decode().strip()


def strings(found: dict[str, Any], key: str) -> tuple[str, ...]:
    """Returns the strings under `key`, which may be one or a list."""
    value = found.get(key) or []
    return tuple(filter(None, (string({key: item}, key) for item in (value if isinstance(value, list) else [value]))))
