"""`promote`: a project's lesson goes to every project, or onto a page for people."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from mdmem import disk
from mdmem.errors import Refused, UsageError
from mdmem.formats import documents, notes
from mdmem.formats.notes import Note
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace, find_note
from mdmem.store.write import Change, writing
from mdmem.text import one_line
from mdmem.text.compare import comparison_key

_PAGE = "wiki"  # a note's field: the name of its page


@dataclass(frozen=True)
class Promoted:
    """The result of a promotion: the shared note's id and path or, for the wiki, the note's id and its page's path."""

    id: str
    path: str
    commits: tuple[Commit, ...]


def promote(workspace: Workspace, id: str, to: str) -> Promoted:
    if to not in ("shared", "wiki"):
        raise UsageError(f"A note cannot be promoted to `{to}`. Use shared or wiki.")
    if workspace.agent:
        raise Refused("Only a person promotes a note. Ask them to run `mdmem promote`.")
    with writing(workspace, "promote") as change:
        note = find_note(change.notes, id)
        if note.state != "live":
            raise Refused(f"Nothing was changed: {note.id} is {note.state}, and only a live note is promoted.")
        change.summary = f"Promote to the {'shared store' if to == 'shared' else to}: {one_line(note.text, 200)}"
        made = share(change, note) if to == "shared" else replace(note, path=_publish(change, note))
    return Promoted(made.id, made.path, tuple(change.commits))


def share(change: Change, note: Note) -> Note:
    if note.scope == "shared":
        raise Refused(f"Nothing was changed: {note.id} is in the shared store already.")
    if note.overrides:
        raise Refused(f"Nothing was changed: {note.id} is an exception to {note.overrides[0]}. Supersede that instead.")
    shared = notes.with_same_text(note.text, (other for other in change.draft("shared").notes if other.state == "live"))
    if not shared:
        shared = replace(note, id=notes.new_id(), scope="shared", supersedes=(), files=())
        shared = replace(shared, path=change.draft("shared").add(shared))
    change.draft("project").retire(note, f"promoted to {shared.id}")
    return shared


def _vault(workspace: Workspace) -> Path | None:
    given = workspace.config.text("wiki")
    if given and not Path(given).expanduser().is_absolute():
        raise Refused(f"The setting `wiki` must be a full path, not {given}. Run `mdmem config wiki PATH`.")
    return Path(given).expanduser() if given else None


def _page(note: Note) -> bytes:
    header = {"created": (note.created or "")[:10], "tags": note.tags, "mdmem": note.id}
    quote = f"\n\n> {note.quote}" if note.quote and comparison_key(note.quote) != comparison_key(note.text) else ""
    return documents.render(header, f"{note.text}{quote}").encode("utf-8", "replace")


def _publish(change: Change, note: Note) -> str:
    """Writes the note's page and returns its path. The note stays live. The wiki is the person's: no overwriting."""
    draft, vault = change.draft(note.scope), _vault(change.workspace)
    folder = vault or draft.store.root / "wiki"
    earlier = disk.inside(folder, str(note.extra.get(_PAGE, "")))
    if earlier and earlier.exists():
        change.workspace.notify("It has a page already, which is left as it is.")
        return str(earlier)
    stem = notes.slug(note.text, 60) or note.id
    candidates = (f"{stem}{f'-{n}' * (n > 1)}.md" for n in range(1, 10**6))
    name = next(name for name in candidates if not os.path.lexists(folder / name))
    draft.amend(note, **{_PAGE: name})
    if vault:
        with disk.writable(vault):
            disk.write(vault / name, _page(note))
    else:
        draft.put(f"wiki/{name}", _page(note))
    return str(folder / name)


@contextmanager
def pages_following(workspace: Workspace) -> Iterator[None]:
    """Deletes the vault pages of the notes that an undo or a purge takes, unless edited. No commit has such pages."""
    vault = _vault(workspace)
    before = [note for note in workspace.notes() if _PAGE in note.extra] if vault else []
    yield
    still = {note.id for note in workspace.notes() if _PAGE in note.extra} if before else set()
    for note in before:
        page = disk.inside(vault, str(note.extra[_PAGE])) if vault and note.id not in still else None
        if page and page.is_file():
            with disk.writable(page):
                if page.read_bytes() == _page(note):
                    page.unlink()
                else:
                    workspace.notify(f"{page} has been edited, so it stays.")
