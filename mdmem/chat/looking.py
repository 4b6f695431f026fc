"""Giving a model again what it read on earlier turns. It is fetched anew, so it is never out of date."""

from contextlib import suppress

from mdmem import text
from mdmem.errors import MdmemError
from mdmem.formats.transcripts import Look, Turn
from mdmem.recall import facts, frame, lines, reading, startup
from mdmem.store.workspace import Workspace, find_note
from mdmem.text import secrets

TURNS = 12  # how long ago it may have been read


def again(workspace: Workspace, turns: list[Turn], each: int, room: int) -> str:
    """Returns the latest looks that fit into `room` tokens: files first, since a search mostly only led to them."""
    looks = [look for turn in turns[-TURNS:] for look in turn.looks]
    latest = {(look.path, look.line, look.pattern, look.draft, bool(look.version)): look for look in looks}
    blocks: list[str] = []
    for look in sorted(
        dict.fromkeys(look for look in reversed(looks) if look in latest.values()),
        key=lambda look: not (look.version or look.draft),
    ):
        with suppress(MdmemError):  # it is gone, or may no longer be read
            block = _fetched(workspace, look, each) if room > 0 else ""
            if block and text.tokens(block) <= room:
                blocks.append(block)
                room -= text.tokens(block)
    return "\n\n".join(blocks)


def _fetched(workspace: Workspace, look: Look, budget: int) -> str:
    if look.draft:
        return _draft(workspace, look.draft)
    if not look.version:
        found = lines.search(workspace, look.pattern, look.path, budget // 2)
        return (
            frame.defused(f"Your earlier search for `{look.pattern}` in {look.path or 'the project'}:\n") + found.framed
        )
    read = reading.read(workspace, look.path, look.line, budget)
    changed = "; it has changed since, so read it again before you write to it" * (read.version != look.version)
    return (
        frame.defused(f"{look.path} from line {look.line}, which you saw earlier, as it is now{changed}:\n")
        + read.framed
    )


def _draft(workspace: Workspace, id: str) -> str:
    """Returns a write of the model's that still waits for review, so that it can be asked to change it."""
    note = find_note(notes := workspace.notes(), id)
    if note.state != "held":
        return ""
    past = [fact for fact in startup.past_facts(notes) if fact.id != note.id]
    current = "\n".join(facts.lines_without(past, secrets.redact(note.text).split("\n")))
    draft = frame.framed(current, "untrusted" if note.source == "untrusted" else "memory")
    return f"Your earlier draft, which waits in `mdmem review`. To change it, propose all of it again:\n{draft}"
