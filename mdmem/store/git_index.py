"""git's index file, version 2.

Every change writes all of it, and with 10,000 notes dulwich's writer was the slowest part of a change.
"""

import os
import struct
from hashlib import sha1

from mdmem import disk

_ENTRY = struct.Struct(">10I20sH")
_WORD = 0xFFFFFFFF
_PADDING = [bytes(8 - (_ENTRY.size + length) % 8) for length in range(8)]


def packed(entries: list[tuple[bytes, int, str, disk.Signature | None]]) -> bytes:
    """Returns the index for these paths, modes, blob ids and signatures. With no signature, git compares content."""
    user, group = (os.getuid(), os.getgid()) if os.name != "nt" else (0, 0)
    parts = [b"DIRC", struct.pack(">II", 2, len(entries))]
    pack, from_hex = _ENTRY.pack, bytes.fromhex
    for path, mode, id, signature in sorted(entries):
        size, modified, changed, inode = signature or (0, 0, 0, 0)
        length = len(path)
        times = changed // 10**9 & _WORD, changed % 10**9, modified // 10**9 & _WORD, modified % 10**9
        fixed = pack(*times, 0, inode & _WORD, mode, user, group, size & _WORD, from_hex(id), min(length, 0xFFF))
        parts += fixed, path, _PADDING[length & 7]
    body = b"".join(parts)
    return body + sha1(body, usedforsecurity=False).digest()
