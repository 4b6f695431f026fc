"""The one write path: lock, recover, commit the person's own edits, apply, release."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from mdmem import disk
from mdmem.errors import Refused, StoreError
from mdmem.formats.notes import Note
from mdmem.store import backup, catalog, history, journal, objects, outer, scaffold
from mdmem.store.draft import Draft
from mdmem.store.history import Commit
from mdmem.store.journal import Journal
from mdmem.store.recovery import locked
from mdmem.store.repo import Git
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace


class Change:
    """What a command does to one store or both. It lands whole when `writing` ends, or not at all."""

    def __init__(self, workspace: Workspace, kind: str, drafts: list[Draft]) -> None:
        self.workspace = workspace
        self.kind = kind
        self.drafts = drafts
        self.summary = kind
        self.summaries: dict[str, str] = {}  # by scope, where the two commits should read differently
        self.trailers: dict[str, str] = {}
        self.commits: list[Commit] = []
        self._unlocked: dict[Store, list[Note]] = {}

    def draft(self, scope: str) -> Draft:
        store = self.workspace.store(scope)
        return next(draft for draft in self.drafts if draft.store is store)

    @property
    def notes(self) -> list[Note]:
        """Returns the notes of both stores, as they are under the lock and with this change so far."""
        locked = {draft.store: draft.notes for draft in self.drafts}
        for store in self.workspace.stores:
            if store not in locked and store not in self._unlocked:
                self._unlocked[store] = catalog.notes_of(store, catalog.scan(store))
        return [note for store in self.workspace.stores for note in (self._unlocked | locked)[store]]


@contextmanager
def writing(workspace: Workspace, kind: str, stores: Iterable[Store] | None = None) -> Iterator[Change]:
    # The shared store is always locked first, so two writers cannot wait for each other.
    chosen = sorted(set(workspace.stores if stores is None else stores), key=lambda store: store.scope != "shared")
    workspace.ready(locking=chosen)
    with disk.writable(" and ".join(str(store.root) for store in chosen)), ExitStack() as locks:
        drafts = []
        for store in chosen:
            git = locks.enter_context(locked(store, workspace.notify))
            locks.callback(backup.follow, store, git, workspace.warn)  # hand edits are committed even if the rest fails
            drafts.append(_start_draft(workspace, store, git))
        change = Change(workspace, kind, drafts)
        yield change
        _land(change)
    for draft in drafts:
        _pack_if_due(draft.store)


def commit_hand_edits(workspace: Workspace) -> None:
    """Commits the person's own edits now, if there are any. A conversation that is going on is no reason to."""
    try:
        with history.repositories(workspace) as gits:
            edits = {store: _hand_edits(workspace, Draft(store, git)) for store, git in gits.items()}
        if edited := [store for store in edits if any(not path.startswith("transcripts/") for path in edits[store])]:
            with writing(workspace, history.HAND_EDIT, edited):
                pass
    except (StoreError, Refused) as error:
        workspace.warn(f"Edits from another editor are not listed yet. {error}")


def _pack_if_due(store: Store) -> None:
    with suppress(OSError, StoreError):  # it is due again after the next change
        if objects.needs_packing(store.root / ".git"):
            with disk.locked(store.private / "lock"):
                if objects.needs_packing(store.root / ".git"):  # else the writer before us has seen to it
                    objects.pack(store.root / ".git")


def _start_draft(workspace: Workspace, store: Store, git: Git) -> Draft:
    if store.project and outer.tracks(store.root):
        raise StoreError(
            f"Your repository tracks files under {store.root}, so mdmem will not write there. "
            f"Run `git rm -r --cached {store.root.name}`."
        )
    if unfinished := git.unfinished():
        raise StoreError(f"{store.root} {unfinished}, then try again.")
    if not store.asks_for_transcripts and store.withholding.exists():
        store.withholding.unlink()  # so that setting it here, later, counts
    draft = Draft(store, git)
    first = draft.head is None
    if first:
        journal.clear_temporaries(store)
        scaffold.copy(draft)
    edits = _hand_edits(workspace, draft)
    if first or edits:
        change = Change(workspace, history.INIT if first else history.HAND_EDIT, [draft])
        change.summary = f"Start the {store.scope} store" if first else history.describe_edits(edits)
        _land(change)
    return draft


def _hand_edits(workspace: Workspace, draft: Draft) -> list[str]:
    """Put into the draft whatever differs from the last commit, and return those paths."""
    unreadable = tuple(path for path, entry in draft.on_disk.items() if not entry.blob)
    for path in unreadable:
        workspace.warn(f"{draft.store.root / path}: {draft.on_disk[path].problem}.")
    changed = {path for path, entry in draft.on_disk.items() if entry.blob not in (None, draft.committed.get(path))}
    new = {path for path in changed if path not in draft.committed and not path.startswith("transcripts/")}
    changed -= draft.git.ignored(new) if new else set()
    changed |= {
        path
        for path in draft.committed.keys() - draft.on_disk.keys()
        if not path.startswith(unreadable) and not disk.exists_as_spelled(draft.store.root, path)
    }
    for path in changed - draft.files.keys():
        data = draft.store.read_bytes(path)
        # It may have been saved again since the scan; what is committed is what was checked.
        if data is None or catalog.blob_id(data) == draft.on_disk[path].blob:
            draft.files[path] = data
    return sorted(changed)


def _land(change: Change) -> None:
    workspace = change.workspace
    drafts = [draft for draft in change.drafts if draft.files or draft.merged]
    change_id = history.new_change(workspace)
    journals: list[Journal] = []
    try:
        for draft in drafts:
            follows = (str(drafts[0].store.root), journals[0].parent, journals[0].commit) if journals else None
            journals.append(_prepare(change, draft, change_id)._replace(follows=follows))
            journal.save(draft.store, journals[-1])
        for draft, entry in zip(drafts, journals, strict=True):
            _advance(draft, entry)
    except StoreError:
        for draft in drafts:
            journal.recover(draft.store, draft.git, workspace.notify)
        raise
    for draft, entry in zip(drafts, journals, strict=True):
        _update_files(workspace, draft, entry)
        change.commits.append(history.commit_of(draft.store, draft.git.record(entry.commit)))


def _prepare(change: Change, draft: Draft, change_id: str) -> Journal:
    """Write the commit's objects. Until the branch moves, they change nothing."""
    for skipped in draft.update_router():
        change.workspace.warn(skipped)
    blobs = draft.git.add_blobs(draft.files)
    edits = {path: blob for path, blob in blobs.items() if blob != draft.committed.get(path)}
    on_disk = {path: draft.blob_on_disk(path) for path in blobs}
    draft.committed = {path: blob for path, blob in (draft.committed | edits).items() if blob}
    if draft.merged and _only_catches_up(draft, draft.merged):
        commit = draft.merged
    else:
        parents = [parent for parent in (draft.head, draft.merged) if parent]
        message = _message(change, draft, change_id, edits)
        commit = draft.git.add_commit(parents, edits, message, change.workspace.person)
    return Journal(
        draft.head, commit, {path: (on_disk[path], new) for path, new in blobs.items() if on_disk[path] != new}
    )


def _only_catches_up(draft: Draft, theirs: str) -> bool:
    """True if the merge equals their commit. The branch then moves to it, or two machines would merge for ever."""
    git = draft.git
    has_ours = git.descends_from(theirs, draft.head or "")
    return has_ours and draft.committed == git.files(theirs) and not git.irregular(theirs)


def _message(change: Change, draft: Draft, change_id: str, paths: Iterable[str]) -> str:
    workspace = change.workspace
    touched = (entry for path in paths for entry in (draft.entries.get(path), draft.on_disk.get(path)) if entry)
    trailers = {
        "Change": change_id,
        "Kind": change.kind,
        "Agent": None if change.kind == history.HAND_EDIT else workspace.agent,
        "Project": history.origin(workspace),
        "Notes": " ".join(sorted({entry.note["id"] for entry in touched if entry.note})),
    } | change.trailers
    return history.message_of(change.summaries.get(draft.store.scope, change.summary), trailers)


def _advance(draft: Draft, entry: Journal) -> None:
    deadline = time.monotonic() + journal.GIT_WAIT_SECONDS
    while not draft.git.advance(entry.parent, entry.commit):
        if draft.git.head() != entry.parent or time.monotonic() > deadline:
            raise StoreError(f"git was at work in {draft.store.root} at the same moment. Try again.")
        time.sleep(0.01)


def _update_files(workspace: Workspace, draft: Draft, entry: Journal) -> None:
    """Bring the folder and git's index up to the commit."""
    signatures = {
        path: found.signature
        for path, found in draft.entries.items()
        if found.signature and found.blob == draft.committed.get(path)
    }
    try:
        journal.finish(draft.store, draft.git, entry, workspace.notify)
        draft.git.write_index(entry.commit, signatures)
        journal.drop(draft.store)
    except (OSError, Refused) as error:
        raise StoreError(
            f"The change is committed, but the files in {draft.store.root} could not be written: "
            f"{disk.cause(error)}. Mend that, and the next command finishes it."
        ) from error
    draft.head, draft.merged, draft.files, draft.on_disk = entry.commit, None, {}, dict(draft.entries)
