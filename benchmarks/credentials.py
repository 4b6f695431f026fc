"""Secrets that are found, and false alarms, beside detect-secrets: python -m benchmarks.credentials"""

import json
import random
import re
import string
import sysconfig
from pathlib import Path

from benchmarks.common import table
from mdmem.text import secrets

LINES = json.loads((Path(__file__).parent / "data" / "secrets.json").read_text("utf-8"))


def filled(line, chance):
    def made_up(length):
        return "".join(chance.choices(string.ascii_letters + string.digits, k=length))

    return line.replace("<KEY>", made_up(32)).replace("<PASSWORD>", made_up(12) + chance.choice(["7", "9!"]))


def library_lines():
    """Lines of Python's own library that have a telling word, but for its tests, which have made-up passwords."""
    root = Path(sysconfig.get_path("stdlib"))
    files = (
        file for file in sorted(root.rglob("*.py")) if not re.search("test|site-packages", str(file.relative_to(root)))
    )
    lines = (line.strip() for file in files for line in file.read_text("utf-8", "replace").split("\n"))
    return sorted({line for line in lines if re.search(r"(?i)passw|secret|token|key", line)})


def detect_secrets(line):
    from detect_secrets.core.scan import _process_line_based_plugins as scan  # the public one has no entropy limit

    return any(scan(list(enumerate(line.split("\n"), 1)), "notes.md"))


def main():
    from detect_secrets.settings import default_settings, get_settings

    chance = random.Random(0)
    sets = {}
    for name in ("tuned on", "held out"):
        sets[f"{name}: secrets found"] = [filled(line, chance) for line in LINES[name]["secret"] for _ in range(5)]
        sets[f"{name}: innocent lines refused"] = LINES[name]["innocent"]
    sets["library lines refused"] = library_lines()
    with default_settings():
        get_settings().disable_filters("detect_secrets.filters.common.is_invalid_file")
        rows = [
            [name, *(f"{sum(map(bool, map(finds, lines))) / len(lines):.2%}" for lines in sets.values())]
            for name, finds in (("mdmem", secrets.find), ("detect-secrets", detect_secrets))
        ]
    table(["", *(f"{name} of {len(lines):,}" for name, lines in sets.items())], rows)


if __name__ == "__main__":
    main()
