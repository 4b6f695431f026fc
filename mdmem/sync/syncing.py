"""`sync`: fetch, merge through the one write path, push; and again if another machine was first."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from mdmem import disk
from mdmem.errors import MdmemError, ModelError, Refused, UsageError
from mdmem.formats import fields, notes
from mdmem.store import border, catalog, create, history, remote, repo
from mdmem.store.recovery import locked
from mdmem.store.store import SETTINGS_FILE, Store
from mdmem.store.workspace import Workspace
from mdmem.store.write import writing
from mdmem.sync import erase
from mdmem.sync.merge import Merge

ATTEMPTS = 8
PULL_SECONDS = 5.0
PUSH_SECONDS = 15.0

# Told what a first push would send, returns whether to go ahead.
Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class Synced:
    """One store's sync. `received` and `sent` count commits; `flagged` says what needs a person's eye."""

    scope: str
    path: str
    remote: str
    received: int
    sent: int
    flagged: tuple[str, ...]


def connect(workspace: Workspace, given: str, shared: bool, confirm: Confirm | None) -> list[Synced]:
    """Set a store's remote and sync. The remote is saved only once it has answered and the person has agreed."""
    url = remote.resolve(workspace, given)
    if not shared:
        create.ensure_project(workspace)
    store = workspace.shared if shared else workspace.nearest
    if not shared and store is workspace.shared:
        raise UsageError("There is no project here. Add --shared to sync the shared store.")
    _commit_edits(workspace, store)
    with remote.talking(store):
        with repo.opened(store.root) as git:
            fetched = git.ref(remote.FETCHED)
        try:
            _check_and_confirm(workspace, store, url, confirm)
        except BaseException:
            _drop_fetch(workspace, store, fetched)
            raise
        _set_ref(store, remote.AGREED, None)
        workspace.config.set_remote(remote.key_of(store), url)
    return [_sync(workspace, store, url)]


def _check_and_confirm(workspace: Workspace, store: Store, url: str, confirm: Confirm | None) -> None:
    """Fetch and check the remote's memory, and warn or ask before a first push. Nothing is merged or sent."""
    theirs = remote.fetch(store, url, None)
    with repo.opened(store.root) as git:
        if theirs:
            border.check_arrivals(git, git.head() or "", theirs, url, remote.flag_of(store))
    if remote.url_of(workspace, store) == url:
        return
    whole = store.is_committed("transcripts/")
    warning = (
        f"This sends the {store.scope} memory to the branch {remote.branch_of(store)} of {url}: every note with the "
        "words that it was quoted from, summaries of conversations, and all their history, "
        f"{'whole transcripts too' if whole else 'but no transcripts'}. If that repository is public, so is all this."
    )
    users = [known.project for known in workspace.config.stores if workspace.config.remotes.get(known.id) == url]
    if users and store.project:
        warning += f" {users[0]} syncs there already, so the two will have one memory."
    elif theirs:
        warning += " The memory that is there already is merged into this one."
    if not confirm:
        workspace.notify(warning)
    elif not confirm(warning):
        raise Refused("Nothing was merged or sent, and the remote was not saved.")


def _drop_fetch(workspace: Workspace, store: Store, before: str | None) -> None:
    """Delete what was fetched from a remote that was turned down: it may have what a purge has just erased."""
    with suppress(MdmemError), locked(store, workspace.notify) as git:
        if git.ref(remote.FETCHED) != before:
            git.set_ref(remote.FETCHED, before)
            erase.drop_unreachable(git)


def _set_ref(store: Store, name: str, commit: str | None) -> None:
    with repo.opened(store.root) as git:
        if git.ref(name) != commit:
            git.set_ref(name, commit)


def disconnect(workspace: Workspace, shared: bool) -> None:
    store = workspace.shared if shared else workspace.nearest
    workspace.config.set_remote(remote.key_of(store), None)
    if store.exists():
        with remote.talking(store):
            for ref in (remote.FETCHED, remote.PUSHED, remote.AGREED):
                _set_ref(store, ref, None)


def sync(workspace: Workspace, shared_only: bool, everywhere: bool, timeout: float | None = None) -> list[Synced]:
    """Sync each chosen store that has a remote. One store's failure does not stop the others."""
    if workspace.lost:
        create.ensure_project(workspace)
    places = workspace.everywhere() if everywhere else [workspace.for_store(store) for store in workspace.stores]
    done: list[Synced] = []
    failures: list[MdmemError] = []
    for place in places[-1:] if shared_only else places:
        if url := remote.url_of(place, place.nearest):
            try:
                done.append(_sync(place, place.nearest, url, timeout))
            except MdmemError as error:
                failures.append(error)
    for failure in failures[:-1]:
        workspace.notify(str(failure))
    if failures:
        failures[-1].partial = done
        raise failures[-1]
    return done


def _commit_edits(workspace: Workspace, store: Store) -> None:
    """Commit hand edits, so that they travel. This also makes the shared store, if need be."""
    with writing(workspace, history.SYNC, [store]):
        pass


def _sync(workspace: Workspace, store: Store, url: str, timeout: float | None = None) -> Synced:
    _commit_edits(workspace, store)
    received = 0
    flagged: list[str] = []
    with remote.talking(store):
        for attempt in range(ATTEMPTS):
            theirs = remote.fetch(store, url, timeout)
            count, lines = _merge_fetched(workspace, store, url, theirs)
            received, flagged = received + count, flagged + lines
            with repo.opened(store.root) as git:
                head = git.head() or ""
                outgoing = border.check_departures(git, head, theirs)
            if not outgoing or remote.push(store, url, head, timeout):
                _set_ref(store, remote.AGREED, head)
                return Synced(
                    store.scope, str(store.root), url, received, outgoing, (*flagged, *_rival_warnings(store))
                )
            time.sleep(random.uniform(0, 0.1 * attempt))
    raise ModelError(f"The branch at {url} was locked, or had moved on, at each of {ATTEMPTS} pushes. Sync again.")


def _merge_fetched(workspace: Workspace, store: Store, url: str, theirs: str | None) -> tuple[int, list[str]]:
    """Merge their commit. Returns how many commits came in, and a line for each thing that needs a person's eye."""
    with repo.opened(store.root) as git:
        head, agreed = git.head() or "", git.ref(remote.AGREED)
        incoming = len(git.between(head, theirs)) if theirs else 0
        if theirs and incoming:
            border.check_arrivals(git, head, theirs, url, remote.flag_of(store))
        if agreed and not (theirs and git.descends_from(theirs, agreed)):
            raise Refused(
                f"Nothing was merged or sent: the branch {remote.branch_of(store)} of {url} was deleted or rewritten, "
                "perhaps to purge a note. If so, purge it here too. To send all that this machine has, run "
                f"`mdmem sync --remote {url}{remote.flag_of(store)}`."
            )
    if not theirs or not incoming:
        return 0, []
    flagged = _merge(workspace, store, theirs)
    _set_ref(store, remote.AGREED, theirs)
    return incoming, flagged


def _merge(workspace: Workspace, store: Store, theirs: str) -> list[str]:
    with writing(workspace, history.SYNC, [store]) as change:
        draft = change.drafts[0]
        merge = Merge(draft, theirs, workspace.notify)
        merge.run()
        settings = fields.load(disk.decode(draft.read(SETTINGS_FILE) or b""))
        if asked := fields.flag_of(settings.get("commit_transcripts")) and not store.asks_for_transcripts:
            disk.write(store.withholding, b"")  # before the setting lands
        change.summary = "Merge what was written on another machine"
    store.reload()
    flagged = [f"A file could not be merged; the other version is in {path}." for path in merge.kept_twice]
    return [*flagged, how_to_agree(store)] if asked else flagged


def how_to_agree(store: Store) -> str:
    return (
        "Another machine set commit_transcripts, and this one's conversations stay here. "
        f"To commit and send them too, delete {store.withholding}."
    )


def _rival_warnings(store: Store) -> list[str]:
    live = [note for note in catalog.notes_of(store, catalog.scan(store)) if note.state == "live"]
    groups = notes.rivals((note.id, note.supersedes) for note in live)
    return [
        f"{' and '.join(ids)} each replace {target}; `mdmem forget` the wrong one." for target, ids in groups.items()
    ]


def is_automatic(workspace: Workspace) -> bool:
    return workspace.config.text("sync") == "auto"


def push_quietly(workspace: Workspace, everywhere: bool) -> None:
    """Sync for `sync: auto`. A failure, such as being offline, is reported in a line and not raised."""
    try:
        for done in sync(workspace, False, everywhere, PUSH_SECONDS):
            for line in done.flagged:
                workspace.notify(line)
    except MdmemError as error:
        workspace.notify(f"Not synced. {error}")


class Pull:
    """For `sync: auto`: fetches while the person types, and merges when `finish` is called."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._results: dict[Store, tuple[str, str | MdmemError | None]]
        urls = {store: url for store in workspace.stores if store.exists() and (url := remote.url_of(workspace, store))}
        self._results = {store: (url, ModelError(f"{url} has not answered yet.")) for store, url in urls.items()}
        self._threads = [threading.Thread(target=self._fetch, args=item, daemon=True) for item in urls.items()]
        for thread in self._threads:
            thread.start()
        self._deadline = time.monotonic() + PULL_SECONDS + 1

    def _fetch(self, store: Store, url: str) -> None:
        try:
            with remote.talking(store):
                self._results[store] = url, remote.fetch(store, url, PULL_SECONDS)
        except MdmemError as error:
            self._results[store] = url, error

    def finish(self) -> None:
        for thread in self._threads:
            thread.join(max(self._deadline - time.monotonic(), 0))
        for store, (url, result) in list(self._results.items()):
            try:
                if isinstance(result, MdmemError):
                    raise result
                if result:
                    self._merge(store, url)
            except MdmemError as error:
                self._workspace.notify(f"Not synced. {error}")

    def _merge(self, store: Store, url: str) -> None:
        with remote.talking(store):
            with repo.opened(store.root) as git:
                # The person may have typed for long, and another sync may have gone further meanwhile.
                fetched, agreed = git.ref(remote.FETCHED), git.ref(remote.AGREED)
                if not fetched or (agreed and git.descends_from(agreed, fetched)):
                    return
            for line in [*_merge_fetched(self._workspace, store, url, fetched)[1], *_rival_warnings(store)]:
                self._workspace.notify(line)
