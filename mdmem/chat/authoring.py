"""A model's writing, and the person's say over it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import documents
from mdmem.formats.transcripts import Look
from mdmem.formats.writes import Write
from mdmem.notes import writing
from mdmem.notes.writing import Target
from mdmem.recall import reading
from mdmem.store.workspace import Workspace
from mdmem.text import secrets

_HELD = "Not written yet: it waits for the person in `mdmem review`. Tell them so, and do not try again."


@dataclass(frozen=True)
class Proposed:
    """A change that waits for the person's yes. `text` is what they may edit; without one they take it or drop it."""

    question: str
    diff: tuple[str, ...]
    text: str | None = None


# Returns the text to write, which is anything where there is none to edit, or None to drop the change.
Approve = Callable[[Proposed], str | None]


def checked(target: Target, text: str, replace: str, looks: Iterable[Look]) -> Write:
    """Returns a write to the file as it is now, or refuses one that would replace what the model has not seen."""
    content, seen = target.content, [look for look in looks if look.path == target.citation and look.version]
    version = "" if content is None else reading.version_of(content)
    if content is None and replace:
        raise Refused(f"There is no {target.citation}. Leave out `replace` to make it.")
    if version and seen and seen[-1].version != version:
        raise Refused(f"Nothing was written: {target.citation} has changed since you read it. Read it again.")
    if version and not replace and not any(look.is_whole and look.version == version for look in seen):
        how = "You saw it cut or redacted, so change it with `replace`" if seen else "Read it first, or name a new file"
        raise Refused(f"Nothing was written: {target.citation} exists. {how}.")
    return Write(target.citation, disk.unix_lines(text), disk.unix_lines(replace), version)


def offer(
    workspace: Workspace,
    target: Target,
    write: Write,
    approve: Approve | None,
    is_untrusted: bool,
    looks: Iterable[Look] = (),
) -> tuple[str, Look | None]:
    """Asks the person, and writes on their yes. Returns what happened, and what the model now knows of the file."""
    if not (diff := writing.diff(target, write)):
        workspace.notify(said := f"{target.citation} says that already.")
        return said, None
    if not approve:
        drafts = [look.draft for look in looks if look.draft]
        return _HELD, Look(target.citation, draft=_held(workspace, write, is_untrusted, drafts))
    try:
        kept = approve(Proposed(f"{'Change' if write.version else 'Write'} {target.citation}?", diff, write.text))
    except BaseException:  # they left, or the page did: the draft is not lost
        _held(workspace, write, is_untrusted)
        raise
    if kept is None:
        return "The person dropped it, and nothing was written. Do not try again unless they ask.", None
    try:
        said, content = done(workspace, write._replace(text=kept)), target.content or ""
    except Refused as error:
        id = writing.hold(workspace, write._replace(text=kept), is_untrusted)
        workspace.notify(f"{error} The text is kept in `mdmem review` ({id}).")
        raise
    look = Look(target.citation, 1, reading.version_of(content), not write.replace and kept == write.text)
    return said + f" The person edited it first, to:\n{secrets.redact(kept)}" * (kept != write.text), look


def save(workspace: Workspace, name: str, reply: str, approve: Approve | None, is_untrusted: bool) -> None:
    """Writes a reply at the person's word. They are asked only if it replaces a file or follows untrusted text."""
    name = name.strip()
    path = name if "/" in name else f"context/{name}"
    target = writing.target_of(workspace, path if documents.is_markdown(path.rpartition("/")[2]) else f"{path}.md")
    content = target.content
    write = Write(target.citation, reply, version="" if content is None else reading.version_of(content))
    if write.version or is_untrusted:
        offer(workspace, target, write, approve, is_untrusted)
    else:
        done(workspace, write)


def done(workspace: Workspace, write: Write) -> str:
    commits = writing.carry_out(workspace, write)
    how = f"as commit {commits[-1].commit[:7]}" if commits else "and left it uncommitted"
    workspace.notify(said := f"Wrote {write.citation}, {how}.")
    return said


def _held(workspace: Workspace, write: Write, is_untrusted: bool, drafts: Collection[str] = ()) -> str:
    id = writing.hold(workspace, write, is_untrusted, drafts)
    workspace.notify(f"A write to {write.citation} waits for `mdmem review` ({id}).")
    return id
