"""The settings files, config.yaml and mdmem.yaml: reading them quickly, and editing them with their comments kept."""

import io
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
    from ruamel.yaml.util import load_yaml_guess_indent

    yaml, output, before = YAML(), io.StringIO(), fields.load(text)
    yaml.preserve_quotes = yaml.allow_duplicate_keys = True
    yaml.width = 10**6
    document, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
    if offset:
        yaml.indent(sequence=indent, offset=offset)
    document = document or {}
    for name, value in changes.items():
        key = next((key for key in document if str(key).lower().replace("-", "_") == name), name)
        if value in (None, []):
            document.pop(key, None)
        elif isinstance(value, list) and isinstance(document.get(key), list):
            written, old = [entry for entry in document[key] if entry is not None], before[str(key).lower()]
            document[key][:] = [written[old.index(entry)] if entry in old else entry for entry in value]
        else:
            document[key] = value
    if document:
        yaml.dump(document, output)
    return _with_comments_of(text, output.getvalue())


def _with_comments_of(old: str, new: str) -> str:
    """Puts back the comment lines that ruamel drops: those after an entry that is gone, or in a file with no entry."""
    from difflib import SequenceMatcher

    before, after, lines = old.splitlines(), new.splitlines(), []
    kept = set(map(str.strip, after))
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        lines += [line for line in before[start:end] if line.lstrip().startswith("#") and line.strip() not in kept]
        lines += after[new_start:new_end]
    return "".join(f"{line}\n" for line in lines)
