"""The Markdown of both stores and all mounts, as a person browses it. A file is named by its citation."""

from mdmem.documents import opening, places, saving
from mdmem.documents.opening import Opened
from mdmem.documents.places import Folder, Place
from mdmem.documents.watching import Watcher
from mdmem.formats.notes import Note
from mdmem.recall import search
from mdmem.recall.pages import Pages
from mdmem.recall.request import Hit, Request
from mdmem.store import write
from mdmem.store.history import Commit
from mdmem.store.workspace import Workspace
from mdmem.text import terms, wikilinks

PAGE = 100  # entries of a folder
_SEARCH_TOKENS = 2000


class Files:
    """Browses, searches and saves a workspace's files. `Memory.files` makes one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._watcher = Watcher(workspace)
        self._pages: Pages | None = None

    def places(self) -> list[Place]:
        return places.listed(self._workspace)

    def folder(self, citation: str, start: int = 0, limit: int = PAGE) -> Folder:
        """Lists a place, such as "shared:", or a folder in it, such as "shared:memory/". No file is read."""
        return places.folder(self._workspace, citation, start, limit)

    def open(self, citation: str, *, glance: bool = False) -> Opened:
        """Opens a file by citation or note id. A `glance` reads only it, with its links and state as last known."""

        def pages() -> Pages:
            self._pages = found = self._pages if glance and self._pages else Pages(self._workspace)
            return found

        return opening.opened(self._workspace, citation, pages)

    def links(self, text: str) -> dict[str, str]:
        """Returns the citation that each wikilink of a text leads to, by its target as written."""
        return opening.citations_of_links(text, Pages(self._workspace), None) if wikilinks.targets(text) else {}

    def check_new(self, citation: str) -> None:
        """Refuse a name that no new file can have, before anything is written under it."""
        saving.check_new(self._workspace, citation)

    def save(self, citation: str, text: str, version: str | None) -> list[Commit]:
        """Commit `text` in place of the `version` that was opened, or with None as a new file."""
        try:
            return saving.save(self._workspace, citation, text, version)
        finally:
            self._watcher.distrust()

    def commit_edits(self) -> None:
        """Commits what was changed in another editor, as the next change would, so that history can show it."""
        write.commit_hand_edits(self._workspace)

    def search(self, query: str) -> tuple[Hit, ...]:
        """Searches by keyword. While `changes` is being polled, it trusts that and costs the same at any size."""
        watched = self._watcher.is_current
        request = Request(
            query, _SEARCH_TOKENS, gate=False, keyword=True, counted=False, commits=False, watched=watched, typing=True
        )
        return _without_context(search.recall(self._workspace, request).hits, query) if query.strip() else ()

    def changes(self) -> bool:
        """Whether a file or a setting has changed since the last call. Call it from one thread."""
        return self._watcher.look()

    def citation(self, note: Note) -> str:
        return places.citation_of(self._workspace, note)


def _without_context(hits: tuple[Hit, ...], query: str) -> tuple[Hit, ...]:
    """Keeps each file's best passage, and others with a word of the query. The rest are only context for a model."""
    wanted, best = tuple(terms(query)), {hit.citation: hit for hit in reversed(hits)}
    return tuple(
        hit for hit in hits if best[hit.citation] is hit or any(term.startswith(wanted) for term in terms(hit.text))
    )
