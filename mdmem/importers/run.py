"""An import: read whatever is at a path, and save each record as it comes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mdmem import disk
from mdmem.errors import Refused, UsageError
from mdmem.importers import files, found, reading
from mdmem.importers.conversations import Transcripts
from mdmem.importers.formats import opencode
from mdmem.importers.memories import Memories, Tally
from mdmem.importers.records import Conversation, Declined, Document, Fact, LeftOut, Record, Skipped
from mdmem.index import source_index, sources
from mdmem.store import create, history, outer, sessions
from mdmem.store.history import Commit
from mdmem.store.store import Store
from mdmem.store.workspace import FOLDER, Workspace
from mdmem.store.write import writing
from mdmem.text import one_line, secrets
from mdmem.text.compare import comparison_key

# Documents wait for the notes' commit, unless there are so many that they would fill memory.
_WAITING_CHARACTERS = 16 * 1024 * 1024
_REQUEST_TOKENS, _PIECE = 2500, 24_000  # the planner and the judge each read a piece of this many characters
_WORTH_INDEXING = 1000  # turns
_KNOWN = (
    "exports of ChatGPT, Claude and Gemini, coding agents' transcripts, a JSON list of messages, "
    "and memories, one on each line, piped to `mdmem import -`"
)


@dataclass(frozen=True)
class Imported:
    """What an import did. `sessions` counts conversations that are new or grew, and `turns` what they gained. `held` of
    the `notes` wait for review. `unchanged` was there already. `left_out` counts what is not dialogue, by kind.
    """

    sessions: int
    notes: int
    unchanged: int
    skipped: tuple[Skipped, ...]
    turns: int
    held: int
    documents: int
    left_out: dict[str, int]
    formats: tuple[str, ...]
    store: str
    commits: tuple[Commit, ...]
    tokens: int = 0  # roughly what learning from the new turns would send


def bring_in(workspace: Workspace, source: Path | str | None, shared: bool, dry_run: bool) -> Imported:
    """Imports `source`, which is a path or pasted text. None means what coding agents have of this project."""
    if workspace.agent:
        raise Refused("Only a person imports. Ask them to run `mdmem import`.")
    workspace.ready()
    run = _Import(workspace, shared, dry_run)
    if source is None:
        return run.of(found.records(_checkouts(workspace), run.left_out), "", lambda: None)
    if isinstance(source, str):
        return run.of(reading.pasted(source, run.left_out), "the pasted text", lambda: None)
    try:
        if source.exists() and not source.is_dir() and not source.is_file():
            raise Refused(f"{source} is not a file or a folder. Use `-` for a pipe.")
        if opencode.is_a_database(database := source / opencode.DATABASE if source.is_dir() else source):
            return run.of(opencode.in_database(database, run.left_out), str(source), lambda: None)
        walk = files.Walk(source)
    except OSError as error:
        raise Refused(f"Cannot read {source}: {disk.cause(error)}. Name an export's zip, folder or file.") from error

    def report() -> None:
        workspace.progress("Importing", min(walk.done, walk.total - 1), walk.total)

    try:
        return run.of(reading.records(walk, run.left_out), str(source), report)
    finally:
        workspace.progress("Importing", 1, 1)


def _checkouts(workspace: Workspace) -> tuple[Path, ...]:
    repository = outer.around(workspace.start)
    root = (workspace.project and workspace.project.project) or (
        repository.main_root if repository and not repository.is_dotfiles else None
    )
    if not root:
        raise UsageError("--found looks for one project's conversations. Run it in a project.")
    return tuple(dict.fromkeys([root, *(outer.worktrees(own) if (own := outer.at(root)) else ())]))


class _Import:
    def __init__(self, workspace: Workspace, shared: bool, dry_run: bool) -> None:
        self.left_out = LeftOut()
        self._workspace = workspace
        self._shared = shared
        self._dry_run = dry_run
        self._tally = Tally()
        self._formats: dict[str, None] = {}
        self._turns: dict[str, int] = {}
        self._folders: set[str] = set()
        self._facts: dict[str, Fact] = {}
        self._documents: list[Document] = []
        self._waiting = 0

    def of(self, records: Iterable[Record], name: str, report: Callable[[], None]) -> Imported:
        sequels = []  # they wait for the conversations that they go on from
        for record in records:
            report()
            if isinstance(record, Conversation) and record.is_a_sequel:
                sequels.append(record)
            else:
                self._take(record)
        for sequel in sequels:
            self._take(sequel)
        if not self._formats and name:
            raise Refused(_nothing_in(name, self._tally.skipped))
        self._transcripts.finish()
        self._land(list(self._facts.values()))
        if not self._dry_run and sum(self._turns.values()) >= _WORTH_INDEXING:
            self._warm_caches()
        if len(self._folders) > 1 and name:
            self._workspace.notify(
                f"These conversations took place in {len(self._folders)} folders, and all go to one store. "
                "To keep projects apart, import each one's transcripts from inside it."
            )
        return self._result()

    @cached_property
    def _store(self) -> Store:
        """The store to import into. It is made only once there is something to put in it."""
        workspace = self._workspace
        if not self._dry_run and not self._shared:
            create.ensure_nearest(workspace)
        elif not self._dry_run and not workspace.shared.exists():
            with writing(workspace, history.INIT, [workspace.shared]):
                pass
        elif not self._shared and not workspace.project:
            repository = outer.around(workspace.start)
            if repository and not repository.is_dotfiles:  # where the store would be made
                return workspace.project_store(repository.main_root, repository.main_root / FOLDER)
        return workspace.shared if self._shared else workspace.nearest

    @cached_property
    def _transcripts(self) -> Transcripts:
        return Transcripts(self._store, self.left_out, dry_run=self._dry_run)

    def _take(self, record: Record) -> None:
        if isinstance(record, Skipped):
            self._tally.skipped.append(record)
            self._formats |= {record.tool: None} if isinstance(record, Declined) else {}
            return
        self._formats[record.tool] = None
        if isinstance(record, Conversation):
            self._add(record)
        elif isinstance(record, Fact):
            key = comparison_key(record.text)
            if key in self._facts and (record.doubt or not self._facts[key].doubt):
                self.left_out["repeats of a memory"] += 1
            elif key:
                self._facts[key] = record
        else:
            self._documents.append(record)
            self._waiting += len(record.text)
            if self._waiting > _WAITING_CHARACTERS:
                self._land([])

    def _add(self, conversation: Conversation) -> None:
        transcripts = self._transcripts
        try:
            name, turns = transcripts.add(conversation)
        except Refused as error:
            label = conversation.title or conversation.created or conversation.id or "untitled"
            self._tally.skipped.append(Skipped(f"{conversation.tool} conversation “{label}”", disk.cause(error)))
            return
        self._turns[name] = self._turns.get(name, 0) + turns
        self._folders.update(filter(None, [conversation.folder]))

    def _land(self, facts: list[Fact]) -> None:
        if facts or self._documents:
            Memories(self._workspace, self._store, self._tally, self._dry_run).land(facts, self._documents)
        self._documents, self._waiting = [], 0

    def _warm_caches(self) -> None:
        """Indexes the new transcripts. Otherwise the next command would pay, and a hook would be killed midway."""
        self._workspace.progress("Importing", 1, 1)
        sessions.sessions_of(self._workspace, self._store)
        own = [source for source in sources.of(self._workspace) if source.store is self._store]
        source_index.consult(self._workspace, own, lambda _: None)

    def _result(self) -> Imported:
        tally, grown = self._tally, sum(map(bool, self._turns.values()))
        return Imported(
            sessions=grown,
            notes=tally.notes,
            unchanged=tally.unchanged + len(self._turns) - grown,
            skipped=tuple(Skipped(_shown(skip.what), skip.reason) for skip in tally.skipped),
            turns=sum(self._turns.values()),
            held=tally.held,
            documents=tally.documents,
            left_out=dict((+self.left_out).most_common()),
            formats=tuple(self._formats),
            store=str(self._store.root),
            commits=tuple(tally.commits),
            tokens=2 * self._transcripts.characters // 4
            + _REQUEST_TOKENS * (grown + self._transcripts.characters // _PIECE),
        )


def _shown(what: str) -> str:
    return one_line(secrets.redact(what), 200)


def _nothing_in(name: str, skipped: list[Skipped]) -> str:
    """Returns the message for an import that found nothing, preferring any reason to "unknown format"."""
    telling = next((skip for skip in skipped if skip.reason != reading.UNKNOWN), None)
    if not telling:
        return f"Nothing in {name} is recognised. mdmem imports {_KNOWN}."
    return f"Nothing was imported from {_shown(telling.what)}: {telling.reason}."
