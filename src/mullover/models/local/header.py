"""Reading a GGUF file's header. `gguf.GGUFReader` takes seconds over the vocabulary."""

import math
import mmap
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((*range(8), 10, 11, 12), "BbHhIif?Qqd", strict=True))


@dataclass(frozen=True)
class Header:
    metadata: dict[str, Any]
    """Without the contents of arrays."""
    parameters: int


def read_header(file: Path) -> Header | None:
    """Return the header, or None for a file that has none, which the server then reports."""
    try:
        with file.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _Reader(data).header() if data.read(4) == b"GGUF" else None
    except (OSError, ValueError, KeyError, OverflowError, struct.error):
        return None


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data

    def header(self) -> Header:
        _version, tensors, keys = self._numbers("IQQ")
        metadata = {self._string(): self._value(*self._numbers("I")) for _ in range(keys)}
        parameters = 0
        for _ in range(tensors):
            self._string()
            *shape, _type, _offset = self._numbers(f"{self._numbers('I')[0]}QIQ")
            parameters += math.prod(shape)
        # The first file of several holds only its own tensors.
        return Header(metadata, parameters * (metadata.get("split.count") or 1))

    def _value(self, kind: int) -> Any:
        if kind == _STRING:
            return self._string()
        if kind != _ARRAY:
            return self._numbers(_NUMBERS[kind])[0]
        kind, count = self._numbers("IQ")
        if kind == _STRING:
            for _ in range(count):
                self._data.seek(struct.unpack("<Q", self._data.read(8))[0], os.SEEK_CUR)
        else:
            self._data.seek(count * struct.calcsize(_NUMBERS[kind]), os.SEEK_CUR)
        return None

    def _string(self) -> str:
        return self._data.read(*self._numbers("Q")).decode(errors="replace")

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self._data.read(struct.calcsize(f"<{layout}")))
