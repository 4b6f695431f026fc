"""What becomes of a file that two machines changed, for each kind whose structure we know."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from mdmem.formats import board, documents, gathered, notes, router, sections, summaries, working
from mdmem.formats.board import BoardFile, Entry
from mdmem.formats.gathered import Trace
from mdmem.store import agents
from mdmem.text import dates
from mdmem.text.compare import comparison_key

Value = TypeVar("Value")
_CIRCUMSTANCES = ("created", "author", "agent", "session", "turn")  # of saying a fact, and no part of it


class Versions(NamedTuple):
    """A file's common ancestor and both sides. `old` is empty where the two machines each made the file."""

    old: str
    mine: str
    other: str


class Merged(NamedTuple):
    text: str
    whole: bool = True  # else something of the other's found no place, and its version is to be kept as a copy


# Merges line by line, as git does; None where both changed the same lines.
ByLines = Callable[[Versions], str | None]


def reconcile(path: str, versions: Versions, by_lines: ByLines) -> Merged | None:
    """Merge a file by the rule for its kind, else line by line. Returns None if it cannot be merged at all."""
    rule = next((rule for pattern, rule in _RULES if re.fullmatch(pattern, path)), None)
    merged = rule(path, versions, by_lines) if rule else None
    if merged:
        return merged
    text = by_lines(versions)
    return None if text is None else Merged(text)


def _three_way(old: Value, mine: Value, other: Value, both: Callable[[Value, Value], Value]) -> Value:
    if mine in (old, other):
        return other
    return mine if other == old else both(mine, other)


def _merge_note(path: str, versions: Versions, _: ByLines) -> Merged | None:
    """Returns our version of a note that both machines retired, or both imported; else None."""
    mine, other = map(documents.salvage, versions[1:])
    facts = [{key: side.fields[key] for key in side.fields if key not in _CIRCUMSTANCES} for side in (mine, other)]
    same = path.startswith("archive/") or (not versions.old and facts[0] == facts[1])
    return Merged(versions.mine) if same and mine.body == other.body else None


def _merge_summary(path: str, versions: Versions, by_lines: ByLines) -> Merged | None:
    """Merge summaries, keeping both sides' lines. The higher `through` wins, or its turns would be learned again."""
    if len(set(map(summaries.through_of, versions))) == 1:
        return None  # edited by hand, and consolidated on neither
    earlier, later = sorted(versions[1:], key=summaries.through_of)
    first, last = (documents.salvage(text).body for text in (earlier, later))
    if all(body.strip() == summaries.render(summaries.parse(body)) for body in (first, last)):
        summary = summaries.parse(first).then(summaries.parse(last))
        return Merged(f"{later.removesuffix(last)}{summaries.render(summary)}\n")
    added = [line for line in first.split("\n") if line not in last.split("\n")]
    return Merged("\n".join([later.rstrip(), "", *added]).rstrip() + "\n")


def _merge_marked(
    section_of: Callable[[Versions], str | None], path: str, versions: Versions, by_lines: ByLines
) -> Merged | None:
    """Merge mdmem's marked section with `section_of`, and the person's text around it line by line."""
    section = section_of(versions) if sections.START in versions.mine + versions.other else None
    if section is None:
        return None
    typed = Versions._make(_without_section(path, text) for text in versions)
    around = by_lines(typed)
    return Merged(sections.replace(typed.mine if around is None else around, section), around is not None)


def _without_section(path: str, text: str) -> str:
    """Returns the text with mdmem's section emptied. What a person typed between the markers moves below them."""
    if path == working.WORKING_MEMORY:
        return working.with_projects(text, {})
    return router.rewrite(text, "") if router.is_generated(path) else sections.replace(text, "")


def _merge_handoff(versions: Versions) -> str | None:
    changed = [text for text in versions[1:] if sections.read(text) != sections.read(versions.old)] or [versions.mine]
    old, mine, other = map(working.handoff_origin, versions)
    if len(changed) == 1:
        return sections.read(changed[0])
    if mine != other:
        earlier, later = sorted(changed, key=lambda text: (dates.past_moment(working.handoff_origin(text)[1]), text))
        return sections.read(working.merged(versions.old, earlier, later))
    parsed = [summaries.parse(sections.read(text)) for text in changed]
    written = [sections.read(working.with_handoff("", *mine, summary)) for summary in parsed]
    if mine == old or written != list(map(sections.read, changed)):
        return None  # one handoff, edited by hand
    return sections.read(working.with_handoff("", *mine, parsed[1].then(parsed[0])))


def _merge_projects(versions: Versions) -> str:
    old, mine, other = map(working.projects_of, versions)
    none = ("", "")
    latest = {
        name: _three_way(old.get(name, none), mine.get(name, none), other.get(name, none), max) for name in mine | other
    }
    return sections.read(working.with_projects("", {name: line for name, line in latest.items() if line != none}))


def _changed_frame_first(versions: Versions, frame_of: Callable[[str], str]) -> tuple[Versions, bool]:
    """Returns the versions with the side that changed the frame (all but the items) as `mine`; False if both did."""
    old, mine, other = (frame_of(text).split() for text in versions)
    if mine == old != other:
        return Versions(versions.old, versions.other, versions.mine), True
    return versions, other in (old, mine)


def _merge_agent_lines(path: str, versions: Versions, _: ByLines) -> Merged:
    (old, text, other), whole = _changed_frame_first(versions, lambda side: agents.without_items(side, lambda _: True))
    before, here, there = map(agents.items_in, (old, text, other))
    text = agents.without_items(text, lambda words: comparison_key(words) in before.keys() - there.keys())
    added = [f"- {words}" for key, words in there.items() if key not in before and key not in here]
    return Merged("\n".join([text.rstrip("\n"), *added]) + "\n", whole)


def _merge_gathered(path: str, versions: Versions, _: ByLines) -> Merged:
    old, mine, other = map(gathered.parse, versions)
    traces = {id: _three_way(old.get(id), mine.get(id), other.get(id), _merge_traces) for id in mine | other}
    return Merged(gathered.render({id: trace for id, trace in traces.items() if trace}))


def _merge_traces(mine: Trace | None, other: Trace | None) -> Trace | None:
    if not mine or not other:
        return mine or other
    gists, near = (list(dict.fromkeys(both)) for both in (mine.gists + other.gists, mine.near + other.near))
    last_moved = max(mine, other, key=lambda trace: trace.moved)
    return replace(last_moved, added=min(mine.added, other.added), gists=gists, near=near)


def _merge_board(path: str, versions: Versions, _: ByLines) -> Merged:
    """Merge boards by doing to one side's board what the other side did to each card."""
    versions, whole = _changed_frame_first(versions, lambda text: BoardFile(text.encode()).frame)
    old, file, other = (BoardFile(text.encode()) for text in versions)
    before, there = old.cards, other.cards
    for id in there | before:
        if _card_state(before.get(id)) != _card_state(there.get(id)):
            whole &= _change_card(file, id, before.get(id), there.get(id))
    return Merged(file.text, whole)


def _card_state(card: Entry | None) -> tuple[str, bool, str] | None:
    return (card.lane.title, card.ticked, _words(card)) if card else None


def _words(card: Entry) -> str:
    """Returns a card's words without the stale tag. Each machine adds that by itself, so it is no edit."""
    return board.without_tag(card.words, board.STALE)


def _change_card(file: BoardFile, id: str, old: Entry | None, other: Entry | None) -> bool:
    """Apply their change to a card; False if both reworded it. A change beats a removal, and a ticked card is done."""
    mine = file.cards.get(id)
    if not other:
        if mine and _card_state(mine) == _card_state(old):
            file.remove(mine)
    elif not mine:
        file.place(other.lane.title, other.lines)
    else:
        unmoved_here = old and (old.lane.title, old.ticked) == (mine.lane.title, mine.ticked)
        moved = (other.ticked and not mine.ticked) or unmoved_here
        reworded = old and _words(old) == _words(mine) != _words(other)
        place = other if moved else mine
        title, ticked = place.lane.title, place.ticked
        file.place(title, (other if reworded else mine).lines, instead_of=mine)
        file.tick(file.cards[id], ticked)
        return not old or len({_words(card) for card in (old, mine, other)}) < 3
    return True


_RULES: tuple[tuple[str, Callable[[str, Versions, ByLines], Merged | None]], ...] = (
    (f"({'|'.join(notes.FOLDERS)}).*", _merge_note),
    (f"{summaries.FOLDER}/.*", _merge_summary),
    (working.HANDOFF, partial(_merge_marked, _merge_handoff)),
    (working.WORKING_MEMORY, partial(_merge_marked, _merge_projects)),
    (f"{router.FILE}|{router.MAPS}.*", partial(_merge_marked, lambda _: "")),
    (agents.path_of("[^/]+"), _merge_agent_lines),
    (board.PATH, _merge_board),
    (gathered.PATH, _merge_gathered),
)
