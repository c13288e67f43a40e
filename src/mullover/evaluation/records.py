"""Reading the rows of a CSV, TSV or JSONL file, as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mullover.core.errors import ConfigError
from mullover.workspace.documents import read_lines

MAX_BYTES = 1024**3
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_LONGEST_HEADER = 2**16
_LONGEST_CELL = 2**24
_LONGEST_OBJECT = 2000  # lines, at each of which it is parsed anew
_FENCE = re.compile(r"```\w*\s*")
_BETWEEN_OBJECTS = re.compile(r"(?:[\s\ufeff,\[\]]|(?://|#|```).*)*")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".parquet")


class TableRow(NamedTuple):
    line: int
    names: tuple[str, ...]
    values: Sequence[object]
    separator: str = ""
    """The table's separator, or empty for JSON."""


def records(path: Path, score: Callable[[Sequence[str]], int]) -> Iterator[TableRow]:
    """Stream the rows. The header is the first line with the highest `score`, by any separator."""
    if path.suffix.lower() in _WORKBOOKS:
        raise ConfigError(f"{path} is not a text file. Save it as CSV, in UTF-8.")
    head = list(islice(read_lines(path, max_bytes=MAX_BYTES), _HEADER_WITHIN))
    lines = read_lines(path, max_bytes=MAX_BYTES)
    text = "".join(head)
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'[\s\[]*\{\s*"', text):
        return _objects(path, lines)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    headers = [
        TableRow(number, tuple(map(_trimmed, names)), (), separator)
        for number, line in enumerate(head, 1)
        for separator in _SEPARATORS
        for names in csv.reader(
            [line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True
        )
    ]
    if not text.strip():
        return iter(())
    header = max(headers, key=lambda h: (score(h.names), -h.line * bool(score(h.names))))
    if not score(header.names):  # so that the message names the likeliest columns
        header = max(headers, key=lambda h: (any(h.names), -h.line, len(h.names)))
    return _rows(path, islice(lines, header.line, None), header)


def _rows(path: Path, lines: Iterator[str], header: TableRow) -> Iterator[TableRow]:
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line, width = header.line + 1, len(header.names)
    try:
        for row in reader:
            cells = tuple(map(_trimmed, row))
            is_note = not any(cells[1:]) and cells and _is_note(cells[0], width)
            if any(cells) and not is_note and cells != header.names:  # as in files joined by cat
                if any(cells[width:]):
                    raise ConfigError(
                        f"{path}, line {line}: there are more cells than the header's {width}. "
                        f"Put quotes round a text that has {header.separator!r} in it."
                    )
                values = (*cells, *[""] * width)[:width]
                yield header._replace(line=line, values=values)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            cure = "Shorten it, or close its quotes."
            raise ConfigError(f"{path}, line {line}: a cell is over 16 MiB. {cure}") from None
        raise ConfigError(
            f"{path}, line {line}: the quotes do not match ({error}). "
            'Put the whole text in quotes, and write a quote inside it as "".'
        ) from None


def _trimmed(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b\x1a")


def _is_note(cell: str, width: int) -> bool:
    return bool(_FENCE.fullmatch(cell)) or (width > 1 and cell.startswith("#"))


def _objects(path: Path, lines: Iterator[str]) -> Iterator[TableRow]:
    """Parse JSON objects: one a line, over several lines, or in an array. Numbers stay text."""
    decoder = json.JSONDecoder(
        strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None
    )
    pending, start = "", 1
    for number, line in enumerate(lines, 1):
        start, pending, position = start if pending else number, pending + line, 0
        while (position := _skipped(pending, position)) < len(pending):
            try:
                found, position = decoder.raw_decode(pending, position)
            except json.JSONDecodeError as error:
                if error.pos >= len(pending.rstrip()):
                    break  # the object continues on the next line
                raise _broken(path, start, error.msg.removesuffix(" at")) from None
            except RecursionError:
                raise _broken(path, start, "It is nested too deeply") from None
            if not isinstance(found, dict):
                raise _broken(path, start, "It is not an object")
            yield TableRow(start, tuple(found), list(found.values()))
            start = number
        pending = pending[position:]
        if pending and number - start >= _LONGEST_OBJECT:
            raise _broken(path, start, f"One object goes on for over {_LONGEST_OBJECT:,} lines")
    if pending:
        raise _broken(path, start, "It breaks off")


def _skipped(text: str, position: int) -> int:
    gap = _BETWEEN_OBJECTS.match(text, position)
    return gap.end() if gap else position


def _broken(path: Path, line: int, cause: str) -> ConfigError:
    example = '{"question": "What is 2 + 3?", "answer": 5}'
    return ConfigError(f"{path}, line {line}: {cause}. Write each problem as JSON: {example}")
