"""Git's index file, kept in memory. Git itself would parse all of it to change one entry."""

import hashlib
import os
import struct
from bisect import bisect_left
from pathlib import Path

_VERSION = 2
_LONGEST_NAME = 0xFFF


class Index:
    def __init__(self) -> None:
        self._names: list[bytes] = []
        self._rows: list[bytes] = []

    def put(self, path: str, mode: str, oid: str, status: os.stat_result | None = None) -> None:
        """Add or replace an entry. With `status`, git sees it is unchanged without reading it."""
        name, row = os.fsencode(path), bytes(24) + struct.pack(">I12x", int(mode, 8))
        if status:
            times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
            inode, owner = (status.st_dev, status.st_ino), (status.st_uid, status.st_gid)
            facts = (*times, *inode, int(mode, 8), *owner, status.st_size)
            row = struct.pack(">10I", *(fact & 0xFFFFFFFF for fact in facts))
        row += bytes.fromhex(oid) + struct.pack(">H", min(len(name), _LONGEST_NAME)) + name
        place = self._place(name)
        self._names[place], self._rows[place] = [name], [row + bytes(8 - len(row) % 8)]

    def drop(self, path: str) -> None:
        place = self._place(os.fsencode(path))
        del self._names[place], self._rows[place]

    def _place(self, name: bytes) -> slice:
        """Return the entry's position, or the empty slice where it would be inserted."""
        at = bisect_left(self._names, name)
        return slice(at, at + (self._names[at : at + 1] == [name]))

    def write(self, file: Path) -> None:
        header = struct.pack(">4sII", b"DIRC", _VERSION, len(self._rows))
        checksum = hashlib.sha1(header, usedforsecurity=False)
        with file.open("wb") as stream:
            stream.write(header)
            for start in range(0, len(self._rows), 1000):  # pieces that stay in the CPU's cache
                piece = b"".join(self._rows[start : start + 1000])
                checksum.update(piece)
                stream.write(piece)
            stream.write(checksum.digest())
