"""How another tool starts this installation of mdmem, and how to know such a command again."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence

PLAIN = ("mdmem",)


def find(shared: bool) -> tuple[str, ...]:
    """Returns the command that starts this mdmem. A team's (`shared`) file gets the bare name where that works."""
    # Other files get the full path: a tool started from a dock may lack the shell's PATH.
    script = _script()
    on_path = shutil.which("mdmem")
    if shared and script and on_path and os.path.samefile(script, on_path):
        return PLAIN
    # -P keeps the project's own modules from being imported in place of ours.
    return (script,) if script else (sys.executable, "-P", "-m", "mdmem")


def _script() -> str | None:
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        paths = sysconfig.get_paths(scheme)
        if sys.prefix != sys.base_prefix or __file__.startswith(paths["purelib"] + os.sep):
            return shutil.which(os.path.join(paths["scripts"], "mdmem"))
    return None


def shell_line(words: Sequence[str], powershell: bool, windows: bool = os.name == "nt") -> str:
    if not windows:
        return shlex.join(words)
    first = words[0].replace("\\", "/")  # which Git Bash, cmd and PowerShell all take
    if not re.fullmatch(r"[\w:/.-]+", first):
        first = "& '{}'".format(first.replace("'", "''")) if powershell else f'"{first}"'
    return " ".join([first, *words[1:]])


def arguments(words: Sequence[str]) -> list[str] | None:
    """Returns what a command passes to any installation of mdmem, or None if it starts something else."""
    name = re.split(r"[\\/]", words[0])[-1].lower() if words else ""
    if name in ("mdmem", "mdmem.exe"):
        return list(words[1:])
    rest = [word for word in words[1:] if word != "-P"]
    return rest[2:] if rest[:2] == ["-m", "mdmem"] else None


def is_hook(line: object) -> bool:
    """True if a shell line only runs `mdmem hook`. One that does more, such as a pipe, is the person's own."""
    try:
        words = shlex.split(line.removeprefix("& ").replace("\\", "/")) if isinstance(line, str) else []
    except ValueError:
        return False
    agent = r"--agent[ =][\w-]+"
    return bool(re.fullmatch(rf"({agent} )?hook [\w-]+( {agent})?", " ".join(arguments(words) or [])))
