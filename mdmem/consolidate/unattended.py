"""Learning with nobody there: one run at a time, within the day's tokens.

A conversation that failed is tried again when it has new turns, or on the next day.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock, Timeout

from mdmem import disk
from mdmem.consolidate import run
from mdmem.errors import MdmemError, ModelError, Unanswered
from mdmem.formats import transcripts
from mdmem.llm import Model
from mdmem.store import hook_log
from mdmem.store.allowance import Allowance, Spent
from mdmem.store.workspace import Workspace
from mdmem.text import dates

IDLE_SECONDS = 1800  # after which a conversation counts as ended, though no hook said so
_WAIT_SECONDS = 3600


def learn(workspace: Workspace, ended: str, model: Callable[[], Model]) -> None:
    """Learns from the conversation `ended`, and from the others here that have gone quiet."""
    folder = workspace.config.state / "learning"
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(Timeout), FileLock(folder / "lock", timeout=_WAIT_SECONDS):
        workspace.config.reload()
        failed: set[str] = disk.load_cache(folder / "failed", dates.today()) or set()
        for place, session in run.jobs(workspace, None):
            status = (place.nearest.root / transcripts.path_of(session)).stat()
            attempt = f"{session} {status.st_size}"
            if attempt in failed or not (session == ended or time.time() - status.st_mtime > IDLE_SECONDS):
                continue
            # It counts as failed until it has been learned, so that a crash is not repeated either.
            disk.save_cache(folder / "failed", dates.today(), failed | {attempt})
            error = _try(place, session, model)
            failed |= {attempt} if error and not isinstance(error, Spent) else set()
            disk.save_cache(folder / "failed", dates.today(), failed)
            if isinstance(error, ModelError) and not isinstance(error, Unanswered):
                return


def _try(workspace: Workspace, session: str, model: Callable[[], Model]) -> MdmemError | None:
    runner = run.Run(model, allowance=Allowance(workspace.config))
    try:
        with runner.finishing(workspace, everywhere=False):
            runner.with_model([(workspace, session)], None)
    except MdmemError as error:
        if not isinstance(error, Spent):
            hook_log.add("learning", error)
        return error
    return None
