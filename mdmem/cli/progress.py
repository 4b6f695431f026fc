"""A progress bar on a terminal, and `Memory` opened with it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mdmem.cli import output
from mdmem.memory import Memory

if TYPE_CHECKING:
    from rich.progress import Progress

_bar: "Progress | None" = None
_listeners: list[Callable[[str], None]] = []


def open_memory(path: str = ".", model: str | None = None, api_base: str | None = None, surface: str = "cli") -> Memory:
    return Memory.open(path, model=model, api_base=api_base, surface=surface, notify=notify, progress=report)


def notify(message: str) -> None:
    stop()
    if _listeners:
        _listeners[-1](message)
    else:
        output.note(message, "yellow")


@contextmanager
def notices_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Sends notices to `listener` meanwhile, so that whatever is redrawing the screen can make room for them."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


def report(what: str, done: int, total: int) -> None:
    global _bar
    if not sys.stderr.isatty():
        return
    if done >= total or (_bar and _bar.tasks[0].description != what):
        stop()
    if done < total:
        _bar = _bar or _start(what, total)
        _bar.update(_bar.task_ids[0], completed=done, total=total)


def _start(what: str, total: int) -> "Progress":
    import atexit

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    label = TextColumn("{task.description}", "dim", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(what, total=total)
    bar.start()
    atexit.register(stop)  # or an interrupted bar would leave the cursor hidden
    return bar


def stop() -> None:
    global _bar
    if _bar:
        _bar.stop()
        _bar = None
