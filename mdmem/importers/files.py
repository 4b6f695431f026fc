"""The files in a folder or an archive, as streams. Nothing is extracted, so a name in an archive is only a label."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import zstandard

from mdmem import disk
from mdmem.errors import Refused
from mdmem.importers.records import Skipped, time_of
from mdmem.store.store import SETTINGS_FILE

# What one file on disk may expand to. Sizes that an archive declares are not believed; bytes are counted.
EXPANDED_BYTES = 256 * 1024 * 1024
EXPANSION = 100
DEEPEST = 4
HEAD_BYTES = 4096
_LARGEST_READ = 64 * 1024 * 1024  # zipfile reads an archive's directory in one go, at the size that it claims
_UNENTERED = (".git", "node_modules", "__MACOSX")

# What reading a damaged or unsupported file raises.
FAULTS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError, NotImplementedError, ValueError)

Opener = Callable[[], AbstractContextManager[Any]]


class File(NamedTuple):
    """A file to import. `stream` starts at the first byte, and can be read until the next file is asked for."""

    name: str
    head: bytes
    stream: IO[bytes]
    time: str | None = None
    alone: bool = False  # the person named this very file
    vendors: frozenset[str] = frozenset()  # whose export it came with


class _Replayed(io.RawIOBase):
    """A stream with its start put back. Seeking back in an archive would decompress it all again."""

    def __init__(self, start: bytes, rest: IO[bytes], charge: Callable[[int], None]) -> None:
        self._start, self._rest, self._charge = io.BytesIO(start), rest, charge

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._rest.read1(len(buffer))  # type: ignore[attr-defined]
        self._charge(len(data))
        buffer[: len(data)] = data
        return len(data)


def replayed(start: bytes, rest: IO[bytes], charge: Callable[[int], None] = lambda _: None) -> IO[bytes]:
    return io.BufferedReader(_Replayed(start, rest, charge), 64 * 1024)


class _BoundedReads:
    """A file that refuses to be read in one huge piece."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > _LARGEST_READ:
            raise Refused("its list of files is too large")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


class Walk:
    """Every file under a path, in archives too. `done` of `total` bytes on disk have been read."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._unlisted: list[Skipped] = []
        self._paths = dict(self._listed()) if root.is_dir() else {root: root.stat()}
        self.total = sum(status.st_size for status in self._paths.values())
        self._before = self._allowance = 0
        self._open: IO[bytes] | None = None

    @property
    def done(self) -> int:
        return self._before + (self._open.tell() if self._open and not self._open.closed else 0)

    def __iter__(self) -> Iterator[File | Skipped]:
        self._before = 0
        yield from self._unlisted
        for path, status in self._paths.items():
            self._allowance = EXPANDED_BYTES + EXPANSION * status.st_size
            template = File(self._name(path), b"", io.BytesIO(), time_of(status.st_mtime), path == self._root)
            yield from self._files(template, partial(self._opened, path), 0)
            self._before += status.st_size

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root.parent).as_posix()

    def _opened(self, path: Path) -> IO[bytes]:
        self._open = open(path, "rb")  # noqa: SIM115
        return self._open

    def _listed(self) -> Iterator[tuple[Path, os.stat_result]]:
        def skip(path: Path, reason: str) -> None:
            self._unlisted.append(Skipped(self._name(path), reason))

        def unreadable(error: OSError) -> None:
            skip(Path(error.filename), disk.cause(error))

        for folder, below, names in os.walk(self._root, onerror=unreadable):
            if SETTINGS_FILE in names:
                skip(Path(folder), "it is an mdmem store; `mdmem sync` joins those")
                below[:], names = [], []
            below[:] = sorted(name for name in below if name not in _UNENTERED)
            for path in (Path(folder, name) for name in sorted([*names, *below])):
                try:
                    if path.is_symlink():
                        skip(path, "it is a link; import what it points to")
                    elif path.is_file():
                        yield path, path.stat()
                except OSError as error:
                    unreadable(error)

    def _charge(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise Refused(f"it expands to over {EXPANSION} times its size; if it is genuine, unpack it first")

    def _files(self, file: File, opener: Opener, depth: int) -> Iterator[File | Skipped]:
        try:
            if depth > DEEPEST:
                raise Refused(f"it lies more than {DEEPEST} archives deep")
            with opener() as raw:
                head = raw.read(HEAD_BYTES)
                if head.startswith((b"PK\3\4", b"PK\5\6")):
                    yield from self._members(file, raw, depth)
                    return
                stream = replayed(head, raw, self._charge)
                if unpack := _unpacker(head):
                    yield from self._files(file, partial(unpack, stream), depth + 1)
                else:
                    yield file._replace(head=head, stream=stream)
        except (*FAULTS, Refused) as error:
            yield Skipped(file.name, reason_of(error))

    def _members(self, file: File, raw: IO[bytes], depth: int) -> Iterator[File | Skipped]:
        if isinstance(raw, zstandard.ZstdDecompressionReader | gzip.GzipFile):
            raise Refused("it is a zip that was compressed again; unpack it first")
        with zipfile.ZipFile(_BoundedReads(raw)) as archive:
            for member in sorted(archive.infolist(), key=lambda member: member.header_offset):
                if not member.is_dir() and set(member.filename.split("/")).isdisjoint(_UNENTERED):
                    inner = File(f"{file.name}/{member.filename}", b"", file.stream, file.time)
                    yield from self._files(inner, partial(self._member, archive, member), depth + 1)
                    self._charge(HEAD_BYTES)

    def _member(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
        if member.flag_bits & 1:
            raise Refused("it is encrypted; unpack it first")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others expand unbounded
            raise Refused("it is compressed in an unusual way; unpack it first")
        stream = archive.open(member)
        if stream.peek(4).startswith(b"PK"):  # type: ignore[attr-defined]
            self._charge(member.file_size)  # zipfile stops there, and finding its directory reads it all
        return stream


def _unpacker(head: bytes) -> Callable[[IO[bytes]], AbstractContextManager[Any]] | None:
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        return lambda stream: zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    return (lambda stream: nullcontext(gzip.GzipFile(fileobj=stream))) if head.startswith(b"\x1f\x8b") else None


def reason_of(error: Exception) -> str:
    if isinstance(error, Refused) or (isinstance(error, OSError) and error.errno):
        return disk.cause(error)
    return f"it is damaged or cut short ({disk.cause(error)[:80]}); download it again"
