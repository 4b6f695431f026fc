"""What is in a store's folder right now: each file's blob id, and each note.

It is rebuilt from a cache and one pass of `stat` calls, so only files that changed are opened.
"""

import os
import time
from hashlib import sha1
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import documents, notes
from mdmem.formats.notes import Liveness, Note, Proposal
from mdmem.store.store import Store
from mdmem.text import secrets

_VERSION = 6
MAX_NOTE_FILE_BYTES = 1024 * 1024
_OPENING_COST, _SAVING_COST = 4000, 15  # what opening a note and saving one entry cost, in bytes read
_DOTFILES = (".gitignore", ".gitattributes")


class Entry(NamedTuple):
    signature: disk.Signature | None  # None: look again next time
    blob: str | None  # None: the file may not be committed, and `problem` says why
    note: dict[str, Any] | None
    problem: str | None


# One command looks at a store several times, and a chat or a server does so on every turn.
_scanned: WeakKeyDictionary[Store, dict[str, Entry]] = WeakKeyDictionary()
_built: WeakKeyDictionary[Store, dict[str, tuple[dict[str, Any], Note]]] = WeakKeyDictionary()


def blob_id(data: bytes) -> str:
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def entry_of(path: str, data: bytes, signature: disk.Signature | None = None) -> Entry:
    try:
        text = disk.decode(data)
    except Refused as error:
        if secret := secrets.find_in_binary(data):
            return Entry(signature, None, None, _secret_problem(secret))
        return Entry(signature, blob_id(data), None, str(error) if notes.is_note(path) else None)
    note = problem = None
    secret = secrets.find(text)
    if notes.is_note(path) and len(data) > MAX_NOTE_FILE_BYTES:
        problem = f"it is larger than {MAX_NOTE_FILE_BYTES // 1024:,} KB; move it to context/"
    elif notes.is_note(path):
        document = documents.salvage(secrets.redact(text) if secret else text)
        note, problem = notes.values(document, path), notes.problem(document) or disk.encoding_problem(data)
    if secret:
        is_a_guess = not secrets.find(text, secrets.guesses(text))
        way_past = f", or if it is none, run `mdmem edit {note['id']} --not-secret`" if note and is_a_guess else ""
        return Entry(signature, None, note, _secret_problem(secret) + way_past)
    return Entry(signature, blob_id(data), note, problem)


def _secret_problem(secret: str) -> str:
    return f"it holds a secret ({secret}), so it is not committed and the secret is not sent; remove that"


def scan(store: Store) -> dict[str, Entry]:
    """Returns every file that belongs in the store's history, by its path in the store."""
    cached, now = _scanned.get(store) or _load(store), time.time_ns()
    entries: dict[str, Entry] = {}
    work = 0

    def unreadable(folder: str, error: OSError) -> None:
        entries[folder] = Entry(None, None, None, disk.cause(error))

    for folder, files in disk.walk(store.root, store.is_committed, unreadable):
        for name, signature in files.items():
            if name[0] != "." or name in _DOTFILES:
                path = folder + name
                old = cached.get(path)
                if old and old[0] == signature:
                    entries[path] = old
                elif fresh := _read(store, path, signature, now):
                    entries[path] = fresh
                    work += _OPENING_COST + signature[0]
    # In a large store, reading a few files again is quicker than saving the whole cache for their sake.
    if work > _SAVING_COST * len(entries) or len(entries) < len(cached):
        plain = dict(zip(entries, map(tuple, entries.values()), strict=True))
        disk.save_cache(store.cache / "catalog", _VERSION, plain)
    _scanned[store] = entries
    return dict(entries)


def _load(store: Store) -> dict[str, Entry]:
    entries = disk.load_cache(store.cache / "catalog", _VERSION) or {}
    return dict(zip(entries, map(Entry._make, entries.values()), strict=True))


def _read(store: Store, path: str, signature: disk.Signature, now: int) -> Entry | None:
    try:
        data = disk.read_bytes(os.path.join(store.root, path))
    except FileNotFoundError:
        return None
    except (OSError, Refused) as error:
        return Entry(None, None, None, disk.cause(error))
    return entry_of(path, data, signature if disk.settled(signature, now) else None)


def notes_of(store: Store, entries: dict[str, Entry]) -> list[Note]:
    found = [(path, entry.note) for path, entry in entries.items() if entry.note and entry.note["text"]]
    state_of, root, before = Liveness(found).state, f"{store.root}{os.sep}", _built.get(store, {})
    built = {}
    for path, values in found:
        state, old = state_of(path, values), before.get(path)
        if old and old[0] is values and old[1].state == state:
            built[path] = old
        else:
            built[path] = values, _note(values, store.scope, root + path.replace("/", os.sep), state)
    _built[store] = built
    return [note for _, note in built.values()]


_DEFAULTS = vars(Note(id="", text="", scope=""))


def _note(values: dict[str, Any], scope: str, path: str, state: str) -> Note:
    """Builds a Note without `__init__`, which sets frozen fields one call at a time. Every write needs all notes."""
    note = object.__new__(Note)
    filled = {**_DEFAULTS, "extra": {}, **values, "scope": scope, "path": path, "state": state}
    if "proposed" in values:
        filled["proposed"] = Proposal(*values["proposed"])
    object.__setattr__(note, "__dict__", filled)
    return note
