"""Reading the rows of a CSV, TSV, JSONL or xlsx file, as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mullover.core.errors import ConfigError
from mullover.evaluation import workbooks
from mullover.evaluation.numbers import Typed
from mullover.workspace.documents import read_lines

MAX_BYTES = 1024**3
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_LONGEST_HEADER = 2**16
_LONGEST_CELL = 2**24
_LONGEST_OBJECT = 2000  # lines, at each of which it is parsed anew
_FENCE = re.compile(r"```\w*\s*")
_BETWEEN_OBJECTS = re.compile(r"(?:[\s\ufeff,\[\]]|(?://|#|```).*)*")
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet")


class TableRow(NamedTuple):
    line: int
    names: tuple[str, ...]
    values: Sequence[object]
    separator: str = ""
    """The table's separator, or empty for JSON."""
    sheet: str | None = None

    @property
    def place(self) -> str:
        return f"sheet {self.sheet!r}, row {self.line}" if self.sheet else f"line {self.line}"


HeaderScore = Callable[[Sequence[str]], int]


def records(path: Path, score: HeaderScore) -> Iterator[TableRow]:
    """Stream the rows. The header is the first line with the highest `score`, by any separator."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ConfigError(f"{path} is not a text file. Save it as xlsx, or as CSV in UTF-8.")
    if path.suffix.lower() in workbooks.SUFFIXES:
        return _sheet_rows(path, score)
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
    header = _best(headers, score)
    return _rows(path, islice(lines, header.line, None), header)


def _best(headers: Sequence[TableRow], score: HeaderScore) -> TableRow:
    header = max(headers, key=lambda h: (score(h.names), -h.line))
    if score(header.names):
        return header
    # So that the message names the likeliest columns.
    return max(headers, key=lambda h: (any(h.names), -h.line, len(h.names)))


def _sheet_rows(path: Path, score: HeaderScore) -> Iterator[TableRow]:
    """Yield the rows of every sheet with the best kind of header. The others hold notes."""
    tables = []
    for sheet, rows in workbooks.sheets(path).items():
        headers = [
            TableRow(number, tuple(map(_trimmed, row)), (), "\t", sheet)
            for number, row in enumerate(rows[:_HEADER_WITHIN], 1)
        ]
        if headers:
            tables.append((_best(headers, score), rows))
    highest = max((score(header.names) for header, _ in tables), default=0)
    for header, rows in tables:
        if score(header.names) == highest:
            for number, row in enumerate(rows[header.line :], header.line + 1):
                if _is_data(cells := tuple(map(_trimmed, row)), header):
                    yield header._replace(line=number, values=cells)


def _rows(path: Path, lines: Iterator[str], header: TableRow) -> Iterator[TableRow]:
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line, width = header.line + 1, len(header.names)
    try:
        for row in reader:
            if _is_data(cells := tuple(map(_trimmed, row)), header):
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
    return cell if isinstance(cell, Typed) else cell.strip().strip("\ufeff\u200b\x1a")


def _is_data(cells: tuple[str, ...], header: TableRow) -> bool:
    """Whether a row is not blank, a note, or the header again, as in files joined by cat."""
    margin = next((n for n, name in enumerate(header.names) if name), 0)
    first, *others = cells[margin:] or ("",)
    is_note = _FENCE.fullmatch(first) or (len(header.names) > 1 and first.startswith("#"))
    return any(cells) and not (is_note and not any(others)) and cells != header.names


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
