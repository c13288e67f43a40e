"""Taking an arm through the problems that it has not yet done."""

import asyncio
import sys
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from arms import rows
from arms.rows import ArmResult, Row

Problem = dict[str, str]
"""A line of the data."""
P = TypeVar("P")


@dataclass(frozen=True)
class Arm(Generic[P]):
    settings: str
    start: Callable[[str], AbstractAsyncContextManager[Any]]
    """Given the model's spec, it holds what all the problems share."""
    attempt: Callable[[Any, P], Awaitable[ArmResult]]


async def run(arm: Arm[P], spec: str, problems: Mapping[str, P], file: Path, jobs: int) -> int:
    """Return how many problems broke. Those leave no row, so the next run takes them up again."""
    setup, earlier = f"{spec} {arm.settings}", rows.read(file)
    if other := next((row.setup for row in earlier if row.setup != setup), None):
        sys.exit(f"{file} is of {other!r}, not {setup!r}. Remove it, or give other --results.")
    done = {row.problem for row in earlier}
    waiting, broken = [name for name in problems if name not in done], []

    async def work(shared: object) -> None:
        while waiting:
            name, began, clock = waiting.pop(0), time.time(), time.monotonic()
            try:
                result = await arm.attempt(shared, problems[name])
            except Exception:
                print(f"{file.stem} broke on {name}:", traceback.format_exc(), file=sys.stderr)
                broken.append(name)
                continue
            times = {"began": round(began, 2), "seconds": round(time.monotonic() - clock, 2)}
            rows.append(file, row := Row(**asdict(result), **times, problem=name, setup=setup))
            print(f"{file.stem} {name}: {_summary(row)}", file=sys.stderr)

    if waiting:
        async with arm.start(spec) as shared:
            await asyncio.gather(*(work(shared) for _ in range(jobs)))
    return len(broken)


def _summary(row: Row) -> str:
    verdict = "crashed" if row.crashed else "right" if row.right else "wrong"
    spent = f"{verdict}, {row.calls} calls, {row.tokens:,} tokens, {row.seconds:.0f} s"
    return "; ".join(filter(None, [spent, row.run_id, row.note]))
