"""`Memory`: the public API. Its methods mirror the commands.

Each method imports what it needs, so that `recall` never pays for loading git or a model.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mdmem.config import SETTINGS
from mdmem.errors import ModelError, Notify, Progress, UsageError
from mdmem.store.workspace import Workspace, find_note

if TYPE_CHECKING:
    from mdmem.chat.context import Context
    from mdmem.chat.conversation import Answer, Conversation
    from mdmem.checks.admit import Remembered
    from mdmem.consolidate.asking import Confirm, Review, ReviewSummary
    from mdmem.consolidate.estimate import Estimate
    from mdmem.consolidate.preview import Preview
    from mdmem.consolidate.run import Consolidation
    from mdmem.documents.digest import Digested
    from mdmem.documents.files import Files
    from mdmem.documents.handoff import Handoff
    from mdmem.formats.notes import Note
    from mdmem.importers.run import Imported
    from mdmem.index.building import Indexed
    from mdmem.index.mounts import Mount
    from mdmem.kanban import Board
    from mdmem.llm import Model
    from mdmem.notes.editing import Shown
    from mdmem.notes.marks import Marked
    from mdmem.notes.promote import Promoted
    from mdmem.notes.review import Held
    from mdmem.recall.request import Recall
    from mdmem.reports.briefing import Briefing
    from mdmem.reports.doctor import Check
    from mdmem.reports.graph import Graph
    from mdmem.reports.ledger import Ledger
    from mdmem.reports.status import Status
    from mdmem.store.create import Initialised
    from mdmem.store.history import Commit
    from mdmem.store.sessions import Session
    from mdmem.sync.syncing import Synced
    from mdmem.tidy.run import Tidied

AnyPath = str | os.PathLike[str]


def _log(message: str) -> None:
    import logging

    logging.getLogger("mdmem").warning(message)


def _folder(path: AnyPath) -> Path:
    try:
        return Path(os.path.realpath(os.path.expanduser(path)))
    except FileNotFoundError as error:
        raise UsageError("The working folder no longer exists. Change to one that does.") from error


class Memory:
    """The memory that applies in one folder: its project's store, if it has one, and the shared store."""

    def __init__(self, workspace: Workspace, model: str | None, api_base: str | None) -> None:
        """Use `Memory.open`."""
        self._workspace = workspace
        self._model_name = model
        self._api_base = api_base
        self._models: dict[str, Model] = {}

    @classmethod
    def open(
        cls,
        path: AnyPath = ".",
        *,
        agent: str | None = None,
        model: str | None = None,
        api_base: str | None = None,
        surface: str = "python",
        notify: Notify | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Find the store by walking up from `path`. Opening creates nothing.

        `agent` names the program that is writing; without one, writes count as the person's own.
        `surface` is the name under which the ledger counts what is recalled.
        `notify` gets a line whenever something is skipped, cut or degraded; by default it is logged.
        """
        agent = (agent or os.environ.get("MDMEM_AGENT") or "").strip().lower() or None
        workspace = Workspace(_folder(path), agent, notify or _log, progress or (lambda *_: None))
        workspace.surface = surface
        return cls(workspace, model, api_base)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the embedded model, if it was started."""
        for model in self._models.values():
            model.close()

    # Stores

    def init(self, *, scaffold: str | None = None, store: AnyPath | None = None) -> Initialised:
        """Make this project's store, or accept one from elsewhere. Safe to repeat."""
        from mdmem.store import create

        return create.init(self._workspace, scaffold, None if store is None else self._path(store))

    def status(self) -> Status:
        from mdmem.reports.status import status

        return status(self._workspace)

    def config(
        self, key: str | None = None, value: str | None = None, *, unset: bool = False
    ) -> dict[str, str | int | None]:
        """Return the settings in force, or only `key`, after setting or unsetting it."""
        config = self._workspace.config
        if key and (unset or value is not None):
            config.set(key, None if unset else value)
        return {name: config.get(name) for name in ([key] if key else SETTINGS)}

    def mount(self, folder: AnyPath, *, shared: bool = False, exclude: Iterable[str] = ()) -> Mount:
        """Search a folder of Markdown, read-only, from this project or with `shared` from all."""
        from mdmem.index import mounts

        return mounts.mount(self._workspace, self._path(folder), shared, _as_tuple(exclude))

    def unmount(self, folder: AnyPath) -> None:
        from mdmem.index import mounts

        mounts.unmount(self._workspace, self._path(folder), os.fspath(folder))

    def mounts(self) -> builtins.list[Mount]:
        from mdmem.index import mounts

        return mounts.listed(self._workspace)

    def index(self, *, rebuild: bool = False, keyword: bool = False, fetch: bool = True) -> Indexed:
        """Bring the indexes up to date now. Unless `keyword` it embeds too, and will `fetch` the model for that."""
        from mdmem.index.building import refresh
        from mdmem.recall.search import prepare

        return refresh(self._workspace, rebuild, keyword, fetch, prepare)

    def sync(
        self,
        remote: str | None = None,
        *,
        shared: bool = False,
        all: bool = False,
        remove: bool = False,
        confirm: Callable[[str], bool] | None = None,
    ) -> builtins.list[Synced]:
        """Sync each store that has a remote, or set one. `confirm` is told what a first push would send."""
        from mdmem.sync import syncing

        if remove:
            syncing.disconnect(self._workspace, shared)
            return []
        if remote:
            return syncing.connect(self._workspace, remote, shared, confirm)
        return syncing.sync(self._workspace, shared, all)

    def import_(
        self,
        path: AnyPath | None = None,
        *,
        text: str | None = None,
        shared: bool = False,
        dry_run: bool = False,
        found: bool = False,
    ) -> Imported:
        """Bring in another tool's export, transcripts or memories: from `path`, or pasted as `text`.

        With `found`, it is what coding agents have of this project in their usual folders.
        """
        from mdmem.importers.run import bring_in

        if (path is not None) + (text is not None) + found != 1:
            raise UsageError("Give either a path or the text to import, or --found alone.")
        return bring_in(self._workspace, self._path(path) if path is not None else text, shared, dry_run)

    def doctor(self, *, fix: bool = False) -> builtins.list[Check]:
        from mdmem.reports.doctor import examine

        return examine(self._workspace, self._model(None) if self.model() else None, fix)

    def _path(self, path: AnyPath) -> Path:
        """Resolve a path. A relative one starts from the folder that was opened."""
        return _folder(self._workspace.start / os.path.expanduser(path))

    # Reading

    def recall(
        self,
        query: str,
        budget: int | None = None,
        gate: bool = True,
        *,
        as_of: str | None = None,
        since: str | None = None,
        until: str | None = None,
        type: str | None = None,
        tags: Iterable[str] = (),
        all: bool = False,
        keyword: bool = False,
        untrusted: bool = False,
        explain: bool = False,
    ) -> Recall:
        """Return the passages that answer `query`, within `budget` tokens (by default the setting, 1,000).

        `untrusted` also returns what is hidden from models, marked: show that to a person only.
        """
        from mdmem.recall.request import Request, filter_of
        from mdmem.recall.search import recall

        if not query.strip():
            raise UsageError("The query is empty. Say what to look for.")
        budget = self._workspace.config.number("budget") if budget is None else budget
        wanted = filter_of(since, until, as_of, type, _as_tuple(tags))
        return recall(self._workspace, Request(query, budget, gate, wanted, all, untrusted, keyword, explain))

    def context(self, message: str | None = None, *, rules: bool = True) -> Context:
        """Return what `chat` would send as memory: the start-up block, and what the gate adds for `message`.

        Without `rules` the project's AGENTS.md or CLAUDE.md is left out, for an agent that loads it itself.
        """
        from mdmem.chat import context

        model = self._model(None) if self.model() else None
        small = bool(model and model.embedded)
        # A hosted model's window takes seconds to look up, and is never so small that budgets shrink.
        window = model.window if model and small else self._workspace.config.number("window")
        return context.context(self._workspace, message, window or context.LARGE_WINDOW, small, rules)

    def read(self, path: str, line: int = 1, budget: int = 4000) -> str:
        """Return a page of a cited file, or of a note by its id, as a model may see it and framed as data."""
        from mdmem.recall.reading import read

        return read(self._workspace, path, line, budget).framed

    def files(self) -> Files:
        """Return the Markdown of both stores and all mounts, for a person to browse, search, edit and watch."""
        from mdmem.documents.files import Files

        return Files(self._workspace)

    def list(
        self, *, type: str | None = None, tags: Iterable[str] = (), scope: str | None = None, archived: bool = False
    ) -> builtins.list[Note]:
        """Return the live notes, or with `archived` the dead ones, newest first."""
        from mdmem.notes.editing import listed

        return listed(self._workspace, type, _as_tuple(tags), scope, archived)

    def show(self, id: str) -> Shown:
        from mdmem.notes.editing import show

        return show(self._workspace, id)

    def log(self, id: str | None = None, *, limit: int | None = 20, patch: bool = False) -> builtins.list[Commit]:
        """Return the history of both stores, or of one note, newest first."""
        from mdmem.store.history import log

        return log(self._workspace, find_note(self._workspace.notes(), id) if id else None, limit, patch)

    def sessions(self) -> builtins.list[Session]:
        """Return the conversations kept here, oldest first."""
        from mdmem.store.sessions import sessions_of

        self._workspace.ready()
        return sessions_of(self._workspace, self._workspace.nearest)

    def prompts(self) -> dict[str, str]:
        """Return the text of each template in `prompts/`, by name."""
        from mdmem.chat.context import templates

        return templates(self._workspace)

    # Writing

    def remember(
        self,
        text: str,
        type: str | None = None,
        scope: str = "project",
        *,
        tags: Iterable[str] = (),
        supersedes: str | None = None,
        overrides: str | None = None,
        expires: str | None = None,
        pin: bool = False,
        untrusted: bool = False,
        own: bool = False,
        cues: Iterable[str] = (),
        not_secret: bool = False,
    ) -> Remembered:
        """Store one fact. With `untrusted` it waits for review; with `own` it goes in the agent's own file.

        `cues` name tasks in which it matters. They are searched, and never sent to a model.
        With `not_secret`, a person overrules a guess that it holds a secret.
        """
        from mdmem.notes.editing import remember

        return remember(
            self._workspace,
            text,
            type,
            scope,
            _as_tuple(tags),
            supersedes,
            overrides,
            expires,
            pin,
            untrusted,
            own,
            _as_tuple(cues),
            not_secret,
        )

    def forget(self, id: str, *, purge: bool = False) -> builtins.list[Commit]:
        """Move a note to the archive, or with `purge` erase its words everywhere, for good."""
        from mdmem.notes import editing, promote
        from mdmem.notes import purge as purging

        if not purge:
            return editing.forget(self._workspace, id)
        with promote.pages_following(self._workspace):
            return purging.purge(self._workspace, id)

    def edit(
        self, id: str, text: str | None = None, *, editor: Callable[[str], str] | None = None, not_secret: bool = False
    ) -> builtins.list[Commit]:
        """Change a note in place: its `text`, or its whole file through `editor`. `not_secret` is as in `remember`."""
        from mdmem.formats.documents import with_body
        from mdmem.notes.editing import edit

        if (text is None) == (editor is None):
            raise UsageError("Give either the new text or an editor.")
        return edit(self._workspace, id, editor or (lambda content: with_body(content, text or "")), not_secret)

    def undo(self, commit: str | None = None) -> builtins.list[Commit]:
        """Take back the last change made from here, or the one that `commit` is part of."""
        from mdmem.notes.promote import pages_following
        from mdmem.store.undo import undo

        with pages_following(self._workspace):
            return undo(self._workspace, commit)

    def handoff(
        self,
        *,
        done: Iterable[str] = (),
        verified: Iterable[str] = (),
        broke: Iterable[str] = (),
        blocked: Iterable[str] = (),
        next: Iterable[str] = (),
        avoid: Iterable[str] | None = None,
    ) -> Handoff:
        """Replace the handoff, which says where the work stands. With no arguments, only return it.

        `avoid` is what must not be touched. That stays until it is given again, perhaps empty.
        """
        from mdmem.documents.handoff import handoff
        from mdmem.formats.summaries import Summary

        summary = Summary._make(map(_as_tuple, (done, verified, broke, blocked, next, avoid or ())))
        return handoff(self._workspace, summary, keep_avoid=avoid is None)

    def hook(
        self,
        event: str,
        session: str,
        *,
        prompt: str = "",
        transcript: AnyPath | None = None,
        resumed: bool = False,
        compacting: bool = False,
    ) -> str:
        """Return what to add to another agent's conversation at "start" or on a "prompt". At "end", keep it."""
        from mdmem.chat import guest

        if event != "end":
            return guest.supply(self._workspace, event, session, prompt, resumed)
        if transcript and guest.is_at_home(self._workspace):
            from mdmem.importers.capture import capture

            guest.was_kept(self._workspace, session, capture(self._workspace, self._path(transcript), session).session)
        if compacting:
            guest.forget(self._workspace, session)
        return ""

    def review(self, *, all: bool = False) -> builtins.list[Held]:
        """Return the notes that are held, oldest first."""
        from mdmem.notes.review import held

        return held(self._workspace, all)

    def accept(
        self, id: str, text: str | None = None, *, keep_both: bool = False, reverse: bool = False
    ) -> builtins.list[Commit]:
        """Carry out a held note's proposal, perhaps reworded. With `keep_both` it retires nothing.

        Where it sets two notes against each other, `reverse` retires the other one.
        """
        from mdmem.notes.review import accept

        return accept(self._workspace, id, text, keep_both, reverse)

    def reject(self, id: str) -> builtins.list[Commit]:
        from mdmem.notes.review import reject

        return reject(self._workspace, id)

    # Curation

    def tidy(self, *, apply: bool = False, all: bool = False, merges: bool = True) -> Tidied:
        """Find what has gone bad. With `merges` a model that is set proposes some; the embedded one only if named."""
        from mdmem.tidy.run import tidy

        name = self.model(consolidating=True) if merges else None
        model = self._model(name) if name else None
        return tidy(self._workspace, apply, all, model if model and (self._model_name or not model.embedded) else None)

    def dismiss(self, finding: str) -> builtins.list[Commit]:
        """Keep a finding of `tidy` from coming back."""
        from mdmem.tidy.run import dismiss

        return dismiss(self._workspace, finding)

    def promote(self, id: str, to: str = "shared") -> Promoted:
        """Move a project's note to the "shared" store, or write it to the "wiki"."""
        from mdmem.notes.promote import promote

        return promote(self._workspace, id, to)

    def digest(self, text: str, *, source: str) -> Digested:
        """Have the model make a short document of `text`. It is held for review."""
        from mdmem.documents.digest import digest

        return digest(self._workspace, text, source, self._model(self.model(consolidating=True)))

    def briefing(self, *, since: str | None = None, write: bool = False, all: bool = False) -> Briefing:
        """Return what changed since the last written briefing, or since a date, and what deserves a look."""
        from mdmem.reports.briefing import briefing

        return briefing(self._workspace, since, write, all)

    def kanban(self, *, dry_run: bool = False, all: bool = False) -> Board:
        """Gather action items onto the board, mark the stale cards, and return it."""
        from mdmem import kanban

        return kanban.gather(self._workspace, dry_run, all)

    def add_card(self, text: str, *, kind: str | None = None, lane: str | None = None) -> Board:
        from mdmem import kanban

        return kanban.add(self._workspace, text, kind, lane)

    def move_card(self, card: str, lane: str | None = None) -> Board:
        """Move a card, named by its id or by words that only it has, to `lane`. With no `lane`, mark it done."""
        from mdmem import kanban

        return kanban.move(self._workspace, card, lane)

    def _kanban_tool(self, action: str, text: str, lane: str, budget: int) -> str:
        from mdmem import kanban

        return kanban.act(self._workspace, action, text, lane, budget)[0]

    def graph(self, around: str | None = None, *, depth: int = 1, shared: bool = False) -> Graph:
        """Return links, entities and supersession around a note or a page, or in the whole of the nearest store."""
        from mdmem.reports.graph import graph

        return graph(self._workspace, around, depth, shared)

    def ledger(self, *, weeks: int = 8, all: bool = False) -> Ledger:
        from mdmem.reports.ledger import ledger

        return ledger(self._workspace, weeks, all)

    def mark(self, kind: str, about: str | float = "", *, otherwise: str | None = None) -> Marked:
        """Count that memory "helped" or was "wrong", `about` a note's id or a few words; or "upkeep", in minutes.

        `otherwise` is the id of the note that is meant if the words name none.
        """
        from mdmem.notes.marks import mark

        return mark(self._workspace, kind, str(about), otherwise)

    # Models

    def model(self, *, consolidating: bool = False) -> str | None:
        """Return the name of the model in force, or None if none has been chosen."""
        config = self._workspace.config
        chosen = self._model_name or os.environ.get("MDMEM_MODEL")
        return chosen or (config.text("consolidate_model") if consolidating else None) or config.text("model")

    def download(self, model: str | None = None, *, embeddings: bool = False) -> None:
        """Fetch an embedded model if it is missing. Chat and consolidation never do.

        With `embeddings`, try for the model that recall uses instead, and go on without it if that fails.
        """
        if embeddings:
            from mdmem.index.fetching import fetch_unasked

            return fetch_unasked(self._workspace)
        return self._model(model).fetch()

    def _model(self, name: str | None) -> Model:
        from mdmem.llm import Model

        workspace, name = self._workspace, name or self.model()
        if not name:
            raise ModelError("No model is set. Run `mdmem config model NAME`, or give --model or MDMEM_MODEL.")
        if name not in self._models:
            self._models[name] = Model(
                name,
                api_base=self._api_base or workspace.config.text("api_base"),
                cache=workspace.config.cache / "models",
                window=workspace.config.number("window") or None,
                notify=workspace.notify,
                progress=workspace.progress,
                stay_warm=workspace.surface == "chat" and bool(workspace.config.get("keep_warm")),
            )
        return self._models[name]

    def conversation(self, session: str | None = None, *, resume: bool = False) -> Conversation:
        """Open a new conversation, the one named, or with `resume` the latest."""
        from mdmem.chat.conversation import open_conversation

        return open_conversation(self._workspace, session, resume, self._model)

    def chat(
        self,
        message: str,
        *,
        session: str | None = None,
        resume: bool = False,
        attachments: Mapping[str, str] | None = None,
        on_text: Callable[[str], None] | None = None,
        trust: bool = False,
    ) -> Answer:
        """Run one turn of a conversation, and leave it pending for `consolidate`. `trust` vouches for `attachments`."""
        conversation = self.conversation(session, resume=resume)
        return conversation.send(message, attachments=attachments, on_text=on_text, trust=trust)

    def consolidate(
        self,
        session: str | None = None,
        *,
        all: bool = False,
        again: bool = False,
        dry_run: bool = False,
        method: str | None = None,
        plan: str | None = None,
        model: str | None = None,
        review: Review | None = None,
        confirm: Confirm | None = None,
        imported: bool = False,
        cues: bool = False,
        review_summary: ReviewSummary | None = None,
    ) -> Consolidation:
        """Learn from pending conversations: with a model, or from `plan`, the answer to `consolidate_prompt`.

        Such a `plan` is judged only if `model` is given. `review` gets each fact and returns the text to keep, or
        None, and `review_summary` returns the summary to keep. `confirm` gets each likely change of mind and returns
        whether it is one; without it they are held. `imported` takes in imported conversations too; a dry run of that
        calls no model, and its `tokens` are an estimate. With `cues` it only gives cues to the notes that have none.
        """
        from mdmem.consolidate import asking, run

        if cues and (session or again or method or plan is not None or review or imported):
            raise UsageError("--cues reads no conversation. Give it alone, or with --all, --dry-run or --model.")
        if imported and dry_run and plan is None:
            guess = self.consolidate_estimate(session, all=all, again=again, method=method, model=model)
            return run.Consolidation(guess.sessions, (), (), guess.tokens, None)
        reader = (lambda: self._model(model or self.model(consolidating=True))) if model or plan is None else None
        runner = run.Run(reader, asking.Asking(review, confirm, review_summary), again=again, dry_run=dry_run)
        with runner.finishing(self._workspace, all):
            if cues:
                return runner.with_cues(self._workspace.everywhere() if all else [self._workspace])
            if plan is not None:
                return runner.with_answer(self._workspace, plan, session, imported)
            return runner.with_model(
                run.jobs(self._workspace, session, everywhere=all, again=again, imported=imported), method
            )

    def preview(self, session: str, *, again: bool = False) -> Preview:
        """Return what consolidating one conversation would do. Nothing is written until its `commit`."""
        from mdmem.consolidate.preview import preview

        return preview(self._workspace, session, again, lambda: self._model(self.model(consolidating=True)))

    def _learn_unattended(self, ended: str) -> None:
        from mdmem.consolidate import unattended

        unattended.learn(self._workspace, ended, lambda: self._model(self.model(consolidating=True)))

    def consolidate_estimate(
        self,
        session: str | None = None,
        *,
        all: bool = False,
        again: bool = False,
        method: str | None = None,
        model: str | None = None,
    ) -> Estimate:
        """Return what `consolidate(imported=True)` would send. No model is called, and none need be set."""
        from mdmem.consolidate import estimate, run
        from mdmem.consolidate.proposing import checked_method

        name = model or self.model(consolidating=True)
        todo = run.jobs(self._workspace, session, everywhere=all, again=again, imported=True)
        return estimate.of(self._workspace, todo, again, checked_method(method), self._model(name) if name else None)

    def consolidate_prompt(
        self, session: str | None = None, *, again: bool = False, imported: bool = False
    ) -> str | None:
        """Return the request for the next pending piece, for any model to answer. None if nothing is pending."""
        from mdmem.consolidate import run

        return run.prompt(self._workspace, session, again, imported)


def _as_tuple(value: Iterable[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)
