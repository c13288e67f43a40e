"""Tracking changed paths with Linux's inotify, so that a reset need not scan every file."""

import ctypes
import os
import struct
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Written, given new attributes or links, closed after writing (as by mmap), moved, made, deleted.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_DONT_FOLLOW, _OVERFLOWED, _WATCH_GONE = 0x2000000, 0x4000, 0x8000
_EVENT = struct.Struct("iIII")
_MAX_USER_WATCHES = Path("/proc/sys/fs/inotify/max_user_watches")
EVERYTHING = ""
"""The root path, which means that anything may have changed."""


def available_watches() -> int:
    """Return how many watches a run may use. The user's editor shares the same system limit."""
    try:
        return int(_MAX_USER_WATCHES.read_text()) * 3 // 4
    except OSError:
        return 0


class InotifyWatcher:
    """Reports changed paths, or `EVERYTHING` if inotify, watches or queue space are lacking."""

    def __init__(self, top: Path, *, enabled: bool) -> None:
        self._top = top
        self._paths: dict[int, str] = {}
        self._libc = ctypes.CDLL(None)
        self._queue = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if enabled else -1
        self._release = weakref.finalize(self, os.close, self._queue) if self._queue >= 0 else None

    def watch(self, path: str) -> None:
        """Watch a path. Files need their own: a folder's watch misses writes by hard link."""
        if self._release:
            place = os.fsencode(f"{self._top}/{path}")
            number = self._libc.inotify_add_watch(self._queue, place, _CHANGES | _DONT_FOLLOW)
            self._paths[number] = path
            if number < 0:
                self.close()

    def touched(self) -> set[str]:
        """The paths that may have changed since the last call."""
        if not self._release:
            return {EVERYTHING}
        paths = set()
        for number, kind, name in self._events():
            if kind & _OVERFLOWED:
                paths.add(EVERYTHING)
            elif number in self._paths:
                path = self._paths.pop(number) if kind & _WATCH_GONE else self._paths[number]
                paths.add(f"{path}/{name}".strip("/"))
        return paths

    def close(self) -> None:
        if self._release:
            self._release()
        self._release, self._paths = None, {}

    def _events(self) -> Iterator[tuple[int, int, str]]:
        with suppress(BlockingIOError):
            while chunk := os.read(self._queue, 1 << 16):
                end = 0
                while end < len(chunk):
                    number, kind, _, length = _EVENT.unpack_from(chunk, end)
                    end += _EVENT.size + length
                    yield number, kind, os.fsdecode(chunk[end - length : end].rstrip(b"\0"))
