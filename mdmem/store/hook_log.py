"""Failed hooks. A hook may not fail its agent, so it writes here, and `doctor` and the next start tell of it.

This needs no settings, since broken settings are one of the things that it records.
"""

from contextlib import suppress
from pathlib import Path

from mdmem import config, disk
from mdmem.errors import MdmemError
from mdmem.store import events
from mdmem.text import dates, secrets

_KEPT = 50
_TOLD = "told"  # a line of its own, after the failures that a start has reported


def path() -> Path:
    return config.home() / "state" / "hooks.log"


def add(hook: str, error: BaseException) -> None:
    failure = str(error) if isinstance(error, MdmemError) else f"a bug in mdmem ({type(error).__name__}: {error})"
    with suppress(OSError):
        config.home().mkdir(mode=0o700, parents=True, exist_ok=True)
        events.append_line(path(), " ".join(secrets.redact(f"{dates.now()} {hook}: {failure}")[:600].split()))
        if len(lines := _lines()) > 2 * _KEPT:
            disk.write(path(), "\n".join([*lines[-_KEPT:], ""]).encode(), durable=False)


def failures() -> list[str]:
    """Returns the failed hooks, oldest first."""
    return [line for line in _lines() if line != _TOLD]


def untold() -> list[str]:
    """Returns the failures since this was last called, and marks them as told."""
    lines = _lines()
    new = lines[len(lines) - lines[::-1].index(_TOLD) :] if _TOLD in lines else lines
    if new:
        with suppress(OSError):
            events.append_line(path(), _TOLD)
    return new


def clear() -> None:
    path().unlink(missing_ok=True)


def _lines() -> list[str]:
    try:
        return path().read_text("utf-8", "replace").splitlines()
    except OSError:
        return []
