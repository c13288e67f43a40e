"""Reading the user's tables and settings, with errors that give the place and the cause."""

import codecs
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, get_args
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, ValidationError

from mullover.core.errors import ConfigError, suggest
from mullover.core.text import headline
from mullover.workspace import source

MAX_BYTES = 2 * 1024**2
_NUL = re.compile("\0")
# Nearly any bytes are Windows-1252. Another script shows as runs of accents, and UTF-8 as pairs.
_MISREAD = {"cp1252": re.compile("\0|[\xa1-\xff]{4}|[ÂÃ][\xa0-\xbf]|â€")}

Location = tuple[int | str, ...]


def as_path(name: str | Path) -> Path:
    """Expand a path that the user wrote. Raise `ConfigError` if no system call would accept it."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (Path's own raises at an unknown user)
    if "\0" in str(path) or any(len(os.fsencode(part)) > 255 for part in path.parts):
        raise ConfigError(f"{headline(str(name), 60)!r} cannot be a path. Check it.")
    return path


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_settings(path: Path) -> str:
    """Read a settings file, without what pasting adds: no-break spaces in indents and after keys
    (from a web page), and a code fence around the whole (from a chat)."""
    text = re.sub(r"\A(\s*)```\w* *(\n.*\n)```\s*\Z", r"\1\2", read_text(path), flags=re.S)
    layout = r"^[ \xa0]*(?:-[ \xa0]+)?(?:[\w\".-]+[ \xa0]*[:=][ \xa0]*)?"
    return re.sub(layout, lambda found: found[0].replace("\xa0", " "), text, flags=re.M)


def decode(raw: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with or without a BOM, and normalise line ends."""
    if len(raw) > MAX_BYTES:
        raise ConfigError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB. Give a part of it.")
    return re.sub(r"\r+\n?", "\n", raw.decode(_encoding(io.BytesIO(raw), name)))


def read_lines(path: Path, *, max_bytes: int) -> Iterator[str]:
    """Yield the lines of a file that may be too large for memory, decoded as by `read_text`."""
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise ConfigError(f"{path} is a folder or a pipe. Name a file.")
        if status.st_size > max_bytes:
            raise ConfigError(f"{path} is over the limit of {max_bytes >> 20:,} MiB. Split it.")
        with path.open("rb") as file:
            encoding = _encoding(file, str(path))
        with path.open(encoding=encoding) as lines:
            yield from lines
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _encoding(file: BinaryIO, name: str) -> str:
    # Not charset_normalizer, which reads the UTF-8 `{"q":"€5"}` as Windows-1252, and refuses some
    # Windows-1252 tables in French or Spanish.
    start = file.read(source.HEAD_BYTES)
    head = start[:2]
    if head in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        encodings = ["utf-16"]
    elif 0 in head:
        encodings = ["utf-16-be" if head[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", source.declared_encoding(start) or "cp1252", "cp1252"]
    for encoding in encodings:
        file.seek(0)
        parts = codecs.iterdecode(iter(partial(file.read, 1 << 20), b""), encoding)
        with suppress(UnicodeDecodeError):
            if not any(map(_MISREAD.get(encoding, _NUL).search, parts)):
                return encoding
    raise ConfigError(f"{name} is not text, or is in an unknown encoding. Save it as UTF-8.")


def plain_key(key: object) -> str:
    """Normalise a key: `Max-Cost` and `max cost` both become `max_cost`."""
    return re.sub(r"[\s-]+", "_", normalize("NFKC", str(key)).strip().lower())


def comma_separated(value: object) -> object:
    """Split a comma-separated string, which is how a flag gives a list."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, Path) else value


def one_of(*names: str, **aliases: str) -> BeforeValidator:
    """Return a validator that accepts these names in any case, and suggests the nearest one."""

    def validate(value: object) -> object:
        if not isinstance(value, str):
            return value
        spellings = {plain_key(name): name for name in names} | aliases
        if plain_key(value) not in spellings:
            raise ValueError(f"There is no {value!r}. {suggest(value, names)}")
        return spellings[plain_key(value)]

    return BeforeValidator(validate)


def first_fault(error: ValidationError, model: type[BaseModel]) -> tuple[Location, str]:
    """Return the location and message of one error: an unknown key, which may be a typo, first."""
    detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    where = detail["loc"]
    name = next((part for part in reversed(where) if isinstance(part, str)), "")
    if detail["type"] == "extra_forbidden":
        return where, f"Unknown key {name!r}. {suggest(name, _keys_at(model, where[:-1]))}"
    if detail["type"] == "missing":
        return where, f"The key {name!r} is missing. Add it."
    if detail["type"] == "string_pattern_mismatch":
        return where, f"{name}: Use only letters, digits, spaces, _ and - in a name."
    message = detail["msg"].removeprefix("Value error, ")
    message += "" if message.endswith((".", "?")) else "."
    return where, f"{name}: {message}" if name else message


def _keys_at(model: type[BaseModel], where: Location) -> list[str]:
    for part in where:
        if field := model.model_fields.get(str(part)):
            model = next(_models_in(field.annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
