"""What an arm did with each problem, kept as JSON lines: a folder a benchmark, a file an arm."""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

RESULTS = Path(__file__).resolve().parent.parent / "results"


@dataclass(frozen=True, kw_only=True)
class ArmResult:
    right: bool
    claimed: bool
    """The arm itself said that its answer had passed a check, and had no doubt of it."""
    calls: int
    input_tokens: int
    output_tokens: int
    final: str | None
    run_id: str | None = None
    doubts: Sequence[str] = ()
    """The kind of each."""
    crashed: bool = False
    note: str | None = None
    """Why the answer is not right, where that is known."""
    by_model: Mapping[str, int] = field(default_factory=dict)
    """Tokens, in and out, by each model's spec without its URL. Empty if that is not known."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True, kw_only=True)
class Row(ArmResult):
    problem: str
    began: float
    """Seconds since the epoch. Problems overlap, so their times cannot simply be added."""
    seconds: float
    setup: str
    """The model and the arm's settings. One file's rows all have the same."""


def read(file: Path) -> list[Row]:
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [Row(**json.loads(line)) for line in lines]


def read_all(folder: Path, problems: Container[str] | None = None) -> dict[str, list[Row]]:
    """The rows of each arm that has any, for these problems or else for all."""
    return {
        file.stem: chosen
        for file in sorted(folder.glob("*.jsonl"))
        if (chosen := [row for row in read(file) if problems is None or row.problem in problems])
    }


def append(file: Path, row: Row) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as lines:
        lines.write(json.dumps({"problem": row.problem} | asdict(row)) + "\n")
