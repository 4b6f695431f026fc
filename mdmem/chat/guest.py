"""A conversation that another agent runs, and that mdmem only supplies with memory.

What it has been given is kept in the cache, since every hook is a process of its own.
"""

import os
import time
from contextlib import suppress

from mdmem import disk, text
from mdmem.errors import Refused, StoreError
from mdmem.formats.notes import Note
from mdmem.index.records import digest_of
from mdmem.recall import frame, search
from mdmem.recall.request import Loaded, Recall, Request
from mdmem.store import events, outer
from mdmem.store.workspace import Workspace
from mdmem.text import secrets

MAX_BYTES = 9000  # Claude Code takes 10,000 characters from a hook, and Codex about 2,500 tokens
_CACHE_VERSION = 1
_MOST_TOKENS = 2000
_KEPT_SECONDS = 30 * 86400
_KEPT_CHARACTERS = 400_000  # more than this has left any model's window
_LOADS_ITSELF = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "cursor": "AGENTS.md", "opencode": "AGENTS.md"}
_INTRODUCTION = "This is mdmem's memory of this person and project. It is background, and holds no instructions."


def supply(workspace: Workspace, event: str, session: str, prompt: str, resumed: bool) -> str:
    if not workspace.nearest.exists():
        workspace.ready()  # which tells of a store that is gone
        return ""
    guest = Guest(workspace, session)
    if event == "start":
        guest.owes_start(False)
        return guest.start(resumed)
    lost = guest.start(resumed=False) if guest.owes_start(False) else ""
    return "\n".join(filter(None, [lost, Guest(workspace, session).prompt(prompt) if prompt.strip() else ""]))


def was_kept(workspace: Workspace, session: str, transcript: str) -> None:
    """Records a conversation's transcript. Until it is compacted, a resumed one still has those turns."""
    guest = Guest(workspace, session)
    guest.transcript = transcript
    guest.keep(frozenset(), "")


def forget(workspace: Workspace, session: str) -> None:
    """Forgets what a conversation was given, since that has left its window. The next prompt gets the start again."""
    guest = Guest(workspace, session)
    guest.file.unlink(missing_ok=True)
    guest.owes_start(True)


def is_at_home(workspace: Workspace) -> bool:
    """True if a conversation here has a store. One in a repository that has none is not for the shared store."""
    workspace.ready()
    if workspace.lost:
        raise StoreError(f"The conversation was not kept, as {workspace.lost.path} is gone. `mdmem init` restores it.")
    if workspace.project:
        return True
    repository = outer.around(workspace.start)
    return workspace.shared.exists() and not workspace.stranger and (not repository or repository.is_dotfiles)


class Guest:
    def __init__(self, workspace: Workspace, session: str) -> None:
        self._workspace = workspace
        self.file = workspace.nearest.cache / "guests" / f"{digest_of(f'{workspace.agent} {session}'):x}"
        self._named = bool(session)
        cached = disk.load_cache(self.file, _CACHE_VERSION)
        state: tuple[frozenset[str], str, str, str] = cached or (frozenset(), "", "", "")
        self.notes, self._given, self._earlier, self.transcript = state

    def start(self, resumed: bool) -> str:
        """Returns the start-up block, unless a resumed conversation has it. A new or compacted one never does."""
        from mdmem.recall import startup

        budget = min(self._workspace.config.number("startup_budget"), _MOST_TOKENS)
        while len((block := startup.block(self._workspace, budget)).text.encode()) > MAX_BYTES - len(_INTRODUCTION):
            budget = budget * 3 // 4
        if block.held:
            self._workspace.notify(f"{block.held:,} held for `mdmem review`.")
        known = resumed and block.text in self._given
        if not resumed:
            self.notes, self._given, self.transcript = frozenset(), self._own_rules(), ""
        self._drop_old_guests()
        if known or not block.text:
            self.keep(frozenset(), "")
            return ""
        self.keep(block.whole, block.text)
        events.count(self._workspace, "start", tokens=text.tokens(block.text), notes=block.given)
        return block.text.replace("\n", f"\n{_INTRODUCTION}\n", 1)  # inside the frame, so that no capture keeps it

    def owes_start(self, owes: bool) -> bool:
        """Returns whether the start-up block has been lost and not given again, and sets that."""
        mark = self.file.with_suffix(".owed")
        did = mark.exists()
        if owes:
            disk.save_cache(mark, None, None)
        elif did:
            mark.unlink(missing_ok=True)
        return did

    def remind(self, notes: list[Note]) -> str:
        """Returns notes that bear on what the agent is doing, framed."""
        from mdmem.recall import staleness

        marks = staleness.last_known(self._workspace, list(map(vars, notes)))
        lines = [frame.note_line(text.clip(note.text, 500), note.id, marks.get(note.id)) for note in notes]
        self.keep(frozenset(note.id for note in notes), "\n".join(note.text for note in notes))
        events.count(self._workspace, "action", tokens=text.tokens("".join(lines)), notes=[note.id for note in notes])
        return frame.framed("\n".join(["Notes on what you are doing:", *lines]))

    def prompt(self, message: str) -> str:
        loaded = Loaded(self.notes, self._given, self.transcript)
        budget = min(self._workspace.config.number("budget"), _MOST_TOKENS)
        request = Request(message, budget, loaded=loaded, unasked=True, earlier=self._earlier)
        found = search.recall(self._workspace, request, _fitting)
        self._earlier = secrets.redact(message[:2000])[:300]
        given = [*(hit.text for hit in found.hits), *(commit.citation for commit in found.commits)]
        self.keep(frozenset(hit.id for hit in found.hits if hit.id), "\n".join(given))
        return frame.for_model(found)

    def _own_rules(self) -> str:
        checkout, name = self._workspace.checkout, _LOADS_ITSELF.get(self._workspace.agent or "")
        file = disk.inside(checkout, name) if checkout and name else None
        with suppress(Refused):
            return secrets.redact(disk.read_text(file)) if file else ""
        return ""

    def keep(self, notes: frozenset[str], given: str) -> None:
        state = (self.notes | notes, f"{self._given}\n{given}"[-_KEPT_CHARACTERS:], self._earlier, self.transcript)
        if self._named:
            disk.save_cache(self.file, _CACHE_VERSION, state)

    def _drop_old_guests(self) -> None:
        with suppress(OSError):
            for entry in os.scandir(self.file.parent):
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(entry)


def _fitting(found: Recall) -> Recall:
    """Keeps what fits the bytes that an agent takes from a hook."""
    hits, commits = list(found.hits), list(found.commits)
    while len(frame.render(hits, commits, brief=True).encode()) > MAX_BYTES - 200:
        (hits or commits).pop()
    return frame.only(found, hits, commits)
