"""Reading another tool's settings files, and changing all of them or none."""

import codecs
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mdmem import disk
from mdmem.errors import Refused


@dataclass(frozen=True)
class File:
    path: Path
    target: Path  # where any links lead
    project: Path | None
    bom: bytes
    text: str | None  # None for no file

    def encode(self, text: str | None) -> bytes | None:
        return None if text is None else self.bom + text.encode("utf-8", "surrogateescape")


def read(path: Path, project: Path | None) -> File:
    target = Path(os.path.realpath(path))
    # A project may be a stranger's, and its links may point at any file of the person's.
    if project and not (target.is_relative_to(project) and disk.inside(project, str(target.relative_to(project)))):
        raise Refused(f"{path} is a link that leads out of the project's files, to {target}. Remove the link first.")
    data = _bytes(target)
    if data is None:
        return File(path, target, project, b"", None)
    if b"\0" in data:
        raise Refused(f"{path} is not UTF-8 text, so nothing was changed. Save it as UTF-8.")
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return File(path, target, project, bom, data[len(bom) :].decode("utf-8", "surrogateescape"))


def write(changes: Sequence[tuple[File, str | None]]) -> None:
    done: list[File] = []
    try:
        for file, text in changes:
            if _bytes(file.target) != file.encode(file.text):
                raise Refused(f"{file.path} changed just now, so it is left alone. Close its tool and run this again.")
            with disk.writable(file.path):
                _put(file, text)
            done.append(file)
    except BaseException:
        for file in done:
            with disk.writable(file.path):
                _put(file, file.text)
        raise


def _put(file: File, text: str | None) -> None:
    if (data := file.encode(text)) is not None:
        # A tool goes on to keep its keys in the person's own files.
        return disk.write(file.target, data, mode=0o600 if file.text is None and not file.project else None)
    file.target.unlink()
    if file.project and file.target == file.path:
        with suppress(OSError):  # it contains other files
            for folder in file.target.relative_to(file.project).parents[:-1]:
                (file.project / folder).rmdir()
    return None


def _bytes(path: Path) -> bytes | None:
    try:
        if path.exists() and not path.is_file():
            raise Refused("it is not a file")
        return disk.read_bytes(path)
    except FileNotFoundError:
        return None
    except (OSError, Refused) as error:
        raise Refused(f"Cannot read {path}: {disk.cause(error)}. Nothing was changed.") from error
