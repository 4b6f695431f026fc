"""What to do next, from the handoff, working memory and the board; and which old notes deserve a second look."""

import re
from collections.abc import Iterator
from datetime import date
from hashlib import sha256

from mdmem import kanban
from mdmem.errors import Refused
from mdmem.formats import board, documents, sections, working
from mdmem.formats.notes import Note
from mdmem.kanban import Card, agenda, due
from mdmem.recall import staleness
from mdmem.reports.briefing.material import Item, Material, excerpt, item, words_of
from mdmem.store.store import Store
from mdmem.text import dates
from mdmem.text.compare import comparison_key

MOST_SECOND_LOOKS = 4
MOST_AGED = 2
SOON_DAYS = 7
AGED_DAYS = 30
_PASSING = re.compile(
    r"(?i)\b(currently|for now|right now|at the moment|in progress|temporar(?:y|ily)|not yet|so far|"
    r"(?:this|next) (?:week|month|sprint|quarter)|(?:is|are) (?:still|being|blocked|waiting|broken|pending))\b"
)


def open_cards(material: Material) -> list[Card]:
    try:
        return agenda.open_cards(material.workspace, kanban.cards(material.workspace))
    except Refused as error:
        material.workspace.warn(str(error))
        return []


def due_cards(cards: list[Card]) -> list[Item]:
    return [
        item(excerpt(due.without(agenda.title(card))), f"{when[0].upper()}{when[1:]}, in {card.lane}.", board.PATH)
        for card in filter(agenda.is_pressing, cards)
        if (when := agenda.when(card))
    ]


def next_actions(material: Material, cards: list[Card]) -> list[Item]:
    started = (card for card in cards if agenda.is_in_progress(card) and not (card.stale or agenda.is_pressing(card)))
    found = [
        *_from_handoff(material),
        *(item(excerpt(agenda.title(card)), "In progress.", board.PATH) for card in started),
        *(action for store in material.stores for action in _from_working_memory(material, store)),
    ]
    first: dict[str, Item] = {}
    for action in found:
        first.setdefault(comparison_key(action.text), action)
    return list(first.values())


def stale_cards(cards: list[Card]) -> list[Item]:
    stale = sorted(
        (card for card in cards if card.stale and not agenda.is_pressing(card)), key=lambda card: card.added or "9"
    )
    return [
        item(excerpt(agenda.title(card)), f"Card {card.id}, in {card.lane}.", board.PATH, date=card.added)
        for card in stale
    ]


def _from_handoff(material: Material) -> Iterator[Item]:
    store = material.workspace.project
    content = _read(material, store, working.HANDOFF) if store else ""
    ours = sections.read(content)
    for wanted, mark in (("next", ""), ("blocked", "Blocked: ")):
        for heading, entry in _entries(content):
            if heading.startswith(wanted):
                words, session, day = working.line_origin(entry, content)
                if entry not in ours:
                    yield item(mark + excerpt(entry), "", working.HANDOFF)
                elif words := material.without_dead(words, session):
                    yield item(mark + excerpt(words), "", working.HANDOFF, date=day)


def _from_working_memory(material: Material, store: Store) -> Iterator[Item]:
    """Yields the working memory's open entries. Other projects' lines come only in a briefing about no project."""
    content, nearest = _read(material, store, working.WORKING_MEMORY), store is material.workspace.nearest
    cited = working.WORKING_MEMORY if nearest else f"shared:{working.WORKING_MEMORY}"
    for heading, entry in _entries(sections.blanked(content)):
        if not heading.startswith(("archive", "done")):
            yield item(excerpt(entry), "", cited)
    if nearest and not material.alone and store.scope == "shared":
        for name, (day, action) in working.projects_of(content).items():
            if action and day >= material.period.day and (words := material.without_dead(action)):
                yield item(f"{name}: {words}", "", cited, date=day)


def _read(material: Material, store: Store, path: str) -> str:
    try:
        return store.read(path)
    except Refused as error:
        material.workspace.warn(str(error))
        return ""


def _entries(content: str) -> Iterator[tuple[str, str]]:
    """Yields each unticked item or paragraph, with the heading above it in lower case."""
    body = re.sub(r"(?s)<!--.*?-->", "", documents.parse(content).body)
    parts = ["", *re.split(r"(?m)^#{1,6} +(.*)$", body)]
    for heading, part in zip(parts[::2], parts[1::2], strict=True):
        for entry in working.entries(part):
            words = re.sub(r"^(?:[-*+]|\d+[.)]) +(?:\[ \] +)?", "", entry)
            if not re.match(r"\[[xX-]\]", words):
                yield heading.strip().lower(), words


def second_look(material: Material, new: list[Note]) -> dict[str, Item]:
    """Returns old notes to recheck, by the key that each rests under. An expiry has its own, so no rest hides it."""
    fresh, resting = {note.id for note in new}, material.period.resting
    old = [note for note in material.live if note.id not in fresh]
    awake = [note for note in old if note.id not in resting]
    stale = staleness.marks(material.workspace, [vars(note) for note in awake if note.scope == "project"])
    ending = sorted((note for note in old if _ends_soon(note)), key=lambda note: (note.expires, note.id))
    reasons = [(f"{note.id}@{note.expires}", note, f"It expires on {note.expires}.") for note in ending]
    awake = [note for note in awake if not _ends_soon(note)]
    for note in _todays_order([note for note in awake if note.id in stale]):
        reasons.append((note.id, note, f"It is {stale[note.id].rstrip('.')}."))
    aged = _todays_order([note for note in awake if note.id not in stale and _doubt(note)])
    reasons += [(note.id, note, _doubt(note)) for note in aged[:MOST_AGED]]
    return {key: item(words_of(note), why, note, date=note.created) for key, note, why in reasons if key not in resting}


def _ends_soon(note: Note) -> bool:
    return bool(note.expires) and dates.days_since(note.expires or "") >= -SOON_DAYS


def _doubt(note: Note) -> str:
    if not note.created or note.expires or note.locked or (days := dates.days_since(note.created)) < AGED_DAYS:
        return ""
    if note.type == "project" and (passing := _PASSING.search(note.text)):
        return f'It said "{passing[0].lower()}" {days:,} days ago.'
    return f"It was noted with low confidence {days:,} days ago." if note.confidence == "low" else ""


def _todays_order(notes: list[Note]) -> list[Note]:
    """Shuffles the notes by today's date, so that they take turns even where no briefing is ever saved."""
    return sorted(notes, key=lambda note: sha256(f"{date.today()} {note.id}".encode(errors="replace")).digest())
