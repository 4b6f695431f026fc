"""What may come in from a remote, and what may go out to one."""

import re
import stat

from dulwich.objects import Commit, Tree

from mdmem import disk
from mdmem.errors import Refused, StoreError
from mdmem.formats import fields, notes
from mdmem.store import catalog, history, program
from mdmem.store.repo import Git, Record
from mdmem.store.store import SETTINGS_FILE, is_our_format
from mdmem.text import secrets

MOST_FILES = 200_000
DEEPEST = 40

_sized: set[tuple[str, str]] = set()  # a first sync checks the whole history before it asks, and again to merge


def check_arrivals(git: Git, head: str, theirs: str, url: str, shared: str) -> None:
    """Refuse fetched commits that are unsafe to merge. Sizes come first: a few bytes can mean billions of files."""
    if (head, theirs) not in _sized:
        _check_sizes(git, head, theirs, url)
        _sized.add((head, theirs))
    _check_purges(git, head, theirs, url, shared)
    _check_settings(git, theirs, url)


def _check_sizes(git: Git, head: str, theirs: str, url: str) -> None:
    counted: dict[str, int] = {}
    for record in git.between(head, theirs):
        if _count_entries(git, git.load(record.id, Commit).tree.decode(), counted, 0) > MOST_FILES:
            raise Refused(
                f"Nothing was merged: commit {record.id[:7]} at {url} has over {MOST_FILES:,} files, or folders "
                f"over {DEEPEST} deep. Remove it from that branch with git."
            )
    if blob := _oversized_blob(git, head, theirs):
        raise Refused(
            f"Nothing was merged: {url} has a file over {disk.MAX_FILE_BYTES >> 20} MB (object {blob[:10]}). "
            "Remove it from that branch's history with git."
        )


def _count_entries(git: Git, tree: str, counted: dict[str, int], depth: int) -> int:
    if depth > DEEPEST:
        return MOST_FILES + 1
    key = f"{depth} {tree}"
    if key not in counted and not re.search(rb"4[0-7]{4} ", raw := git.raw(tree)):
        counted[key] = raw.count(b"\0")  # it has no folder. Each entry has a NUL, and parsing every version is slow.
    if key not in counted:
        children = git.load(tree, Tree).iteritems(name_order=True)
        counted[key] = sum(
            1 + _count_entries(git, id.decode(), counted, depth + 1) if stat.S_ISDIR(mode) else 1
            for _, mode, id in children
        )
    return counted[key]


def _oversized_blob(git: Git, old: str | None, new: str) -> str | None:
    """Returns the id of a new blob over the size limit, if any. git knows an object's size without unpacking it."""
    limit = f"--filter=blob:limit={disk.MAX_FILE_BYTES + 1}"
    span = f"{old}..{new}" if old else new
    listed = program.output(git.folder, "rev-list", "--objects", "--quiet", limit, "--filter-print-omitted", span)
    return next((line[1:].decode() for line in listed.split(b"\n") if line.startswith(b"~")), None)


def _check_settings(git: Git, commit: str, url: str) -> None:
    blob = git.files(commit).get(SETTINGS_FILE)
    if not blob:
        raise Refused(f"That branch of {url} is not an mdmem store, so nothing was merged. Give another remote.")
    try:
        settings = fields.load(disk.decode(git.blob(blob)))
    except Refused as error:
        raise Refused(f"The {SETTINGS_FILE} at {url} is broken: {error}. Correct it where it was written.") from error
    if not is_our_format(settings):
        raise StoreError(f"The store at {url} has format {settings['format']}, so nothing was merged. Upgrade mdmem.")


def check_departures(git: Git, head: str, theirs: str | None) -> int:
    """Returns how many commits would be pushed. Refuses a huge file or a secret, which plain git can commit."""
    records = git.between(theirs, head)
    if not records:
        return 0
    fix = "Remove it from the history with git."
    if blob := _oversized_blob(git, theirs, head):
        raise Refused(
            f"Nothing was pushed: {git.root} has committed a file over {disk.MAX_FILE_BYTES >> 20} MB "
            f"(object {blob[:10]}). {fix}"
        )
    places = [(record.id, "its message") for record in records if secrets.find(record.message)]
    new_files = _new_files(git, records)
    places += [(commit, path) for commit, path, blob in new_files if not catalog.entry_of("", git.blob(blob)).blob]
    if places:
        commit, place = places[0]
        raise Refused(f"Nothing was pushed: commit {commit[:7]} in {git.root} has a secret in {place}. {fix}")
    return len(records)


def _new_files(git: Git, records: list[Record]) -> list[tuple[str, str, str]]:
    """Returns each commit, path and blob that no parent has. A first push has every commit, and dulwich is slow."""
    ids = "".join(f"{record.id}\n" for record in records).encode()
    listed = program.output(git.folder, "diff-tree", "--stdin", "--root", "-r", "-c", "--no-renames", "-z", given=ids)
    found, commit, words = [], "", iter(listed.decode("utf-8", "replace").split("\0"))
    for word in words:
        if not word.startswith(":"):
            commit = word
        elif (path := next(words)) and (new := re.search(r" 100\d{3}(?: \w{40})* (\w{40}) \w+$", word)):
            found.append((commit, path, new[1]))
    return found


def _check_purges(git: Git, head: str, theirs: str, url: str, shared: str) -> None:
    """Refuse a merge that would bring back a note that either side has purged."""
    if id := _purged_note_in(git, git.between(head, theirs), head):
        raise Refused(
            f"Nothing was merged or sent: {id} was purged on another machine, and this one still has its words. Run "
            f"`mdmem sync --remove{shared}`, `mdmem forget --purge {id}` in the note's project, and `mdmem sync "
            f"--remote {url}{shared}`. If the note was never here, `mdmem remember` its words and purge that one."
        )
    if id := _purged_note_in(git, git.between(theirs, head), theirs):
        raise Refused(
            f"Nothing was merged or sent: {id} was purged here, and {url} still has it. Delete the memory's branch "
            f"there, then run `mdmem sync --remote {url}{shared}`."
        )


def _purged_note_in(git: Git, records: list[Record], commit: str) -> str | None:
    """Returns a note that `records` purged, if `commit` has it or descends from a commit that the purge replaced."""
    trailers = map(history.trailers_of, records)
    purges = [found for found in trailers if found.get("Kind") == history.PURGE and found.get("Notes")]
    commits = {record.id for record in git.parents_first(commit)} if purges else set()
    for purge in purges:
        if not commits.isdisjoint(purge.get("Replaced", "").split()):
            return purge["Notes"].split()[0]
    purged = {id for purge in purges for id in purge["Notes"].split()}
    files = git.files(commit) if purged else {}
    entries = (catalog.entry_of(path, git.blob(blob)) for path, blob in files.items() if notes.is_note(path))
    return next((entry.note["id"] for entry in entries if entry.note and entry.note["id"] in purged), None)
