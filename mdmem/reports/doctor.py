"""`doctor`: stores, git, index, model and pending conversations at a glance."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mdmem import disk
from mdmem.errors import MdmemError
from mdmem.formats import documents
from mdmem.formats.notes import rivals
from mdmem.index import embeddings, source_index, sources
from mdmem.llm import Model
from mdmem.store import catalog, health, hook_log, program, remote, sessions
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.sync import syncing


@dataclass(frozen=True)
class Check:
    """One result. `status` is "ok", "fixed", "warning", or "error" where commands fail until it is mended."""

    area: str
    status: str
    message: str
    fixable: bool = False


def examine(workspace: Workspace, model: Model | None, fix: bool) -> list[Check]:
    checks = list(_guarded("project", _project(workspace, fix)))
    for store in workspace.stores:
        if store.project or store.root.exists():
            checks += _guarded(store.scope, _store(workspace, store, fix))
    for area, found in (("index", _index(workspace, fix)), ("conversations", _conversations(workspace))):
        said = {check.message for check in checks}
        checks += [check for check in _guarded(area, found) if check.message not in said]
    checks += _hooks(fix)
    if not program.available():
        message = "The git program is missing: `sync` needs it, and it keeps stores small."
        checks.append(Check("git", "warning", message))
    return [*checks, _model(model, workspace.config.text("consolidate_model"))]


def _guarded(area: str, checks: Iterator[Check]) -> Iterator[Check]:
    try:
        with disk.writable(f"the {area}'s files"):
            yield from checks
    except MdmemError as error:
        yield Check(area, "error", str(error))


def _project(workspace: Workspace, fix: bool) -> Iterator[Check]:
    if workspace.lost and fix:
        health.restore(workspace, workspace.lost)
        yield Check("project", "fixed", f"{workspace.nearest.root} was gone, and is back.")
    elif workspace.lost:
        yield Check("project", "error", f"{workspace.lost.path} is gone, and has a backup.", True)
    elif workspace.stranger:
        yield Check("project", "warning", f"{workspace.stranger} is not used until `mdmem init` accepts it.")
    yield from (Check("backups", "warning", line) for line in health.unclaimed_backups(workspace))


def _store(workspace: Workspace, store: Store, fix: bool) -> Iterator[Check]:
    store.reload()
    store.check_format()
    health.settle(workspace, store)
    mended: list[str] = []
    while fix:  # one at a time, with a fresh look after each
        untried = (fault for fault in health.faults(workspace, store) if fault.mend and fault.message not in mended)
        if not (fault := next(untried, None)) or not fault.mend:
            break
        mended.append(fault.message)
        fault.mend()
    faults = list(health.faults(workspace, store))
    left = {fault.message for fault in faults}
    yield from (Check(store.scope, "fixed", message) for message in mended if message not in left)
    for fault in faults:
        yield Check(store.scope, "error" if fault.serious else "warning", fault.message, bool(fault.mend))
    yield from _files(workspace, store, sound=not any(fault.serious for fault in faults))


def _files(workspace: Workspace, store: Store, sound: bool) -> Iterator[Check]:
    entries = catalog.scan(store)
    notes = catalog.notes_of(store, entries)
    live = [note for note in notes if note.state == "live"]
    warnings = [f"{store.root / path}: {entry.problem}." for path, entry in entries.items() if entry.problem]
    for path in filter(documents.is_conflict_copy, entries):
        warnings.append(f"{store.root / path} is an unmerged sync copy. Take what you need, then delete it.")
    for id, count in Counter(note.id for note in notes).items():
        if count > 1:
            warnings.append(f"{count} files have the id {id}. Delete the `id` line from the copies.")
    for target, ids in rivals((note.id, note.supersedes) for note in live).items():
        warnings.append(f"{' and '.join(ids)} each replace {target}; `mdmem forget` the wrong one.")
    if held := sum(note.state == "held" for note in notes):
        warnings.append(f"{held} held for `mdmem review`.")
    if sound:
        url = remote.url_of(workspace, store)
        message = f"{store.root}: {len(live):,} live note{'s' * (len(live) != 1)}, history sound"
        yield Check(store.scope, "ok", f"{message}, synced with {url}." if url else f"{message}.")
    if store.asks_for_transcripts and store.withholding.exists():
        yield Check(store.scope, "ok", syncing.how_to_agree(store))
    yield from (Check(store.scope, "warning", warning) for warning in warnings)


def _index(workspace: Workspace, fix: bool) -> Iterator[Check]:
    workspace.ready()
    places = sources.of(workspace)
    for place in (place for place in places if not source_index.is_intact(place)):
        if fix:
            source_index.discard([place])
        yield Check("index", "fixed" if fix else "warning", f"The index of {place.root} is damaged.", not fix)
    for mount in (mount for mount in workspace.mounts if not mount.path.is_dir()):
        yield Check("index", "warning", f"The mounted folder {mount.path} is not there.")
    counts = source_index.consult(
        workspace, places, lambda indexes: [(index.file_count(), index.is_stored) for index in indexes]
    )
    if not all(stored for _, stored in counts):
        yield Check("index", "warning", f"{workspace.config.cache} is busy or cannot be written, so recall is slow.")
    kind = "keywords and embeddings" if embeddings.are_ready(workspace.config) else "keywords"
    if embeddings.are_wanted(workspace.config) and not embeddings.has_model(workspace.config):
        kind += ". `mdmem index` fetches the model that adds meaning"
    yield Check("index", "ok", f"{sum(files for files, _ in counts):,} files, searched by {kind}.")


def _conversations(workspace: Workspace) -> Iterator[Check]:
    listed = [session for store in workspace.stores for session in sessions.sessions_of(workspace, store)]
    pending = [session for session in listed if session.pending and not session.imported]
    if pending:
        since = (pending[0].created or "")[:10]
        message = f"{len(pending)} pending, the oldest from {since}. Run `mdmem consolidate`."
        yield Check("conversations", "warning", message)
    else:
        yield Check("conversations", "ok", f"{len(listed):,} kept, none pending.")


def _hooks(fix: bool) -> Iterator[Check]:
    if failures := hook_log.failures():
        if fix:
            hook_log.clear()
        where = "Cleared the log of" if fix else f"{hook_log.path()} has"
        message = f"{where} {len(failures)} failure(s). The last: {failures[-1]}"
        yield Check("hooks", "fixed" if fix else "warning", message, not fix)


def _model(model: Model | None, learner: str | None) -> Check:
    """Checks that the model has what a request would need. Nothing is sent."""
    if not model and learner:
        return Check("model", "ok", f"{learner} consolidates; chat needs `mdmem config model NAME`.")
    if not model:
        message = "None is set; chat, consolidate and digest need one. Run `mdmem config model NAME`."
        return Check("model", "warning", message)
    try:
        model.check()
    except MdmemError as error:
        return Check("model", "warning", str(error))
    return Check("model", "ok", f"{model.name} is set up; it was not called.")
