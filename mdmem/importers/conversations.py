"""Saving conversations as transcripts, adding only the messages that were not copied before.

A transcript lists a key for each message that it was given. So a purge or a hand edit changes nothing
about what counts as new, and a branch that becomes visible later is added after what is there.
"""

import os
import re
from collections import Counter
from contextlib import nullcontext
from functools import cached_property

from mdmem.errors import Refused
from mdmem.formats import documents, transcripts
from mdmem.formats.transcripts import Turn
from mdmem.importers import trust
from mdmem.importers.records import INJECTED, Conversation, LeftOut, Message, digest
from mdmem.store import sessions
from mdmem.store.store import Store
from mdmem.text import dates, one_line, secrets

# Words of consolidate/planning.py's request. Run through an agent's CLI, it leaves a transcript there.
_OUR_REQUEST = ("You keep a person's long-term memory.", "Answer with the JSON alone")
# Past this many new files, the disk is synced once at the end instead of after each.
_SYNCED_SINGLY = 50

Keyed = dict[str, Message]


class NothingToKeep(Refused):
    """Raised for a well-formed conversation that has nothing worth saving."""


class Transcripts:
    """Writes a store's transcripts. `live` ones are consolidated like any chat; the others only on request."""

    def __init__(
        self, store: Store, left_out: LeftOut, *, live: bool = False, dry_run: bool = False, agent: str | None = None
    ) -> None:
        self._store = store
        self._agent = agent
        self._left_out = left_out
        self._live = live
        self._dry_run = dry_run
        # By the end of the name: its start is a local time, which moves with the time zone.
        self._names = {name[16:]: name for name in store.names(transcripts.FOLDER)}
        self._unwritten: dict[str, list[str]] = {}  # what a dry run would have copied
        self._made = 0
        self.characters = 0  # of the turns that were added

    def add(self, conversation: Conversation) -> tuple[str, int]:
        """Saves a conversation's new messages. Returns the transcript's name and the number of turns that it gained."""
        messages = self._dialogue(conversation)
        times = (message.time for message in messages.values())
        created = conversation.created or next(filter(None, times), None) or dates.now()
        tool, id = conversation.tool, conversation.id
        ending = f"{tool}-{digest(id)}" if id else self._ending_by_messages(tool, list(messages))
        ending = (conversation.is_a_sequel and self._ending_with(tool, messages)) or ending
        name = self._names.setdefault(ending, f"{created[:10]}-{created[11:13]}{created[14:16]}-{ending}")
        with nullcontext() if self._dry_run else sessions.locked(self._store, name):
            before = sessions.as_written(self._store, name)
            copied = self._unwritten.get(name) or transcripts.copied(before) or _recovered_keys(messages, before)
            turns = _turns(messages, copied, created)
            self.characters += sum(len(turn.text) for turn in turns)
            if turns and self._dry_run:
                self._unwritten[name] = _updated_keys(copied, messages)
            elif turns:
                text = transcripts.extended(before, name, turns, self._header(conversation, created))
                self._save(name, transcripts.with_copied(text, _updated_keys(copied, messages)), is_new=not before)
        return name, len(turns)

    def finish(self) -> None:
        if self._made > _SYNCED_SINGLY and hasattr(os, "sync"):
            os.sync()

    @cached_property
    def _keys_by_opening(self) -> dict[str, dict[str, list[str]]]:
        """Maps tool and first message, then name ending, to the keys of each conversation that has no id."""
        found: dict[str, dict[str, list[str]]] = {}
        for ending, name in self._names.items():
            if opening := re.fullmatch(r"(.+-[0-9a-f]{8})-[0-9a-f]{8}", ending):
                copied = transcripts.copied(sessions.as_written(self._store, name))
                found.setdefault(opening[1], {})[ending] = copied or []
        return found

    def _ending_with(self, tool: str, messages: Keyed) -> str | None:
        """Returns the end of the name of the newest transcript that has one of these messages."""
        for ending, name in sorted(self._names.items(), key=lambda item: item[1], reverse=True):
            if ending.startswith(f"{tool}-"):
                copied = self._unwritten.get(name) or transcripts.copied(sessions.as_written(self._store, name)) or []
                if not messages.keys().isdisjoint(_lengths(copied)):
                    return ending
        return None

    def _ending_by_messages(self, tool: str, keys: list[str]) -> str:
        """Returns the end of the transcript's name for a conversation that has no id."""
        # Many open alike. It is the same conversation only if it goes on from what was copied, or stops short.
        opening = f"{tool}-{keys[0]}"
        known = self._keys_by_opening.setdefault(opening, {})
        same = (ending for ending, copied in known.items() if copied and copied[: len(keys)] == keys[: len(copied)])
        ending = next(same, f"{opening}-{digest(*keys, length=8)}")
        known[ending] = max(known.get(ending, []), keys, key=len)
        return ending

    def _dialogue(self, conversation: Conversation) -> Keyed:
        found: Keyed = {}
        repeats: Counter[str] = Counter()
        ours = False  # our request, or the answer to it
        for message in conversation.messages:
            if message.role == "user":
                ours = all(words in message.text for words in _OUR_REQUEST)
            if ours and not found:
                raise NothingToKeep("it is mdmem's own request to consolidate")
            if ours and message.text:
                self._left_out[INJECTED] += 1
                continue
            said = trust.spoken(message, self._left_out) if message.role == "user" else message
            if not said.text.strip() and not said.attachments:
                continue
            key = digest(message.role, message.id or message.text, length=8)
            repeats[key] += 1
            found[key if repeats[key] == 1 else digest(key, str(repeats[key]), length=8)] = said
        if not any(message.text or any(block.text for block in message.attachments) for message in found.values()):
            raise NothingToKeep("it has no dialogue")
        return found

    def _header(self, conversation: Conversation, created: str) -> dict[str, str | None]:
        title = one_line(secrets.redact(conversation.title).replace("\0", ""), 200)
        return {
            "created": created,
            "agent": self._agent or conversation.tool,
            "title": title.encode("utf-8", "replace").decode(),
            "imported": None if self._live else conversation.tool,
        }

    def _save(self, name: str, text: str, is_new: bool) -> None:
        if self._live and not is_new:  # it was imported, and has been taken up again
            text = documents.with_fields(text, {"imported": None})
        self._made += is_new
        in_bulk = is_new and self._made > _SYNCED_SINGLY and hasattr(os, "sync")
        sessions.save(self._store, name, text, durable=not in_bulk)


def _lengths(copied: list[str]) -> dict[str, int | None]:
    """Maps each copied key to the length that its message had then, or to None if that was not recorded."""
    # A reply that came last may still have been growing, so its key ends in `+` and its length.
    parts = (entry.partition("+") for entry in copied)
    return {key: int(length) if length.isdecimal() and len(length) < 10 else None for key, _, length in parts}


def _updated_keys(copied: list[str], messages: Keyed) -> list[str]:
    lengths = _lengths(copied) | dict.fromkeys(messages)
    key, last = next(((key, message) for key, message in reversed(messages.items()) if message.text), ("", None))
    if last and last.role == "assistant" and last.id:
        lengths[key] = len(last.text)
    return [key if length is None else f"{key}+{length}" for key, length in lengths.items()]


def _recovered_keys(messages: Keyed, text: str) -> list[str]:
    """Rebuilds a transcript's deleted list of keys: all keys up to the last message that it still shows."""
    turns = transcripts.parse("", text).turns if text else []
    if not turns:
        return []
    latest, said = max(dates.moment_of(turn.time) for turn in turns), "\n".join(turn.text for turn in turns)
    known = [dates.moment_of(sent.time) <= latest if sent.time else sent.text in said for sent in messages.values()]
    return list(messages)[: max((at + 1 for at, is_known in enumerate(known) if is_known), default=0)]


def _turns(messages: Keyed, copied: list[str], time: str) -> list[Turn]:
    """Returns the uncopied messages as turns, joining the pieces of one reply."""
    # A fetch starts another turn, so that what came before it stays untainted.
    lengths = _lengths(copied)
    groups: list[list[Message]] = []
    for key, message in messages.items():
        time = message.time or time
        if key in lengths:
            rest = message.text[lengths[key] :].strip() if lengths[key] else ""
            if not rest:
                continue
            message = message._replace(text=rest, attachments=())
        last = groups[-1][-1] if groups else None
        if not (last and last.role == message.role == "assistant") or (message.attachments and last.text):
            groups.append([])
        groups[-1].append(message._replace(time=time))
    return [
        Turn(
            group[0].role,
            "\n\n".join(piece.text.strip("\n") for piece in group if piece.text.strip()),
            group[0].time or time,
            tuple(dict.fromkeys(block for piece in group for block in piece.attachments)),
        )
        for group in groups
    ]
