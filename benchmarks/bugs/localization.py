"""What mullover does before it asks a model: the faulty function's rank, the size and the time."""

import ast
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import mullover
from bugs.building import built, locate
from bugs.cache import Cache
from bugs.catalogue import Bug, Setting
from bugs.testing import run_tests

_PROGRAM = Path(__file__).with_name("first_request.py")


@dataclass(frozen=True, kw_only=True)
class Measurement:
    bug: str
    setting: Setting
    rank: int | None = None
    """Of the first suspect that is a faulty function; None if none is."""
    suspects: Sequence[str] = ()
    characters: int = 0
    """Of the first request, with the tools' definitions."""
    holds_fault: bool = False
    """Whether that request shows all the code of every faulty function."""
    seconds: float = 0
    """From the call of `solve` to the first request."""
    check_seconds: float
    crash: str | None = None

    @property
    def in_time(self) -> bool:
        return not self.crash and self.seconds <= 3 * self.check_seconds + 3

    def __str__(self) -> str:
        if self.crash:
            return f"{self.bug}: crashed: {self.crash}"
        return (
            f"{self.bug}: rank {self.rank or 'absent'}, {self.characters:,} characters "
            f"{'with' if self.holds_fault else 'without'} all the faulty code, after "
            f"{self.seconds:.1f} s; the check takes {self.check_seconds:.1f} s"
        )


def measure(bug: Bug, setting: Setting, cache: Cache) -> Measurement:
    with built(bug, setting, cache) as root:  # a tree of its own, since the check leaves files
        check_seconds = round(run_tests(bug.check, root, cache).seconds, 2)
    blank = Measurement(bug=bug.id, setting=setting, check_seconds=check_seconds)
    with built(bug, setting, cache) as root:
        keywords = {"problem": bug.problem(setting), "repo": str(root)}
        done = _first_request(keywords | ({"check": bug.check} if setting == "test" else {}), cache)
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            return replace(blank, crash=last_line or f"exit {done.returncode}")
        seen = json.loads(done.stdout)
        return replace(
            blank,
            rank=rank(bug, root, seen["suspects"]),
            suspects=[f"{suspect['path']}:{suspect['name']}" for suspect in seen["suspects"]],
            characters=seen["characters"],
            holds_fault=holds_fault(bug, root, seen["text"]),
            seconds=round(seen["seconds"], 2),
        )


def rank(bug: Bug, root: Path, suspects: Sequence[Mapping[str, Any]]) -> int | None:
    """Match by the last line, since a name may also be that of an overload's stub."""
    spans = [(file, locate(root / file, name)[1]) for file, name in bug.faulty]
    for number, suspect in enumerate(suspects, 1):
        last = suspect["start"] + suspect["text"].rstrip("\n").count("\n")
        if any(file == suspect["path"] and span.start < last <= span.stop for file, span in spans):
            return number
    return None


def holds_fault(bug: Bug, root: Path, prompt: str) -> bool:
    """Whether each faulty function's body is there in one piece. Its docstring need not be."""
    shown = re.sub(r"(?m)^\d+\|", "", prompt)
    return all(_body(root / file, name) in shown for file, name in bug.faulty)


def _body(file: Path, name: str) -> str:
    lines, span = locate(file, name)
    function = next(
        node
        for node in ast.walk(ast.parse(b"".join(lines)))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.end_lineno == span.stop
    )
    first = function.body[bool(ast.get_docstring(function)) and len(function.body) > 1]
    return b"".join(lines[first.lineno - 1 : span.stop]).decode().replace("\r\n", "\n").rstrip()


def _first_request(keywords: Mapping[str, str], cache: Cache) -> subprocess.CompletedProcess[str]:
    """Run the mullover that is imported here, without the user's keys and configuration."""
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": cache.search_path, "HOME": home, "LANG": "C.UTF-8"}
        env["MULLOVER_HOME"] = str(Path(home, "mullover"))
        env["PYTHONPATH"] = str(Path(mullover.__file__).parent.parent)
        command = [sys.executable, "-P", str(_PROGRAM)]
        return subprocess.run(
            command, input=json.dumps(keywords), env=env, cwd=home, capture_output=True, text=True
        )


def table(by_setting: Mapping[Setting, Sequence[Measurement]]) -> str:
    head = ["Setting", "Bugs", "First", "Top three", "Absent", "Crashes", "Holds the fault"]
    head += ["In time", "First request, characters", "Seconds to it", "The check's"]
    head += ["Times the check's"]
    lines = [head, ["---"] * len(head), *([name, *_cells(m)] for name, m in by_setting.items())]
    note = "Sizes and times are medians. In time is within 3 times the check's time plus 3 s."
    return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", note])


def _cells(every: Sequence[Measurement]) -> list[str]:
    ran = [one for one in every if not one.crash]
    ranks = [one.rank for one in ran if one.rank]
    first, top_three = (sum(rank <= top for rank in ranks) for top in (1, 3))
    figures = [len(every), first, top_three, len(ran) - len(ranks), len(every) - len(ran)]
    figures += [sum(one.holds_fault for one in ran), sum(one.in_time for one in ran)]
    counts = map(str, figures)
    if not ran:
        return [*counts, "", "", "", ""]
    return [
        *counts,
        f"{median(one.characters for one in ran):,.0f}",
        f"{median(one.seconds for one in ran):.1f}",
        f"{median(one.check_seconds for one in ran):.1f}",
        f"{median(one.seconds / one.check_seconds for one in ran):.1f}",
    ]


def changes(earlier: Sequence[Measurement], now: Sequence[Measurement]) -> list[str]:
    """List the bugs whose rank differs, of those that both have."""
    before = {(one.setting, one.bug): one.rank for one in earlier}
    return [
        f"{one.bug} ({one.setting}): rank {was or 'absent'}, now {one.rank or 'absent'}"
        for one in now
        if (was := before.get((one.setting, one.bug), one.rank)) != one.rank
    ]
