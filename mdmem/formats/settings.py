"""The settings files, config.yaml and mdmem.yaml: reading them quickly, and editing them with their comments kept."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdmem import disk
from mdmem.formats import fields


def load(data: bytes, cache: Path) -> fields.Fields:
    """Returns the fields of a settings file. Cached, since importing the parsers would double a recall's time."""
    return disk.cached(cache, data, lambda: fields.load(disk.decode(data))) if data else {}


def edit(text: str, changes: Mapping[str, Any]) -> str:
    """Returns `text` with these settings changed. None removes one, and a list's unchanged entries stay as written."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.util import load_yaml_guess_indent

    yaml, output, before = YAML(), io.StringIO(), fields.load(text)
    yaml.preserve_quotes = True
    yaml.width = 10**6
    try:
        document, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
    except YAMLError:  # it is stricter than our reading, of tabs and repeated keys; the values are written anew
        document, indent, offset = dict(before), None, None
    if offset:
        yaml.indent(sequence=indent, offset=offset)
    document = document or {}
    for name, value in changes.items():
        key = next((key for key in document if str(key).lower().replace("-", "_") == name), name)
        if value in (None, []):
            document.pop(key, None)
        elif isinstance(value, list) and isinstance(document.get(key), list):
            _change_entries(document[key], list(before[str(key).lower()]), value)
        else:
            document[key] = value
    if document:
        yaml.dump(document, output)
    return _with_comments_of(text, output.getvalue())


def _change_entries(written: list[Any], old: list[Any], new: list[Any]) -> None:
    """Removes and appends in place, since comments hang on the list's positions. `old` is `written` as we read it."""
    places = [at for at, entry in enumerate(written) if entry is not None]
    for at, entry in reversed(list(zip(places, old, strict=True))):
        if entry not in new:
            del written[at]
    for entry in new:
        if entry not in old:
            written.append(entry)


def _with_comments_of(old: str, new: str) -> str:
    """Puts back the comments that ruamel drops: those of an entry that is gone, or in a file with no entry."""
    from difflib import SequenceMatcher

    before, after, lines = old.splitlines(), new.splitlines(), []
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        comments = (re.search(r"^\s*#.*|(?<=\s)#.*", line) for line in before[start:end])
        lines += [comment[0] for comment in comments if comment and comment[0].strip() not in new]
        lines += after[new_start:new_end]
    return "".join(f"{line}\n" for line in lines)
