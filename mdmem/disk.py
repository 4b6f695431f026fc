"""Reading files in any encoding, writing them atomically, walking folders, and locks and caches."""

import json
import marshal
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, cast

from mdmem.errors import Refused, StoreError

MAX_FILE_BYTES = 32 * 1024 * 1024
LOCK_SECONDS = 60.0
TEMPORARY = ".mdmem-tmp"
T = TypeVar("T")


def read_bytes(path: Path | str, limit: int = MAX_FILE_BYTES) -> bytes:
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        data = b""
        # A pipe reports no size, and a file may have grown since.
        while max(size, len(data)) <= limit and (more := file.read(max(size, len(data), 8192))):
            data += more
    if max(size, len(data)) > limit:
        raise Refused(f"it is larger than {size_of(limit)}; split it into smaller files")
    return data


def size_of(limit: int) -> str:
    return f"{limit >> 10:,} KB" if limit % 2**20 else f"{limit >> 20:,} MB"


def read_text(path: Path | str, limit: int = MAX_FILE_BYTES) -> str:
    """Returns the text of a file that a person named. Every failure becomes a message that names the file."""
    try:
        return decode(read_bytes(path, limit))
    except (OSError, Refused) as error:
        raise Refused(f"Cannot read {path}: {cause(error)}.") from error


def cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).rstrip(".")


def decode(data: bytes) -> str:
    """Returns the text of a file in Unicode or Windows-1252, with "\\n" line ends and no BOM."""
    text = _text_and_encoding(data)[0].lstrip("\ufeff")
    if "\0" in text:
        raise Refused("it is not text; save it as UTF-8")
    return unix_lines(text)


def _text_and_encoding(data: bytes) -> tuple[str, str]:
    import logging

    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").disabled = True  # it takes an empty file for a failure, and says so
    found = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def encoding_problem(data: bytes) -> str | None:
    """Returns a warning for a file whose text is only a guess: it is not Unicode, nor Western text in Windows-1252."""
    encoding = _text_and_encoding(data)[1]
    # Western text has no run of accents, and no pair that spells a character in UTF-8.
    is_western = encoding == "cp1252" and not re.search(rb"[\x80-\xff]{4}|[\xc2-\xe3][\x80-\xbf]", data)
    return None if is_western or encoding.startswith("utf-") else f"it may be misread, as {encoding}; save it as UTF-8"


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encode_like(original: bytes, text: str) -> bytes:
    """Returns `text` in the encoding and line ends of `original`, so that a diff shows only what changed."""
    before, encoding = _text_and_encoding(original)
    bom = "\ufeff".encode(encoding, "ignore")
    if any(not letter.isascii() for letter in set(text) - set(before)) and (problem := encoding_problem(original)):
        raise Refused(problem)
    text = text.replace("\n", "\r\n") if "\r\n" in before else text
    try:
        data = text.encode(encoding, "replace" if encoding.startswith("utf") else "strict")
    except UnicodeEncodeError as error:
        raise Refused(f"a file in {encoding} cannot hold the new text; save it as UTF-8") from error
    return bom + data if original.startswith(bom) else data


def cached(file: Path, key: object, compute: Callable[[], T]) -> T:
    """Returns the value that was saved in `file` under this key, or computes and saves it."""
    if (value := load_cache(file, key)) is None:
        save_cache(file, key, value := compute())
    return cast("T", value)


def load_cache(file: Path, key: object) -> Any:
    """Returns what `save_cache` saved under this key, such as a version; None if it is missing or damaged."""
    try:
        saved_key, value = marshal.loads(file.read_bytes())
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return value if saved_key == key else None


def save_cache(file: Path, key: object, value: object) -> None:
    with suppress(OSError):  # it can be computed again
        write(file, marshal.dumps((key, value)), durable=False)  # type: ignore[arg-type]


def write(path: Path, data: bytes, *, durable: bool = True, mode: int | None = None) -> None:
    """Replace `path` whole or not at all. Caches pass `durable=False` and skip the syncing."""
    _put(path, data, durable, mode)
    if durable:
        sync_folder(path.parent)


@contextmanager
def writing_many() -> Iterator[Callable[[Path, bytes], None]]:
    """Yields a function like `write`, which syncs each folder once, at the end."""
    folders = set()

    def write_one(path: Path, data: bytes) -> None:
        _put(path, data, True, None)
        folders.add(path.parent)

    yield write_one
    for folder in folders:
        sync_folder(folder)


def _put(path: Path, data: bytes, durable: bool, mode: int | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(6).hex()}{TEMPORARY}")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(temporary, path.stat().st_mode if mode is None else mode)
        _replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def _replace(new: Path, path: Path) -> None:
    """Windows refuses while a reader has the file open, and a reader is soon done."""
    for seconds in (0.01, 0.05, 0.2, 0.5, 1):
        with suppress(PermissionError):
            return os.replace(new, path)
        time.sleep(seconds)
    return os.replace(new, path)


def remove_tree(folder: Path) -> None:
    """Deletes a folder with its read-only files, such as git's packs, which Windows otherwise keeps."""
    import shutil

    for file in folder.rglob("*"):
        if file.is_file() and not file.is_symlink():
            file.chmod(0o600)
    shutil.rmtree(folder)


def remove_temporaries(folder: Path) -> None:
    import shutil

    for path in list(folder.rglob(f".*{TEMPORARY}")):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def exists_as_spelled(root: Path, relative: str) -> bool:
    """False also for a name that a file has in another case, which macOS and Windows would take for it."""
    import unicodedata

    path = root / relative
    steps = [*reversed([path, *path.parents][: relative.count("/") + 1])] if os.path.lexists(path) else []
    plain = partial(unicodedata.normalize, "NFC")  # macOS may list an accent apart from its letter
    return bool(steps) and all(plain(step.name) in map(plain, os.listdir(step.parent)) for step in steps)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Take the operating system's lock on `path`; it dies with the process."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=LOCK_SECONDS, poll_interval=0.01)
    except Timeout as error:
        raise StoreError(f"Another mdmem holds {path}. Try again when it has finished.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writable(what: object) -> Iterator[None]:
    """Turn the system's refusal to write into our own error."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write {_bad_path(error) or what}: {cause(error)}. Check its permissions and the free disk space."
        ) from error


def _bad_path(error: OSError) -> Path | None:
    """Returns the path that the system refused; for a file that could not be made, the folder that refused it."""
    if not isinstance(error.filename, str | bytes | Path) or not os.path.isabs(error.filename):
        return None
    path = Path(os.fsdecode(error.filename))
    return next((place for place in (path, *path.parents) if os.path.lexists(place)), None)


def inside(root: Path, relative: str) -> Path | None:
    """Returns `root / relative`, or None if that leaves `root`, enters `.git` or passes through a symlink."""
    parts = relative.replace("\\", "/").split("/")
    path = root
    for part in parts:
        if part in ("", ".", "..") or part.lower().rstrip(". ") in (".git", "git~1") or "\0" in part:
            return None
        path = path / part
        if os.path.islink(path):
            return None
    return path if path.is_relative_to(root) else None


_LONGEST_NAME = 200  # bytes
_UNPORTABLE = r'(?i)[<>:"|?*\x00-\x1f\ud800-\udfff]|[ .]/|(^|/)(con|prn|aux|nul|com\d|lpt\d)[./]'


def check_new_name(file: Path, relative: str) -> None:
    """Refuses a name that not every system allows, since a store or a project may be cloned to any."""
    too_long = any(len(part.encode("utf-8", "replace")) > _LONGEST_NAME for part in relative.split("/"))
    if too_long or re.search(_UNPORTABLE, relative):
        raise Refused(f"Nothing was changed: {relative} cannot be written here. Name a file such as context/plan.md.")
    names = (sibling.name for sibling in file.parent.glob("*") if sibling.name != file.name)
    if twin := next((name for name in names if name.casefold() == file.name.casefold()), None):
        raise Refused(f"Nothing was changed: on macOS and Windows that is the same name as {twin}. Give another.")


# What changes whenever a file does. The change time catches an edit that restores size and mtime.
Signature = tuple[int, int, int, int]
_signature_of = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


def settled(signature: Signature, now: int) -> bool:
    """True if a file is old enough that a second edit cannot land in the same clock tick and go unseen."""
    changed = signature[2] if os.name != "nt" else max(signature[1:3])
    tick = 2_000_000_000 if changed % 1_000_000_000 == 0 else 20_000_000
    return now - changed > tick


def walk(
    root: Path, enter: Callable[[str], bool], problem: Callable[[str, OSError], None], folder: str = ""
) -> Iterator[tuple[str, dict[str, Signature]]]:
    """Yields each folder ("" or "a/b/") with the signatures of its regular files. Symlinks are never followed."""
    try:
        with _listing(os.path.join(root, folder)) as listing:
            entries = list(listing)
            files = _signatures([entry for entry in entries if entry.is_file(follow_symlinks=False)])
            others = entries if len(files) < len(entries) else ()
            folders = (entry.name for entry in others if entry.is_dir(follow_symlinks=False))
            below = [f"{folder}{name}/" for name in folders if name[0] != "."]
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        problem(folder, error)
        return
    yield folder, files
    for name in sorted(below):
        if enter(name):
            yield from walk(root, enter, problem, name)


def _signatures(entries: list[os.DirEntry[str]]) -> dict[str, Signature]:
    """Returns each file's signature by name. Every recall does this for every file, so the loop is left to C."""
    try:
        signatures = map(_signature_of, map(os.DirEntry.stat, entries))
        return dict(zip(map(attrgetter("name"), entries), signatures, strict=True))
    except FileNotFoundError as error:
        left = [entry for entry in entries if entry.path != error.filename]
        return _signatures(left) if len(left) < len(entries) else {}


@contextmanager
def _listing(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """List a folder, through a descriptor where possible: each stat then skips resolving the whole path."""
    if os.scandir not in os.supports_fd:
        with os.scandir(folder) as entries:
            yield entries
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            yield entries
    finally:
        os.close(descriptor)
