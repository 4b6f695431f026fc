"""How far an attachment is trusted, which goes by where its text comes from and never by what it says."""

import os
from collections.abc import Mapping
from contextlib import suppress

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import transcripts
from mdmem.formats.transcripts import Attachment
from mdmem.recall import reading
from mdmem.store import sessions
from mdmem.store.workspace import Workspace


def attachments(workspace: Workspace, texts: Mapping[str, str], vouched: bool) -> tuple[Attachment, ...]:
    """Returns the texts, given by name, as attachments. The person is told of those that are untrusted."""
    if vouched:
        check_may_vouch(workspace)
    found = tuple(
        Attachment(name, words, trust=transcripts.VOUCHED if vouched else _trust_of(workspace, name, words))
        for name, words in texts.items()
    )
    if names := ", ".join(file.name for file in found if file.is_untrusted):
        how = "Before sending, the Trust switch" if workspace.surface == "ui" else "/trust, or `chat --trust`,"
        vouching = "" if workspace.agent else f" {how} vouches for it."
        workspace.notify(f"Untrusted ({names}): what rests on it or on later replies is held for review.{vouching}")
    return found


def _trust_of(workspace: Workspace, name: str, words: str) -> str:
    """A name counts only if that file has exactly this text."""
    for folder in (workspace.start, os.curdir):
        with suppress(OSError, Refused, ValueError):
            path = os.path.realpath(os.path.join(folder, os.path.expanduser(name)))
            trust = reading.trust_of(workspace, path) if os.path.isfile(path) else transcripts.UNTRUSTED
            if trust != transcripts.UNTRUSTED and disk.decode(disk.read_bytes(path)) == disk.unix_lines(words):
                return trust
    return transcripts.UNTRUSTED


def check_may_vouch(workspace: Workspace) -> None:
    if workspace.agent:
        raise Refused("Only a person vouches for a text. Run this without --agent or MDMEM_AGENT.")


def vouch(workspace: Workspace, session: str) -> tuple[str, ...]:
    """Vouches for all that the person has attached or pasted in a conversation, and returns its names."""
    check_may_vouch(workspace)
    store = workspace.nearest
    with sessions.locked(store, session):
        before = sessions.as_written(store, session)
        after = transcripts.vouching(before)
        if after != before:
            sessions.save(store, session, after)
    old, new = (
        [file for turn in transcripts.parse(session, text).turns for file in turn.attachments]
        for text in (before, after)
    )
    return tuple(file.name for file, now in zip(old, new, strict=True) if file.trust != now.trust)
