"""Carrying out a proposed write: in a store as a commit, in the project left uncommitted, or held for review."""

import difflib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import documents, notes, writes
from mdmem.formats.notes import Note, Proposal
from mdmem.formats.writes import Write
from mdmem.index import sources
from mdmem.index.sources import Source
from mdmem.recall import reading
from mdmem.store.history import Commit
from mdmem.store.workspace import FOLDER, Workspace
from mdmem.store.write import Change, writing
from mdmem.text import dates, secrets

MOST_CHARACTERS = 200_000
_OURS = (*notes.FOLDERS, "transcripts/", "sessions/", "briefings/", "maps/", "agents/")
_WHERE = "Name a .md file in context/, prompts/ or planning/, or one of the project's own."


class Target(NamedTuple):
    source: Source
    path: str
    file: Path

    @property
    def citation(self) -> str:
        return self.source.prefix + self.path

    @property
    def content(self) -> str | None:
        return disk.read_text(self.file) if self.file.exists() else None


def target_of(workspace: Workspace, spelling: str) -> Target:
    """Returns the file that `read` would find by this name, else where a new one goes, if it may be written."""
    places = [place for place in sources.of(workspace) if place.scope != "mount" or spelling.startswith(place.prefix)]
    if not any(place.store is workspace.shared for place in places):
        places.append(sources.of_store(workspace.shared, "shared:"))
    named = [(source, path, disk.inside(source.root, path)) for source, path in reading.locations(places, spelling)]
    found = [Target(source, path, file) for source, path, file in named if file]
    nearest = [target for target in found if target.source.store is not workspace.shared] or found
    is_a_stores = spelling.removeprefix("./").startswith((*documents.FOLDERS, *_OURS, f"{FOLDER}/"))
    new = (target for target in nearest if len(nearest) == 1 or bool(target.source.store) == is_a_stores)
    target = next((target for target in found if target.file.exists()), None) or next(new, None)
    if not target or not _may_write(workspace, target):
        raise Refused(f"{spelling} cannot be written. {_WHERE}")
    if not target.file.exists():
        disk.check_new_name(target.file, target.path)
    return target


def _may_write(workspace: Workspace, target: Target) -> bool:
    source, path, file = target
    if not documents.is_markdown(file.name) or file.is_dir() or any(part[0] == "." for part in path.split("/")):
        return False
    if source.store:
        return path.startswith(documents.FOLDERS)
    is_mounted = any(file.is_relative_to(mount.path) for mount in workspace.config.mounts)
    return source.scope == "repo" and not is_mounted and reading.may_read(workspace, source)(path)


def outcome(target: Target, write: Write) -> tuple[str, str]:
    """Returns the file's text before and after, or refuses the write."""
    before = target.content
    if write.version != ("" if before is None else reading.version_of(before)):
        raise Refused(f"Nothing was written: {target.citation} has changed since it was read.")
    if kind := secrets.find(write.text):
        raise Refused(f"Nothing was written: it holds a secret ({kind}). Say where the secret is kept instead.")
    if len(write.text) > MOST_CHARACTERS or "\0" in write.text or not (write.text.strip() or write.replace):
        raise Refused(f"Nothing was written: give some text, of {MOST_CHARACTERS:,} characters at most.")
    return before or "", write.applied_to(before or "")


def diff(target: Target, write: Write) -> tuple[str, ...]:
    before, after = (secrets.redact(content).splitlines() for content in outcome(target, write))
    old = f"a/{target.citation}" if write.version else "/dev/null"
    return tuple(difflib.unified_diff(before, after, old, f"b/{target.citation}", lineterm=""))


def carry_out(workspace: Workspace, write: Write) -> list[Commit]:
    target = target_of(workspace, write.citation)
    with writing(workspace, writes.OP, [target.source.store] if target.source.store else []) as change:
        apply(change, target, write)
    return change.commits


def apply(change: Change, target: Target, write: Write) -> str:
    """Writes the file, and returns its new text."""
    after = outcome(target, write)[1]
    data = disk.encode_like(disk.read_bytes(target.file) if write.version else b"", after)
    change.summary = f"{'Change' if write.version else 'Write'} {target.citation}"
    if target.source.store:
        change.draft(target.source.scope).put(target.path, data)
        return after
    if write.version and not os.access(target.file, os.W_OK):
        raise Refused(f"Nothing was written: {target.file} is read-only.")
    with disk.writable(target.file):
        disk.write(target.file, data)
    change.summary += ", left uncommitted in your project"
    change.trailers["Outside"] = target.path
    return after


def carry_along(change: Change, target: Target, done: Write, after: str) -> None:
    """Lets the other waiting edits of the same version follow one that was accepted. Each still needs its passage."""
    for note in change.notes:
        other = writes.of(note) if note.state == "held" else None
        if other and other.replace and (other.citation, other.version) == (target.citation, done.version):
            change.draft(note.scope).amend(note, was=f"v{reading.version_of(after)}")


def hold(workspace: Workspace, write: Write, is_untrusted: bool, drafts: Collection[str] = ()) -> str:
    """Puts a write into the inbox, and returns its id there. A whole file replaces its earlier ones among `drafts`."""
    body = writes.body_of(write)
    if known := next((note for note in workspace.notes() if note.state == "held" and writes.of(note) == write), None):
        return known.id
    note = Note(
        id=notes.new_id(),
        text=body,
        scope=workspace.nearest.scope,
        type="reference",
        created=dates.now(),
        source="untrusted" if is_untrusted else "assistant",
        author=workspace.person.name,
        agent=workspace.agent,
        proposed=Proposal(writes.OP, (), "the model proposed it, and you have not answered yet"),
        extra={"writes": write.citation, "was": write.version and f"v{write.version}"},
    )
    with writing(workspace, writes.OP, [workspace.nearest]) as change:
        draft = change.drafts[0]
        for old in (old for old in draft.notes if old.id in drafts and old.state == "held" and not write.replace):
            if (earlier := writes.of(old)) and (earlier.citation, earlier.replace) == (write.citation, ""):
                draft.put(draft.store.relative(old.path), None)
        draft.add(note)
        change.summary = f"Hold for review: a write to {write.citation}"
    return note.id
