"""Findings that the person has dismissed. Each is a file of its own, so that machines never conflict over them."""

import os
import zlib
from typing import TYPE_CHECKING

from mdmem import disk
from mdmem.store.store import Store

if TYPE_CHECKING:
    from mdmem.store.draft import Draft

FOLDER = "dismissed"


def id_of(kind: str, *subjects: str) -> str:
    """Returns an id for a finding, which stays the same for as long as it is about the same subjects."""
    data = "\0".join(subjects).encode("utf-8", "replace")
    return f"{kind}-{zlib.crc32(data):08x}"


def read(stores: list[Store]) -> set[str]:
    folders = (disk.inside(store.root, FOLDER) for store in stores)
    return {name for folder in folders if folder and folder.is_dir() for name in os.listdir(folder)}


def add(draft: "Draft", id: str) -> None:
    draft.write(f"{FOLDER}/{id}", "While this file is here, `mdmem tidy` does not report this finding.\n")
