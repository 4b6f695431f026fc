"""Duplicates and likely contradictions, within a store and between the two, and facts that projects have in common."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from mdmem import text
from mdmem.formats import notes
from mdmem.formats.notes import Note
from mdmem.notes import proposals
from mdmem.store import catalog
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change
from mdmem.text import compare, dates
from mdmem.text.compare import comparison_key
from mdmem.tidy import likeness
from mdmem.tidy.findings import Fault, fault
from mdmem.tidy.likeness import Likeness


def _when_said(note: Note) -> tuple[float, str]:
    """Returns a key that sorts notes by when they were said. With no sound date, that is when it was saved."""
    with suppress(OSError):
        return dates.past_moment(note.created) or os.stat(note.path).st_mtime, note.id
    return 0.0, note.id


def faults(live: list[Note]) -> Iterator[Fault]:
    groups: dict[tuple[str, str], list[Note]] = {}
    for note in sorted(live, key=_when_said):
        key = note.scope, comparison_key(note.text)
        groups[key] = [*groups.pop(key, ()), note]  # a fact is as new as the last time it was said
    distinct = []
    for same in groups.values():
        kept = max(reversed(same), key=lambda note: (note.locked, note.pinned, note.expires or "9"))
        distinct.append(kept)
        yield from (_copy(note, kept) for note in same if note is not kept)
    found = _compared([note for note in distinct if not notes.has_several_facts(note)]) | _rivals(distinct)
    yield from (_pair(*pair, alike) for pair, alike in found.items())


def _copy(note: Note, kept: Note) -> Fault:
    reason, command = f"{note.id} has the same words as {kept.id}.", f"mdmem forget {note.id}"
    lists = ("tags", "entities", "files", "overrides")
    has_more = note.extra or any(set(getattr(note, key)) - set(getattr(kept, key)) for key in lists)
    same_case = note.text[1:].rstrip(" .!").split() == kept.text[1:].rstrip(" .!").split()  # -r is not -R
    if note.id == kept.id:
        return fault("duplicate", "It is a copy of another note's file.", "delete that file", note, about=(note.path,))
    if note.locked or has_more or not same_case:
        return fault("duplicate", reason, command, note, kept, proposal=proposals.retiring(note, reason, kept))
    return fault("duplicate", reason, "mdmem tidy --apply", note, kept, mend=partial(_retire_copy, note, kept))


def _retire_copy(note: Note, kept: Note, change: Change) -> None:
    change.draft(note.scope).retire(note, f"a duplicate of {kept.id}")


def _compared(oldest_first: list[Note]) -> dict[tuple[Note, Note], Likeness]:
    """Pairs each note with only the newest that it is like, so five versions of a fact make four findings, not ten."""
    terms = [frozenset(text.terms(note.text)) for note in oldest_first]
    newest: dict[Note, tuple[Note, Likeness]] = {}
    for first, second in compare.likely_pairs(terms, likeness.SHARED_TERMS):
        older, newer = oldest_first[first], oldest_first[second]
        if _comparable(older, newer) and (alike := _likeness(older, newer)):
            newest[older] = newer, alike
    return {(older, newer): alike for older, (newer, alike) in newest.items()}


def _likeness(older: Note, newer: Note) -> Likeness | None:
    alike = likeness.compare(older.text, newer.text)
    signs = {("<" in note.text, ">" in note.text) for note in (older, newer)}
    if alike and alike.kind == "duplicate" and len(signs) > 1:
        return Likeness("contradiction", "they compare in different ways")
    passing_exception = alike and alike.kind == "contradiction" and (newer.expires or "9") < (older.expires or "9")
    return None if passing_exception else alike


def _comparable(old: Note, new: Note) -> bool:
    """False for the preferences of two authors, since two people may like different things."""
    return not (old.type == new.type == "preference" and old.author and new.author and old.author != new.author)


def _rivals(ordered: list[Note]) -> dict[tuple[Note, Note], Likeness]:
    found: dict[tuple[Note, Note], Likeness] = {}
    successors = [note for note in ordered if note.supersedes]
    by_id = {note.id: note for note in successors}
    for target, ids in notes.rivals((note.id, note.supersedes) for note in successors).items():
        *earlier, latest = sorted((by_id[id] for id in ids), key=_when_said)
        found |= {(note, latest): Likeness("contradiction", f"each replaces {target}") for note in earlier}
    return found


def _pair(older: Note, newer: Note, alike: Likeness) -> Fault:
    going, staying = older, newer
    if alike.kind == "duplicate":  # the shared one serves more projects, and the longer one says more
        going, staying = sorted(
            (newer, older),
            key=lambda note: (note.expires or "9", note.scope == "shared", note.locked, note.pinned, len(note.text)),
        )
    verdict = "Likely duplicates" if alike.kind == "duplicate" else "They may not both hold"
    reason = f"{verdict}: {alike.why}."
    overriding = going.scope == "shared" and staying.scope == "project"
    command = "mdmem tidy --apply && mdmem review" if overriding else f"mdmem forget {going.id}"
    proposal = proposals.retiring(going, f"{verdict}.", staying)
    return fault(alike.kind, reason, command, going, staying, proposal=proposal)


def common(workspace: Workspace, live: list[Note]) -> Iterator[Fault]:
    """Yields the facts that other projects have too, and the shared store does not."""
    elsewhere: dict[str, list[str]] = {}
    own = [note for note in live if note.scope == "project" and not note.overrides]
    for store in workspace.other_projects() if own else ():
        theirs = catalog.notes_of(store, catalog.scan(store))
        for said in {likeness.gist(note.text) for note in theirs if note.state == "live"}:
            elsewhere.setdefault(said, []).append(store.name)
    seen = {"", *(likeness.gist(note.text) for note in live if note.scope == "shared")}
    for note in own if elsewhere else ():
        if (said := likeness.gist(note.text)) in elsewhere and said not in seen:
            seen.add(said)
            # Not named: this reason may be synced to people who know nothing of the other projects.
            reason = f"{len(elsewhere[said]) + 1} projects hold this fact."
            command = f"mdmem promote {note.id} --to shared"
            yield fault("common", reason, command, note, proposal=proposals.promoting(note, reason))
