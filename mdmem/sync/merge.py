"""Merging another machine's history into a draft. Nothing is lost, and no file is left with conflict markers."""

import os
import re
import tempfile
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath

from mdmem import disk
from mdmem.errors import Notify, Refused
from mdmem.formats import fields, notes, transcripts
from mdmem.store import catalog, program, scaffold, sessions
from mdmem.store.draft import Draft
from mdmem.store.store import SETTINGS_FILE
from mdmem.sync.reconcile import Versions, reconcile
from mdmem.text import secrets

_FOLDER_RANK = ("inbox", "memory", "archive")  # where a note is in two, the later wins
WORKSHOP = "merging-"  # starts the name of a folder in the store's private one
# What some file system would refuse. Found out after the commit point, it would block every later change.
_UNPORTABLE = r'[\\:*?"<>|\x00-\x1f]'
_LONGEST_NAME, _LONGEST_PATH = 255, 700


class Merge:
    def __init__(self, draft: Draft, theirs: str, notify: Notify) -> None:
        self._draft = draft
        self._git = draft.git
        self._notify = notify
        self._commit = theirs
        self._theirs = self._git.files(theirs)
        found = program.run(self._git.folder, "merge-base", draft.head or "", theirs)
        self._base = self._git.files(found.stdout.decode().strip() or None)
        self.kept_twice: list[str] = []

    def run(self) -> None:
        draft = self._draft
        for path in self._git.irregular(self._commit):
            self._notify(f"Left out {path}: a store takes no links or submodules.")
        paths = {path for path in self._theirs | self._base if self._theirs.get(path) != self._base.get(path)}
        for path in sorted(paths, key=lambda path: (path in self._theirs, path)):
            if self._theirs.get(path) != draft.committed.get(path):
                self._check_committed(path)
                self._merge_file(path)
        if not self._base:
            self._drop_own_scaffold()
        self._drop_duplicate_notes()
        draft.merged = self._commit

    def _check_committed(self, path: str) -> None:
        """Refuse to merge around an uncommitted file: that would take the other machine's change back, there too."""
        draft = self._draft
        entry, obstacle = draft.on_disk.get(path), draft.obstacle(path)
        if obstacle and (entry or path in draft.committed):
            raise Refused(
                f"Nothing was merged or sent: another machine changed {draft.store.root / path}, "
                f"and here {obstacle}. Mend it, then sync again."
            )
        data = None if obstacle or not _can_be_named(path) else draft.read(path)
        if data is None or catalog.blob_id(data) in (draft.committed.get(path), self._theirs.get(path)):
            return
        if not _session_of(path) or draft.store.is_committed("transcripts/"):
            raise Refused(
                f"Nothing was merged or sent: another machine changed {draft.store.root / path}, and the one here "
                "is not committed. Sync again; if git ignores it, move it away first."
            )
        self._set_turns_aside(path, data)

    def _set_turns_aside(self, path: str, data: bytes) -> None:
        """Save turns that are not to leave this machine as a conversation of their own, uncommitted."""
        store = self._draft.store
        theirs = self._git.blob(self._theirs[path]) if path in self._theirs else b""
        if fork := transcripts.fork(_session_of(path), disk.decode(data), disk.decode(theirs)):
            with sessions.locked(store, fork[0]):
                sessions.save(store, *fork)
            self._say_forked(path, fork[0])
        self._draft.on_disk[path] = catalog.Entry(None, catalog.blob_id(data), None, None)

    def _say_forked(self, path: str, name: str) -> None:
        self._notify(
            f"Conversation {_session_of(path)} went on differently on two machines. One's turns are now {name}."
        )

    def _drop_own_scaffold(self) -> None:
        """Remove our untouched starting files that the store being joined lacks, so that they do not come back."""
        draft = self._draft
        for path, data in (file for name in scaffold.NAMES for file in scaffold.files_of(name).items()):
            untouched = draft.committed.get(path) == catalog.blob_id(data) and not draft.obstacle(path)
            if untouched and path not in self._theirs and not path.startswith("."):
                draft.put(path, None)

    def _merge_file(self, path: str) -> None:
        draft = self._draft
        base, ours, theirs = (
            self._git.blob(files[path]) if path in files else None
            for files in (self._base, draft.committed, self._theirs)
        )
        try:
            theirs = theirs and self._without_secrets(path, theirs)
            if not _can_be_named(path) or draft.obstacle(path):
                raise Refused("it cannot be written")
            if ours == base or ours is None:
                draft.put(path, theirs)
            elif theirs is not None and base is None and path.startswith("briefings/"):  # both wrote one that day
                draft.put(draft.free("briefings", path.rpartition("/")[2]), theirs)
            elif theirs is not None:  # and if they deleted what we changed, ours stays
                draft.put(path, self._both_changed(path, base, ours, theirs))
        except Refused:
            if theirs is not None:
                self._keep_conflict_copy(path, theirs)

    def _without_secrets(self, path: str, data: bytes) -> bytes:
        if catalog.entry_of(path, data).blob:
            return data
        redacted = secrets.redact(disk.decode(data)).encode()
        self._notify(f"{path} arrived with a secret in it, which was replaced. It is still on the remote: change it.")
        return redacted

    def _both_changed(self, path: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
        versions = Versions._make(disk.decode(data or b"") for data in (base, ours, theirs))
        merged = reconcile(path, versions, partial(self._by_lines, path, bool(base)))
        if not merged and _session_of(path):
            return self._fork(path, ours, theirs)
        if not merged:
            raise Refused("both changed the same lines")
        if path == SETTINGS_FILE:
            fields.load(merged.text)  # two sound files can merge into a broken one, which would stop every command
        if not merged.whole:
            self._keep_conflict_copy(path, theirs)
        return disk.encode_like(ours, merged.text)

    def _fork(self, path: str, ours: bytes, theirs: bytes) -> bytes:
        """Returns the longer transcript and renames the other's turns. The backup counts on a transcript growing."""
        shorter, longer = sorted((ours, theirs), key=len)
        if not transcripts.last_turn(disk.decode(shorter)):
            raise Refused("it is no conversation")
        if fork := transcripts.fork(_session_of(path), disk.decode(shorter), disk.decode(longer)):
            self._draft.write(transcripts.path_of(fork[0]), fork[1])
            self._say_forked(path, fork[0])
        return longer

    def _by_lines(self, path: str, has_base: bool, versions: Versions) -> str | None:
        base, mine, other = versions
        if not has_base:
            # Histories that share no commit still share the scaffold that each began from.
            untouched = scaffold.versions_of(path)
            if mine in untouched or mine == other:
                return other
            if other in untouched:
                return mine
            base = max(untouched, key=lambda text: len(set(text.split("\n")) & set(mine.split("\n"))), default="")
        with tempfile.TemporaryDirectory(prefix=WORKSHOP, dir=self._draft.store.private) as folder:
            files = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for file, text in zip(files, (mine, base, other), strict=True):
                file.write_bytes(text.encode())
            done = program.run(self._git.folder, "merge-file", "-p", *map(str, files))
        return None if done.returncode else done.stdout.decode()

    def _keep_conflict_copy(self, path: str, theirs: bytes) -> None:
        """Keep their version under the name that Syncthing would use, which recall skips and `doctor` points out."""
        draft, file = self._draft, PurePosixPath(path)
        mark = f"sync-conflict-{datetime.now():%Y%m%d-%H%M%S}-{catalog.blob_id(theirs)[:7]}"
        name = re.sub(_UNPORTABLE, "_", f"{file.stem.lstrip('.')[:40] or 'file'}.{mark}{file.suffix[:10]}")
        beside = file.with_name(name).as_posix()
        copy = beside if _can_be_named(beside) and not draft.obstacle(beside) else name
        try:
            draft.put(copy, theirs)
        except Refused as error:
            self._notify(f"Left out {path}, which stays in the history: {error}")
            return
        self.kept_twice.append(str(draft.store.root / copy))

    def _drop_duplicate_notes(self) -> None:
        """Keep one file of a note that the machines put in different folders: archived, else live, else held."""
        draft = self._draft
        places: dict[str, list[str]] = {}
        for path, entry in draft.entries.items():
            if entry.note and entry.blob and notes.is_note(path):
                places.setdefault(entry.note["id"], []).append(path)
        for paths in places.values():
            best = max(paths, key=lambda path: _FOLDER_RANK.index(path.partition("/")[0]))
            for path in paths:
                one_side_had_both = any({path, best} <= files.keys() for files in (draft.committed, self._theirs))
                if path != best and not one_side_had_both:
                    self._drop_duplicate(path, best)

    def _drop_duplicate(self, path: str, best: str) -> None:
        """Remove the note at `path` in favour of `best`. If it was reworded meanwhile, it is kept beside that."""
        draft = self._draft
        loser, winner = (draft.entries[place].note or {} for place in (path, best))
        reworded = loser["text"] != winner["text"] and draft.entries[path].blob != self._base.get(path)
        if reworded:
            self._keep_conflict_copy(best, draft.read(path) or b"")
        draft.put(path, None)


def _session_of(path: str) -> str:
    found = re.fullmatch(transcripts.path_of("([^/]+)"), path)
    return found[1] if found else ""


def _can_be_named(path: str) -> bool:
    raw = os.fsencode(path)
    too_long = len(raw) > _LONGEST_PATH or max(map(len, raw.split(b"/"))) > _LONGEST_NAME
    return not too_long and not re.search(_UNPORTABLE if os.name == "nt" else r"\\", path)
