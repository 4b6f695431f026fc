"""The action hook when it may have something to say: it finds the notes, and brings the record up to date."""

from mdmem.chat.guest import Guest
from mdmem.integrations import actions
from mdmem.recall import startup, triggers
from mdmem.store.workspace import Workspace


def notes_for(workspace: Workspace, payload: actions.Json) -> str:
    root, session = str(workspace.checkout or workspace.start), actions.session_of(payload)
    paths = [str(workspace.config.path), *(str(store.root / "memory") for store in workspace.stores)]
    watched = paths, actions.fingerprint(paths)  # before reading, so that an edit meanwhile is noticed next time
    known, guest = triggers.by_key(startup.in_force(workspace.notes())), Guest(workspace, session)
    keys = actions.keys_of(payload, root) & known.keys()
    chosen = triggers.best({key: [note for note in known[key] if note.id not in guest.notes] for key in keys})
    said = guest.remind(chosen) if chosen else ""
    given = guest.notes | {note.id for note in chosen}
    spent = {key for key, notes in known.items() if all(note.id in given for note in notes)} if session else set()
    if workspace.config.home.is_dir():
        actions.record(actions.folder_of(payload), root, watched, set(known), (session, str(guest.file), spent))
    return said
