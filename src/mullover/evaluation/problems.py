"""A problem set."""

import hashlib
import json
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mullover.api.preparation import MAX_PROBLEM
from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.text import storable
from mullover.evaluation import numbers
from mullover.evaluation.columns import Columns
from mullover.evaluation.grading import expected_value
from mullover.evaluation.records import TableRow, records
from mullover.workspace.documents import as_path

_SYMPTOM = "The check fails."


class Problem(Frozen):
    id: str
    question: str
    answers: tuple[str, ...] = ()
    """The accepted answers. If there are none, the check decides."""
    repo: str | None = None
    check: str | None = None
    setup: str | None = None
    confirm: str | None = None

    @property
    def key(self) -> str:
        """A hash of the run's inputs, so that moving a row or fixing its answer costs no call."""
        texts = self.model_dump(exclude={"id", "answers"}, exclude_none=True)
        return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class ProblemSet:
    path: Path
    columns: Columns
    decimal_mark: str | None = None

    def __iter__(self) -> Iterator[Problem]:
        """Stream the problems. The file is read twice, as any row may show the decimal mark."""
        shown: set[str] = set()
        separator = None
        for record, cells in self._rows():
            separator = record.separator
            for answer in cells.get("answer", ()):
                if len(possible := numbers.readings(numbers.unwrapped(answer))) == 1:
                    shown.update(possible)
        if separator is None:
            raise ConfigError(f"{self.path} has no problems. Add a header, and a row for each.")
        is_json = not separator
        mark = "." if is_json else self.decimal_mark or numbers.likely_mark(shown, separator)
        return (self._problem(n, *row, mark) for n, row in enumerate(self._rows(), 1))

    def _rows(self) -> Iterator[tuple[TableRow, dict[str, list[str]]]]:
        places_in = lru_cache(8)(self.columns.find)
        for record in records(self.path, self.columns.header_score):
            try:
                places = places_in(record.names).items()
                cells = {role: _texts(role, record.values[n]) for role, n in places}
                self._require_complete(cells)
            except ValueError as fault:
                raise self._fault(record, str(fault)) from None
            yield record, cells

    def _require_complete(self, cells: dict[str, list[str]]) -> None:
        checked = cells.get("check") or self.columns.checked
        if not (cells.get("question") or (checked and cells.get("repo"))):
            raise ValueError("the question is empty. Fill it in, or delete the row.")
        if not (cells.get("answer") or checked):
            raise ValueError("there is no answer, and no check. Fill one in, or delete the row.")
        if any(len(text) > MAX_PROBLEM for text in cells.get("question", ())):
            raise ValueError(f"the question is over {MAX_PROBLEM:,} characters. Shorten it.")

    def _problem(
        self, place: int, record: TableRow, cells: dict[str, list[str]], mark: str | None
    ) -> Problem:
        one = {role: texts[0] for role, texts in cells.items() if texts and role != "answer"}
        checked = "check" in one or self.columns.checked
        texts = () if checked else cells["answer"]
        try:
            answers = [expected_value(numbers.plain(numbers.unwrapped(t), mark)) for t in texts]
        except ValueError as fault:
            raise self._fault(record, str(fault)) from None
        if "repo" in one:
            if not (repo := self.path.parent / as_path(one["repo"])).is_dir():
                raise self._fault(record, f"there is no folder {repo}. Correct the path.")
            one["repo"] = str(repo.resolve())
        fields = {"id": str(place), "question": _SYMPTOM, "answers": answers}
        return Problem.model_validate(fields | one)

    def _fault(self, record: TableRow, cause: str) -> ConfigError:
        return ConfigError(f"{self.path}, {record.place}: {cause}")


def _texts(role: str, value: object) -> list[str]:
    """Return a cell's non-empty texts. Only an answer may be a list of several."""
    if isinstance(value, numbers.Typed):
        return [value]
    values = value if isinstance(value, list) and role == "answer" else [value]
    if any(isinstance(one, list | dict) for one in values):
        raise ValueError(f"the {role} is not a text or a number. Make it one.")
    texts = (json.dumps(one) if isinstance(one, bool) else str(one or "") for one in values)
    is_prose = role in ("question", "answer")  # a path keeps its own bytes
    plain = (storable(_as_typed(text) if is_prose else text).strip() for text in texts)
    return list(filter(None, plain))


def _as_typed(text: str) -> str:
    """Undo what pasting does. A no-break space among ordinary ones may be meant, so it stays."""
    return unicodedata.normalize("NFC", text if " " in text else text.replace("\xa0", " "))
