"""Finding vendors' exports before anything is read, since they contain uploads that anyone may have written."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from mdmem.errors import Refused
from mdmem.importers import files, streaming
from mdmem.importers.files import File
from mdmem.importers.formats import chatgpt, claude, takeout
from mdmem.importers.records import Skipped, object_of

_CONVERSATIONS = re.compile(r"conversations(?:-\d+)?\.json")
_VENDORS = {chatgpt.TOOL: chatgpt.recognises, claude.TOOL: claude.is_conversation, takeout.TOOL: takeout.is_activity}


class Exports:
    """The exports among some files. An export is a folder or archive that contains a vendor's conversations."""

    def __init__(self, found: Iterable[File | Skipped]) -> None:
        named: dict[str, set[str]] = {}
        translated: dict[str, set[str]] = {}  # Takeout's file is named in the account's language
        for file in found:
            if isinstance(file, File) and not file.alone:
                folder, _, name = file.name.rpartition("/")
                is_named = _CONVERSATIONS.fullmatch(name)
                if (is_named or b'"header"' in file.head) and (vendor := _vendor_of(file)):
                    (named if is_named else translated).setdefault(f"{folder}/", set()).add(vendor)
        self._folders = translated | named

    def vendors(self, file: File) -> frozenset[str]:
        """Returns the vendors whose formats a file may have. What lies beside an export may be another part of it."""
        around = [folder for folder in self._folders if file.name.startswith(folder)]
        folders = [min(around, key=len)] if around else self._folders
        return frozenset(vendor for folder in folders for vendor in self._folders[folder])


def _vendor_of(file: File) -> str | None:
    with suppress(*files.FAULTS, Refused):  # it is reported when the file is read
        for item in islice(streaming.items(file.stream, file.head), streaming.ITEMS_LOOKED_AT):
            for vendor, recognises in _VENDORS.items():
                if recognises(object_of(item)):
                    return vendor
    return None
