"""A person's edit of a whole file, as a commit. No lock is taken while they type."""

import os

from mdmem import disk
from mdmem.checks.edits import check_edit
from mdmem.documents import places
from mdmem.errors import Refused
from mdmem.formats import documents, notes, router, sections, transcripts
from mdmem.index.sources import Source
from mdmem.store import catalog
from mdmem.store.draft import Draft
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.store.write import writing
from mdmem.text import one_line, secrets

MOST_CHARACTERS = 1_000_000  # that are shown of a file


class Conflict(Refused):
    """The file is no longer the version that was opened."""


def why_read_only(source: Source, path: str, text: str = "") -> str | None:
    if len(text) > MOST_CHARACTERS:
        return f"Only its first {MOST_CHARACTERS:,} characters are shown, so it is read-only here."
    if not source.store:
        whose = "Mounted folders" if source.scope == "mount" else "Your repository's files"
        return f"{whose} are read-only here. Change it in your own editor."
    if path.casefold().startswith(f"{transcripts.FOLDER}/"):
        return "A transcript is the record that notes quote, so it is read-only."
    if kind := secrets.find(text):  # what is shown has a placeholder, and saving that would lose the secret
        return f"It holds a secret ({kind}), which is hidden here. Remove that in your own editor."
    return None


def save(workspace: Workspace, citation: str, text: str, version: str | None) -> list[Commit]:
    if workspace.agent:
        raise Refused("Only a person edits a file in place. Run this without --agent or MDMEM_AGENT.")
    source, path = _writable(workspace, citation, is_new=version is None)
    text = disk.unix_lines(text).replace("\0", "")
    with writing(workspace, "edit", [workspace.store(source.scope)]) as change:
        draft = change.drafts[0]
        before = draft.read(path)
        _check_version(citation, before, version)
        text = notes.retyped(disk.decode(before), text) if before and notes.is_note(path) else text
        _check_text(source, path, text, disk.decode(before or b""))
        if notes.is_note(path):
            _check_id(draft, path, text, disk.decode(before or b""))
        draft.put(path, disk.encode_like(before or b"", text))
        about = one_line(documents.salvage(text).body, 200) if notes.is_note(path) else path
        change.summary = f"{'Add' if before is None else 'Edit'}: {about}"
    return change.commits


def merged(base: str, mine: str, theirs: str) -> tuple[str, int]:
    """Returns two edits of `base` as one text, and in how many places they clash. There it has both, between marks."""
    from merge3 import Merge3

    def lines(text: str) -> list[str]:
        return [f"{line}\n" for line in disk.unix_lines(text).removesuffix("\n").split("\n")]

    merge = Merge3(lines(base), lines(mine), lines(theirs))
    clashes = sum(group[0] == "conflict" for group in merge.merge_groups())
    return "".join(merge.merge_lines(name_a="mine", name_b="theirs")), clashes


def check_new(workspace: Workspace, citation: str) -> None:
    source, path = _writable(workspace, citation, is_new=True)
    if os.path.lexists(source.absolute(path)):
        raise Conflict(f"{citation} exists already. Open it, or give another name.")


def _writable(workspace: Workspace, citation: str, *, is_new: bool) -> tuple[Source, str]:
    source, path = places.split(workspace, citation)
    if reason := why_read_only(source, path):
        raise Refused(f"Nothing was changed. {reason}")
    file = places.file_at(source, path)
    if not file:
        raise Refused(f"Nothing was changed: {citation} cannot be written here. Name a file such as context/plan.md.")
    if is_new:
        disk.check_new_name(file, path)
    return source, path


def _check_version(citation: str, before: bytes | None, version: str | None) -> None:
    if version != (None if before is None else catalog.blob_id(before)):
        what = "exists already" if version is None else "is gone" if before is None else "changed while you edited it"
        raise Conflict(f"Nothing was saved: {citation} {what}.")


def _check_text(source: Source, path: str, text: str, before: str) -> None:
    if reason := why_read_only(source, path, before):
        raise Refused(f"Nothing was changed. {reason}")
    if router.is_generated(path) and sections.read(text) != sections.read(before):
        raise Refused(
            "Nothing was changed: mdmem rewrites what lies between its markers. Edit the note, or write outside them."
        )
    if notes.is_note(path):
        check_edit(text, before)
    elif kind := secrets.find(text):
        raise Refused(f"Nothing was changed: it holds a secret ({kind}). Say where the secret is kept instead.")


def _check_id(draft: Draft, path: str, text: str, before: str) -> None:
    """Refuses an id that another file has. A note that was retired or held while open has moved, and would double."""
    id, earlier = (notes.values(documents.salvage(content), path)["id"] for content in (text, before))
    if id != earlier and (other := next((note for note in draft.notes if note.id == id), None)):
        where = draft.store.relative(other.path)
        raise Refused(f"Nothing was changed: {id} is now {where}. Edit that, or remove the `id` line for a new note.")
