"""Noticing changes by polling, which works on every file system, and keeping the indexes up with them."""

import time

from mdmem import disk
from mdmem.documents.places import browsed
from mdmem.index import source_index, sources
from mdmem.index.sources import Source
from mdmem.store.workspace import Workspace

_TRUSTED_SECONDS = 2.0  # how long a search may rest on one look

Listing = dict[tuple[str, str], dict[str, disk.Signature]]


class Watcher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # Its own record and not the index's, since another mdmem may have brought that up to date first.
        self._seen: tuple[object, Listing] | None = None
        self._unsettled = False
        self._counted: object = None
        self._indexed = self._due = False
        self._looked = self._written = 0.0

    @property
    def is_current(self) -> bool:
        return self._indexed and self._looked > max(self._written, time.monotonic() - _TRUSTED_SECONDS)

    def distrust(self) -> None:
        """Makes `is_current` false until a look that starts after now."""
        self._written = time.monotonic()

    def look(self) -> bool:
        start, now, settings = time.monotonic(), time.time_ns(), self._settings()
        places = sources.of(self._workspace)
        seen = settings, _listing(list(map(browsed, places)))
        changed, counted = seen != self._seen or self._unsettled, self._ledger()
        if changed:
            self._indexed, self._due = False, True
            self._unsettled = _is_unsettled(seen[1], now)
        elif self._due:  # one look later, so that indexing never delays the news
            self._due = False
            self._indexed = source_index.consult(
                self._workspace, places, lambda indexes: all(index.is_stored for index in indexes)
            )
        self._seen, self._looked = seen, start
        before, self._counted = self._counted, counted
        return changed or counted != before

    def _ledger(self) -> object:
        return dict(disk.walk(self._workspace.config.state / "ledger", lambda _: False, lambda *_: None))

    def _settings(self) -> object:
        """Reloads and returns the settings, since another terminal may mount a folder, choose a model or run `init`."""
        workspace = self._workspace
        known = workspace.config.stores
        workspace.config.reload()
        if not workspace.project and workspace.config.stores != known:
            workspace.project = Workspace(workspace.start, None, lambda _: None, workspace.progress).project
        return workspace.config.mounts, workspace.config.text("model")


def _listing(places: list[Source]) -> Listing:
    return {(place.prefix, folder): files for place in places for folder, files in place.folders(lambda *_: None)}


def _is_unsettled(listing: Listing, now: int) -> bool:
    """Whether the newest file could change again unseen. One dated in the future would never settle."""
    past = (signature for files in listing.values() for signature in files.values() if signature[2] < now + 10**9)
    newest = max(past, key=lambda signature: signature[2], default=None)
    return bool(newest and not disk.settled(newest, now))
