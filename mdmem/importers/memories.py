"""Saving other tools' memories as notes, and their documents in `context/`, as one change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from mdmem.checks import admit
from mdmem.checks.plan import Op
from mdmem.checks.rules import Rules, Ruling
from mdmem.errors import Refused
from mdmem.formats import documents, notes
from mdmem.formats.notes import Note
from mdmem.importers.formats.chatgpt import MAYBE_DELETED
from mdmem.importers.records import Document, Fact, Skipped, digest
from mdmem.store import history
from mdmem.store.history import Commit
from mdmem.store.store import SCOPES, Store
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change, writing
from mdmem.text import one_line, orders, secrets
from mdmem.text.compare import comparison_key

FOLDER = "context/imported"
_ORIGIN = slice(len("mem_") + 10, None)  # the part of an id that names the file which the fact came from

_PREFERENCE = (
    r"(?i)\b(?:prefers?|preferred|(?:dis)?likes|loves|hates|enjoys|favou?rite|i (?:like|love|hate)"
    r"|wants (?:answers|responses|replies))\b"
)


@dataclass
class Tally:
    notes: int = 0
    held: int = 0
    documents: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)


class Memories:
    def __init__(self, workspace: Workspace, store: Store, tally: Tally, dry_run: bool) -> None:
        self._workspace = workspace
        self._store = store
        self._tally = tally
        self._dry_run = dry_run
        self._change: Change | None = None
        self._lines: list[str] = []

    def land(self, facts: list[Fact], files: list[Document]) -> None:
        purged = _purged(self._workspace) if facts else set()
        if self._dry_run:
            self._add_all(facts, files, purged)
            return
        # A list settles held memories in whichever store they lie.
        scopes = {note.scope for note in self._workspace.notes() if _is_doubted(note)} if facts else set()
        with writing(self._workspace, "import", [self._store, *map(self._workspace.store, scopes)]) as self._change:
            self._add_all(facts, files, purged)
            tools = ", ".join(sorted({fact.tool for fact in facts} | {file.tool for file in files}))
            self._change.summary = "\n".join([f"Import from {tools}", *(f"- {line}" for line in self._lines)])
        self._tally.commits += self._change.commits

    def _add_all(self, facts: list[Fact], files: list[Document], purged: set[str]) -> None:
        for tool in dict.fromkeys(fact.tool for fact in facts):
            known = self._change.notes if self._change else self._workspace.notes()
            ops = list(self._new_ops([fact for fact in facts if fact.tool == tool], known, purged))
            for ruling in Rules(self._workspace.as_agent(tool), known).all(ops, "import"):
                self._carry_out(ruling)
        for file in files:
            try:
                self._save_document(file)
            except Refused as error:
                self._tally.skipped.append(Skipped(f"document “{file.name}” of “{file.folder}”", str(error)))

    def _new_ops(self, facts: list[Fact], known: list[Note], purged: set[str]) -> Iterator[Op]:
        """Yields an op for each fact that is not a note yet, and accepts the doubted notes that the facts confirm."""
        # A note's id comes from the words that were imported, so it is known again after any edit or retirement.
        scope, by_id = self._store.scope, {note.id: note for note in known}
        retired = {comparison_key(note.text): note for note in known if note.state == "dead" and not _was_undone(note)}
        live = {comparison_key(note.text) for note in known if note.state == "live"}
        for fact in facts:
            ids = {candidate: _current_id(fact, candidate, by_id) for candidate in SCOPES}
            words, earlier = comparison_key(fact.text), [by_id[id] for id in ids.values() if id in by_id]
            dead = next((note for note in earlier if note.state == "dead"), retired.get(words))
            # A project's note does not stand in for a shared one, unless the person has reworded it.
            kept = [note for note in earlier if note.scope in (scope, "shared") or comparison_key(note.text) != words]
            if (dead or (not earlier and not purged.isdisjoint(ids.values()))) and words not in live:
                self._tally.skipped.append(_skipped_as_retired(fact, dead))
                continue
            settled = [note for note in earlier if _is_doubted(note) and not fact.doubt]
            for note in settled:
                self._accept(note)
            if not kept:
                yield self._op(fact, ids[scope], known)
            elif not settled:
                self._tally.unchanged += 1

    def _op(self, fact: Fact, id: str, known: list[Note]) -> Op:
        older = tuple(
            note.id
            for note in (known if fact.origin else ())
            if note.id[_ORIGIN] == id[_ORIGIN] and note.state == "live" and note.scope == self._store.scope
        )
        return Op(
            "supersede" if older else "add",
            fact.text.replace("\0", ""),
            type=fact.type or ("preference" if re.search(_PREFERENCE, fact.text) else "project"),
            scope=self._store.scope,
            targets=older,
            tags=fact.tags,
            id=id,
            created=fact.created or "",
            doubt=fact.doubt,
        )

    def _accept(self, note: Note) -> None:
        if self._change and all(draft.store.scope != note.scope for draft in self._change.drafts):
            return  # it was held just now, in a store that is not locked
        self._tally.notes += 1
        self._lines.append(f"Remember: {one_line(note.text, 200)}")
        if self._change:
            self._change.draft(note.scope).move(note, f"memory/{note.type}", proposed=None)

    def _carry_out(self, ruling: Ruling) -> None:
        if ruling.status == "rejected":
            self._tally.skipped.append(Skipped(f"memory “{ruling.op.text}”", ruling.reason))
            return
        self._tally.unchanged += ruling.status == "duplicate"
        self._tally.notes += ruling.status != "duplicate"
        self._tally.held += ruling.status == "held"
        self._lines += admit.describe(ruling)
        if self._change:
            admit.carry_out(self._change, ruling)

    def _save_document(self, file: Document) -> None:
        """Writes a document to `context/`. It is named by its content, so an existing file is never written over."""
        title, folder = one_line(secrets.redact(file.name), 200), notes.slug(secrets.redact(file.folder)) or "project"
        path = f"{FOLDER}/{folder}/{notes.slug(title) or 'document'}-{digest(file.id, file.text, length=8)}.md"
        if (self._store.root / path).exists():
            self._tally.unchanged += 1
            return
        text = file.text.replace("\0", "").replace("\r\n", "\n")
        if not text.strip():
            raise Refused("it has no text")
        if orders.is_order(f"{title}\n\n{text}"):
            raise Refused("it gives orders to an AI; read it, and copy it to context/ yourself if you trust it")
        if self._change:
            for old in self._unedited_versions(file, path) if file.is_kept_up else ():
                self._change.draft(self._store.scope).put(old, None)
            header = {"title": title, "created": file.created, "imported": file.tool}
            self._change.draft(self._store.scope).write(path, documents.render(header, text))
        self._tally.documents += 1
        self._lines.append(f"Keep {path}")

    def _unedited_versions(self, file: Document, path: str) -> list[str]:
        """Returns the earlier imports of a document that are still as they came: each is named by its content."""
        start = path[: -len("12345678.md")]
        others = (self._store.relative(str(found)) for found in self._store.root.glob(f"{start}????????.md"))
        return [
            old
            for old in others
            if old == f"{start}{digest(file.id, documents.salvage(self._store.read(old)).body, length=8)}.md"
        ]


def _current_id(fact: Fact, scope: str, known: dict[str, Note]) -> str:
    """Returns the id for a fact's note, passing over ids that an undone import left in the archive."""
    origin = digest(fact.origin, length=8) if fact.origin else ""
    ids = (f"mem_{digest(comparison_key(fact.text), scope, str(attempt))}{origin}" for attempt in count())
    return next(id for id in ids if id not in known or not _was_undone(known[id]))


def _is_doubted(note: Note) -> bool:
    """True if a note is held only because ChatGPT may have deleted it. A list that still has it settles that."""
    return note.state == "held" and note.proposed is not None and note.proposed.reason == MAYBE_DELETED


def _was_undone(note: Note) -> bool:
    return note.state == "dead" and (note.retired or "").endswith("undone")


def _skipped_as_retired(fact: Fact, note: Note | None) -> Skipped:
    if note:
        return Skipped(f"memory “{fact.text}”", "you have forgotten, rejected or replaced it since")
    return Skipped(f"a memory from {fact.tool}", "you have purged it since")


def _purged(workspace: Workspace) -> set[str]:
    """Returns the ids of purged notes. They are read from commit subjects, since a purge leaves nothing else."""
    with history.repositories(workspace) as gits:
        purges = (step for step in history.steps(gits) if step.trailers.get("Kind") == history.PURGE)
        return {id for step in purges for id in re.findall(r"mem_\w+", step.record.message)}
