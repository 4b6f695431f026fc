"""Comparing with what a release offered: by section, each item with its list of facts.

A fact may be added and never lost. One that starts with `requires` is the other way round: it may only be dropped.
Never edit a snapshot. To record a new release, run test_surface.py with RECORD_SURFACE naming a new file beside it.
"""

import json
import os
from pathlib import Path

RELEASES = {file.stem: json.loads(file.read_text("utf-8")) for file in Path(__file__).parent.glob("surface-*.json")}
REQUIRES = "requires "


def assert_kept(section, found, *, ordered=False):
    if target := os.environ.get("RECORD_SURFACE"):
        _record(Path(target), section, found)
    assert RELEASES
    broken = [
        f"{release}: {item}: {fault}"
        for release, sections in RELEASES.items()
        for item, facts in sections[section].items()
        for fault in _faults(facts, found.get(item), ordered)
    ]
    assert not broken, "\n".join(broken)


def _faults(released, now, ordered):
    if now is None:
        return ["is gone"]
    lost = [f"lost {fact}" for fact in released if fact not in now and not fact.startswith(REQUIRES)]
    newly_required = [f"now {fact}" for fact in now if fact not in released and fact.startswith(REQUIRES)]
    reordered = ordered and not lost and [fact for fact in now if fact in released] != released
    return lost + newly_required + (["is in another order"] if reordered else [])


def _record(file, section, found):
    sections = (json.loads(file.read_text("utf-8")) if file.exists() else {}) | {section: found}
    blocks = (f"{json.dumps(name)}: {{\n{_lines(items)}\n}}" for name, items in sorted(sections.items()))
    file.write_text("{\n" + ",\n".join(blocks) + "\n}\n", "utf-8")


def _lines(items):
    return ",\n".join(f" {json.dumps(item)}: {json.dumps(facts)}" for item, facts in sorted(items.items()))
