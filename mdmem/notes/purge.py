"""`forget --purge`: the one thing that erases. `purged_words` says which words go, and `sync.erase` erases them."""

import re
from contextlib import suppress
from typing import Any

from mdmem import disk
from mdmem.errors import NotFound, Refused
from mdmem.formats import documents, notes, router, summaries
from mdmem.formats.notes import Note
from mdmem.notes.purged_words import CONVERSATIONS, MARK, Wording
from mdmem.store import agents, catalog, history
from mdmem.store.history import Commit
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace, find_note
from mdmem.store.write import writing
from mdmem.sync import erase
from mdmem.text import secrets
from mdmem.text.compare import words_key

# For each note and each line of an agent's own, by its id: the wordings that it has had, the latest first.
Wordings = dict[str, list[dict[str, Any]]]


def purge(workspace: Workspace, id: str) -> list[Commit]:
    if workspace.agent:
        raise Refused("Only a person can purge. Ask them to run `mdmem forget --purge`.")
    known = workspace.notes()
    past = {store: _wordings(store, known) for store in workspace.stores}
    note = _find(known, past, id)
    words = words_key(note.text)
    ids = {store: {id for id, found in past[store].items() if words_key(found[0]["text"]) == words} for store in past}
    ids[workspace.store(note.scope)].add(note.id)
    versions = [version for store in past for id in ids[store] for version in past[store][id]]
    # Commit messages have a note that was kept with --not-secret in its redacted form.
    versions += [old | {"text": shown} for old in versions if (shown := secrets.redact(old["text"])) != old["text"]]
    # A shared note may have been said in any project. The note's own store goes last, so a purge can be repeated.
    stores = [*workspace.stores, *(workspace.other_projects() if ids[workspace.shared] else ())]
    stores = sorted(filter(Store.exists, stores), key=lambda store: store is workspace.store(note.scope))
    said_in = {version["session"] for version in versions if version.get("session")}
    projects = {store.name: name for store in stores for name in store.names(summaries.FOLDER) if name in said_in}
    wording = Wording(versions, projects)
    for other in known:
        if other.id not in ids[workspace.store(other.scope)] and wording.is_in(other.text):
            raise Refused(f"Nothing was erased: {other.id} has these words too. Purge or edit that one first.")
    for store in stores:
        _check_pages(store, wording)
    return _erase(workspace, note, wording, {store: ids.get(store, set()) for store in stores})


def _wordings(store: Store, known: list[Note]) -> Wordings:
    now = [vars(note) for note in known if note.scope == store.scope]
    now += [{"id": line.id, "text": line.text} for line in agents.all_lines(store)]
    found: Wordings = {}
    for version in [*now, *(history.wordings(store) if store.exists() else ())]:
        found.setdefault(version["id"], []).append(version)
    return found


def _find(known: list[Note], past: dict[Store, Wordings], spelling: str) -> Note:
    """Returns the note with this id, else a stand-in for an agent's line or for a note that only the history has."""
    with suppress(NotFound):
        return find_note(known, spelling)
    rest = [Note(id=id, text=past[store][id][0]["text"], scope=store.scope) for store in past for id in past[store]]
    return find_note(rest, spelling)


def _check_pages(store: Store, wording: Wording) -> None:
    """Refuses if the person added to the note's page, which is deleted whole because its name has the words."""
    for path in wording.pages:
        content = store.read(path)
        left = documents.salvage(wording.from_file(path, content)).body.replace(MARK, "")
        if wording.is_its_page(path, content) and re.search(r"\w", left):
            raise Refused(
                f"Nothing was erased: {store.root / path} is this note's page, and has other words too. "
                "Rename it to keep those, or delete it."
            )


def _erase(workspace: Workspace, note: Note, wording: Wording, ids: dict[Store, set[str]]) -> list[Commit]:
    """Erases the words from the stores, logs and leftovers. Every store is checked before any is touched."""
    erasers = {
        store: _eraser(wording, note, own_ids or {note.id}, bool(store.project)) for store, own_ids in ids.items()
    }
    for store, eraser in erasers.items():
        with writing(workspace, history.PURGE, [store]):
            pass  # hand edits are committed first, so that nothing else of theirs is touched
        erase.check(workspace, store, eraser)
    _erase_from_state(workspace, wording)
    erase.erase_leftovers(workspace, _eraser(wording, note, set().union(*ids.values()), True))
    commits = []
    for store, eraser in erasers.items():
        pages = _page_notices(store, wording)
        commits += erase.erase(workspace, store, eraser, has_note=bool(ids[store]))
        for line in pages:
            workspace.notify(line)
    for store in (store for store in ids if ids[store]):
        with writing(workspace, history.PURGE, [store]) as change:
            change.summary = "Regenerate the router"
            change.drafts[0].update_router()
    return commits


def _eraser(wording: Wording, note: Note, ids: set[str], in_project: bool) -> erase.Eraser:
    def from_file(path: str, content: str) -> str | None:
        is_note = path.startswith(notes.FOLDERS) and documents.is_markdown(path)  # or a copy that a sync kept
        is_purged = is_note and notes.values(documents.salvage(content), path)["id"] in ids
        if is_purged or wording.is_its_page(path, content):
            return None
        if agents.owner_of(path):
            content = agents.without_items(content, lambda words: words_key(words) == words_key(note.text))
        return wording.from_file(path, content, in_project)

    return erase.Eraser(from_file, wording.from_message, tuple(sorted(ids)))


def _page_notices(store: Store, wording: Wording) -> list[str]:
    """Returns a message for each of the person's own files that has the words, to say what becomes of it."""
    lines = []
    for path in catalog.scan(store):
        ours = path.startswith((*notes.FOLDERS, *CONVERSATIONS)) or router.is_generated(path)
        with suppress(Refused):
            if path in wording.pages and wording.is_its_page(path, store.read(path)):
                lines.append(f"{store.root / path} was its page, and is deleted.")
            elif not documents.is_markdown(path) and wording.is_in(store.read(path)):
                lines.append(f"{store.root / path} has the words too. It is not Markdown, so it still has them.")
            elif not ours and wording.is_in(store.read(path)):
                lines.append(f"{store.root / path} had the words too, and they are erased there.")
    return lines


def _erase_from_state(workspace: Workspace, wording: Wording) -> None:
    """Drops the lines that have the words from the input history and the logs."""
    state = workspace.config.state
    with disk.writable(state):
        for file in [state / "history", *state.glob("*.log"), *state.rglob("*.jsonl")]:
            if file.is_file():
                with suppress(Refused):
                    content = disk.decode(file.read_bytes())
                    if (kept := wording.from_log(content)) != content:
                        disk.write(file, kept.encode())
