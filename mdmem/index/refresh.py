"""Bringing an index up to its files: one `stat` of each, and a read of those that changed."""

import marshal
import time
from collections.abc import Iterator
from typing import NamedTuple

from mdmem import disk
from mdmem.errors import Refused
from mdmem.index.database import Database, unpacked
from mdmem.index.records import Block, File, digest_of
from mdmem.index.sources import Source
from mdmem.store.workspace import Workspace

Listing = dict[str, disk.Signature | None]

_WORTH_PROGRESS = 500


class Folder(NamedTuple):
    """A folder whose listing differs from the one in the index."""

    path: str
    files: dict[str, disk.Signature]
    seen_at: int | None  # None: it is gone


def _packed(listing: Listing | dict[str, disk.Signature]) -> bytes:
    # Version 2 has no back-references, so equal listings give equal bytes and need no unpacking.
    return marshal.dumps(listing, 2)


def changed_folders(workspace: Workspace, source: Source, stored: Database | None) -> list[Folder]:
    def unreadable(folder: str, error: OSError) -> None:
        workspace.warn(f"Skipped {source.absolute(folder)}: {disk.cause(error)}.")

    now, changed, seen = time.time_ns(), [], set()
    for path, files in source.folders(unreadable):
        seen.add(path)
        if not stored or stored.listing(path) != _packed(files):
            changed.append(Folder(path, files, now))
    gone = stored.folders() - seen if stored else set()
    return changed + [Folder(path, {}, None) for path in gone]


def changed_files(source: Source, stored: Database | None, folder: Folder) -> tuple[list[str], list[str]]:
    """Returns the paths in a folder that must be read again, and those that are gone."""
    packed = stored.listing(folder.path) if stored else None
    known: Listing = unpacked(packed, dict) if packed else {}
    fresh = [folder.path + name for name, signature in folder.files.items() if known.get(name) != signature]
    return [path for path in fresh if source.has(path)], [folder.path + name for name in known.keys() - folder.files]


def update(workspace: Workspace, source: Source, stored: Database, folders: list[Folder]) -> None:
    with stored.writing():
        # Compared again under the lock: another process may have done the work meanwhile.
        work = [(folder, *changed_files(source, stored, folder)) for folder in folders]
        total, done = sum(len(fresh) for _, fresh, _ in work), 0
        for folder, fresh, gone in work:
            for path in gone:
                stored.drop(path)
            for path in fresh:
                _index_file(source, stored, path)
                done += 1
                if total >= _WORTH_PROGRESS and (done % 200 == 0 or done == total):
                    workspace.progress(f"Indexing {source.root.name}", done, total)
            stored.set_listing(folder.path, _listing(folder))


def _listing(folder: Folder) -> bytes | None:
    now = folder.seen_at
    if now is None:
        return None
    return _packed({name: stat if disk.settled(stat, now) else None for name, stat in folder.files.items()})


def _index_file(source: Source, stored: Database, path: str) -> None:
    data = _read(source, path)
    checksum = digest_of(data) if isinstance(data, bytes) else -1
    before = stored.checksum(path)
    if before != checksum or checksum < 0:
        if before is not None:
            stored.drop(path)
        stored.add(*parse(source, path, data), checksum)


def _read(source: Source, path: str) -> bytes | Exception:
    try:
        return disk.read_bytes(source.absolute(path))
    except FileNotFoundError:
        return b""
    except (OSError, Refused) as error:
        return error


def parse(source: Source, path: str, data: bytes | Exception) -> tuple[File, list[Block]]:
    """Returns a file's record and blocks. One that cannot be read has the cause, and no blocks."""
    from mdmem.index import passages

    try:
        if isinstance(data, Exception):
            raise data
        file, blocks = passages.parse(path, source.kind(path), disk.decode(data))
        return file._replace(problem=file.problem or disk.encoding_problem(data)), blocks
    except (OSError, Refused) as error:
        return File(path, "document", "", (), (), None, disk.cause(error)), []


def read_files(source: Source, paths: list[str]) -> Iterator[tuple[File, list[Block]]]:
    return (parse(source, path, _read(source, path)) for path in paths)
