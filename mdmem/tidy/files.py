"""Faults of files: broken links, a working memory past its budget, and unmerged sync copies."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from mdmem import disk, text
from mdmem.errors import Refused
from mdmem.formats import documents, working
from mdmem.formats.notes import Note
from mdmem.recall import startup
from mdmem.recall.pages import Page, Pages
from mdmem.store import catalog
from mdmem.store.store import Store
from mdmem.store.workspace import Workspace
from mdmem.store.write import Change
from mdmem.text import wikilinks
from mdmem.text.wikilinks import is_attachment
from mdmem.tidy.findings import Fault, fault

_MOST_UNWRITTEN = 5  # with more links to unwritten pages than this, the documents are kept like a vault
_COPY_MARK = r"(?i)\.sync-conflict-[\w-]+| ?\([^()/]*conflicted copy[^()/]*\)"


def broken_links(workspace: Workspace, known: list[Note]) -> Iterator[Fault]:
    """Yields broken links in the stores only: in a vault, a link to a page that is yet to be written is the custom."""
    pages = Pages(workspace)
    by_path = {note.path: note for note in known}
    successors = {target: note for note in known if note.state == "live" for target in note.supersedes}
    stored = [page for page in pages.all if page.source.store]
    links = [(link, page) for page in stored if page.file.kind == "document" for link in page.file.links]
    unwritten = [link for link, page in links if not (pages.target(link, page) or is_attachment(link))]
    by_custom = set(unwritten) if len(unwritten) > _MOST_UNWRITTEN else set()
    for page in stored:
        if page.live and page.file.kind != "transcript" and not page.file.path.startswith("planning/"):
            checked = [link for link in page.file.links if page.file.note or link not in by_custom]
            reasons = [_broken(link, pages.target(link, page), successors) for link in checked]
            note = by_path.get(page.path)
            command = f"mdmem edit {note.id}" if note else _editing(page.path)
            for link, reason in filter(None, [*reasons, *_missing_files(page, workspace.checkout)]):
                yield fault("link", reason, command, *filter(None, [note]), path=page.path, about=(page.citation, link))


def _broken(link: str, target: Page | None, successors: dict[str, Note]) -> tuple[str, str] | None:
    if is_attachment(link) or (target and (target.live or target.file.path.startswith("inbox/"))):
        return None
    name = wikilinks.name_of(link)  # dismissals are stored by it
    if not target:
        return name, f"[[{link}]] leads nowhere."
    successor = successors.get(target.id or "")
    return name, f"[[{link}]] leads to a retired note" + (f"; [[{successor.id}]] replaced it." if successor else ".")


def _missing_files(page: Page, checkout: Path | None) -> Iterator[tuple[str, str]]:
    """Yields the plain Markdown links that lead to no file from the page's folder, the store's or the project's."""
    imported = page.file.path.startswith("context/imported/")  # its links were never to our files
    if page.file.kind == "note" or (page.file.path.startswith(("context/", "wiki/")) and not imported):
        content = page.file.note["text"] if page.file.note else page.source.read(page.file.path)
        folders = [Path(page.path).parent, page.source.root, *filter(None, [checkout])]
        for link in re.findall(r"\]\(([^():#\s/][^():#\s]*\.md)[#)]", wikilinks.without_code(content)):
            if not any(os.path.exists(os.path.normpath(folder / unquote(link))) for folder in folders):
                yield link, f"The link to {link} leads nowhere."


def _editing(path: str) -> str:
    return f"$EDITOR {shlex.quote(path)}"


def working_memory(workspace: Workspace) -> Iterator[Fault]:
    for store in workspace.stores:
        try:
            tokens = text.tokens("\n".join(working.entries(store.read(working.WORKING_MEMORY))))
        except Refused as error:
            workspace.warn(str(error))
            continue
        share = int(workspace.config.number("startup_budget") * startup.SHARES[store.scope])
        if tokens > share:
            path = str(store.root / working.WORKING_MEMORY)
            reason = f"It has {tokens:,} tokens, and only {share:,} are sure to be loaded. Delete what has cooled."
            yield fault("budget", reason, _editing(path), path=path, about=(store.scope,))


def sync_copies(workspace: Workspace) -> Iterator[Fault]:
    for store in workspace.stores:
        for path in filter(documents.is_conflict_copy, catalog.scan(store)):
            original, file = re.sub(_COPY_MARK, "", path), str(store.root / path)
            if original != path and _adds_nothing(store, path, original):
                reason = f"This sync copy has nothing that {original} lacks."
                mend = partial(_delete, store, path, original)
                yield fault("copy", reason, "mdmem tidy --apply", path=file, about=(path,), mend=mend)
            else:
                command = f"diff {shlex.quote(str(store.root / original))} {shlex.quote(file)}"
                reason = "This sync copy is unmerged. Take what you need, then delete it."
                yield fault("copy", reason, command, path=file, about=(path,))


def _adds_nothing(store: Store, copy: str, original: str) -> bool:
    try:
        copied, kept = (disk.decode(store.read_bytes(path) or b"").strip() for path in (copy, original))
    except (OSError, Refused):
        return False
    return copied == kept


def _delete(store: Store, copy: str, original: str, change: Change) -> None:
    if _adds_nothing(store, copy, original):
        change.draft(store.scope).put(copy, None)
