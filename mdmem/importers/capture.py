"""Copying a coding agent's live transcript, for the next `consolidate`. Hooks wait for this, so it loads little."""

from pathlib import Path
from typing import NamedTuple

from mdmem import disk
from mdmem.errors import NotFound, Refused, StoreError
from mdmem.importers import agents
from mdmem.importers.conversations import NothingToKeep, Transcripts
from mdmem.importers.formats import blocks, gemini_cli
from mdmem.importers.records import Conversation, LeftOut, Skipped
from mdmem.store.workspace import Workspace
from mdmem.text import dates


class Captured(NamedTuple):
    session: str = ""
    turns: int = 0  # that were added


def capture(workspace: Workspace, transcript: Path, session: str = "") -> Captured:
    """Copies the transcript's new turns into the nearest store. It can be called again as the conversation goes on."""
    store = workspace.nearest
    if not store.exists():
        raise StoreError("There is no store to keep the conversation in. `mdmem init` makes one.")
    store.check_format()
    try:
        found = _read(transcript, session)
    except OSError as error:
        raise Refused(f"Cannot read {transcript}: {disk.cause(error)}.") from error
    if not isinstance(found, Conversation):
        return Captured()
    if found.messages and not any(message.time for message in found.messages):
        found = found._replace(messages=[message._replace(time=dates.now()) for message in found.messages])
    try:
        return Captured(*Transcripts(store, LeftOut(), live=True, agent=workspace.agent).add(found))
    except NothingToKeep:
        return Captured()


def _read(path: Path, session: str) -> Conversation | Skipped | None:
    if not path.is_file():
        raise NotFound(f"There is no transcript at {path}.")
    if path.suffix == ".db":
        from mdmem.importers.formats import opencode

        return next(opencode.in_database(path, LeftOut(), session or "-"), None)
    with open(path, "rb") as stream:
        read = agents.reader_of(stream)
        stream.seek(0)
        if read:
            return read(str(path), agents.lines(stream), LeftOut())
        data = stream.read(2 * disk.MAX_FILE_BYTES)
    if (whole := blocks.parsed(data)) and gemini_cli.recognises(whole):
        return gemini_cli.replay(str(path), [whole], LeftOut())
    if data.strip():
        raise Refused(f"{path} is not a transcript of Claude Code, Codex, Gemini CLI or Cursor.")
    return None
