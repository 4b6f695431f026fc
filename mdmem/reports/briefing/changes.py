"""What changed in the period: notes, conversations and mounted pages."""

from collections.abc import Iterator
from datetime import date

from mdmem.formats import summaries
from mdmem.formats.notes import Note
from mdmem.recall.pages import Page
from mdmem.reports.briefing.material import Item, Material, excerpt, item, modified, words_of
from mdmem.store import stamps
from mdmem.text import dates, orders

_NO_NEWS = ("promoted to", "a duplicate of", "undone", "rejected")  # the fact lives on, or was never wanted


def new_notes(material: Material) -> list[Note]:
    """Returns the live notes that the period brought, newest first."""
    store_of, period = material.workspace.store, material.period
    found = [note for note in material.live if period.brought(store_of(note.scope), note.path, note.created)]
    return stamps.newest_first(material.workspace, found)


def added(new: list[Note]) -> list[Item]:
    """Lists new notes that replace nothing. In case of a cap, what a person said precedes the inferred and imported."""
    plain = [note for note in new if not note.supersedes and not note.overrides]
    plain.sort(key=lambda note: note.source not in ("user_message", "manual"))
    return [item(words_of(note), "", note, date=note.created) for note in plain]


def replaced(material: Material, new: list[Note]) -> Iterator[Item]:
    """Yields notes that replace another or were edited. The old words are left out, lest they be taken as current."""
    for note in new:
        if targets := note.supersedes or note.overrides:
            verb = "Replaces" if note.supersedes else "Here it overrides"
            yield item(words_of(note), f"{verb} {', '.join(targets)}.", note, date=note.created)
    for note in material.live:
        if material.period.altered(material.workspace.store(note.scope), note.path):
            gone = [old.id for old in material.notes if old.id in note.supersedes and _ending(material, old)[1]]
            yield item(words_of(note), f"Replaces {', '.join(gone)}." if gone else "Edited in place.", note)


def retired(material: Material) -> list[Item]:
    """Lists the notes that died in the period and that nothing replaces, the latest first."""
    followed = {id for note in material.known if note.state != "held" for id in note.supersedes}
    lengths, found = {len(id) for id in followed}, []
    for note in material.notes:
        if note.state == "dead" and not note.proposed and not any(note.id[:size] in followed for size in lengths):
            day, why = _ending(material, note)
            if why and not why.startswith(_NO_NEWS):
                found.append(item(f"No longer holds ({why}): {words_of(note)}", "", note, date=day))
    return sorted(found, key=lambda line: (line.date or "", line.citations), reverse=True)


def _ending(material: Material, note: Note) -> tuple[str | None, str]:
    """Returns when and why a note died. The reason is empty if that was not in the period."""
    day = dates.find(note.retired or "")
    why = (note.retired or "").removeprefix(day or "").strip() or "archived"
    if note.expires and note.expires < dates.today() and why in ("archived", "expired"):
        return note.expires, "expired" if note.expires >= material.period.day else ""
    return day, why if material.period.brought(material.workspace.store(note.scope), note.path, day) else ""


def conversations(material: Material) -> list[Page]:
    """Returns the summaries that are new or changed in the period, newest first."""
    period, found = material.period, []
    for page in material.pages.all:
        store = page.source.store
        if not store or store not in material.stores or page.file.kind != "summary":
            continue
        if period.brought(store, page.path, page.file.date) or period.altered(store, page.path):
            found.append(page)
    return sorted(found, key=lambda page: (page.file.date, page.name), reverse=True)


def talk_item(material: Material, page: Page) -> Item:
    summary = summaries.parse(page.source.read(page.file.path))
    lines = [("", line) for line in (*summary.done, *summary.verified)] + [("Broke: ", line) for line in summary.broke]
    kept = ((mark, material.without_dead(line, page.name)) for mark, line in lines if not orders.is_order(line))
    words = " ".join(f"{mark}{line}{'.' * line[-1].isalnum()}" for mark, line in kept if line)
    return item(excerpt(words) or "A conversation, with nothing to report.", "", page)


def changed_pages(material: Material) -> list[Page]:
    """Returns the pages of the mounts and of context/ that changed in the period, the latest first."""
    workspace = material.workspace
    roots = {mount.path for mount in workspace.mounts if mount.project or workspace.shared in material.stores}
    mounted = (page for page in material.pages.all if page.source.scope == "mount" and page.source.root in roots)
    found = [page for page in mounted if material.period.touched(page.path) and not orders.is_order(page.citation)]
    for page in material.pages.all:
        if (store := page.source.store) and store in material.stores and page.file.path.startswith("context/"):
            saved = date.fromtimestamp(modified(page.path)).isoformat()
            is_news = material.period.brought(store, page.path, saved) or material.period.altered(store, page.path)
            found += [page] if is_news and not orders.is_order(page.citation) else []
    return sorted(found, key=lambda page: (-modified(page.path), page.citation))


def page_item(page: Page) -> Item:
    """Cites a changed page and quotes none of it, since a mounted page may be clipped from anywhere."""
    return item("", "", page, date=date.fromtimestamp(modified(page.path)).isoformat())
