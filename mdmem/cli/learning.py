"""Running a consolidation from the terminal: for `consolidate`, `chat` and the REPL."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from mdmem.cli import ask, output, progress
from mdmem.errors import MdmemError
from mdmem.memory import Memory

if TYPE_CHECKING:
    from mdmem.consolidate.run import Consolidation


def learn(memory: Memory, session: str | None, show: "Callable[[Consolidation], None]", **options: Any) -> None:
    """Consolidates, and passes the result to `show`. What was learned before a failure is shown too."""
    try:
        result = memory.consolidate(session, confirm=ask.confirm if output.interactive() else None, **options)
    except MdmemError as error:
        progress.stop()
        if (partial := cast("Consolidation | None", error.partial)) and (partial.sessions or partial.ops):
            show(partial)
        raise
    finally:
        progress.stop()
    show(result)
