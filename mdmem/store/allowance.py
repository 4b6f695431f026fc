"""The tokens that unattended learning has used today, and why it last stopped. They stay on this machine."""

from contextlib import suppress

from mdmem.config import Config
from mdmem.errors import ModelError
from mdmem.store import events
from mdmem.text import dates

_STOPPED = "stopped"


class Spent(ModelError):
    """The next request would go over `daily_tokens`."""


class Allowance:
    def __init__(self, config: Config) -> None:
        self._most = config.number("daily_tokens")
        self._folder = config.state / "learning"

    def _lines(self) -> list[str]:
        with suppress(FileNotFoundError):
            return (self._folder / f"{dates.today()}.tokens").read_text("utf-8", "replace").split()
        return []

    def _add(self, line: str) -> None:
        events.append_line(self._folder / f"{dates.today()}.tokens", line)

    @property
    def used(self) -> int:
        return sum(int(line) for line in self._lines() if line.removeprefix("-").isdecimal())

    def take(self, tokens: int) -> None:
        """Counts a request before it is made, so that one which fails, or is killed, counts too."""
        if self.used + tokens > self._most:
            self._add(f"{_STOPPED}:{self._most}")
            raise Spent(self.reason or "")
        self._add(str(tokens))

    def settle(self, taken: int, used: int) -> None:
        self._add(str(used - taken if used else 0))

    @property
    def reason(self) -> str | None:
        """Why conversations wait, if today's cap has stopped a run and has not been changed since."""
        if f"{_STOPPED}:{self._most}" not in self._lines():
            return None
        if not self.used:
            return f"One request is more than `daily_tokens` ({self._most:,}). Raise it, or run `mdmem consolidate`."
        return (
            f"Learning has used {self.used:,} of today's {self._most:,} tokens (`daily_tokens`), too many for its next "
            "request. It goes on tomorrow, and `mdmem consolidate` has no cap."
        )
