"""What the engine itself costs, journal included, beside a bare loop on an instant model.

python benchmarks/engine_cost.py [--thoughts 1000] [--work beam] [--repeat 3] [--profile FILE]

Each run has a process of its own. Linear time shows as equal costs a call at every size.
"""

import argparse
import asyncio
import cProfile
import json
import os
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from timing import with_interval

import mullover
from mullover.experimental import Context

WORK = ("loop", "beam", "dfs", "best-first", "mcts")
_DEPTH, _BRANCHES = 12, 5
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Instant(mullover.Model):
    """Numbers its thoughts, and likes them all more or less."""

    name = "instant"
    abilities = mullover.Abilities(json_schema=True)

    def __init__(self) -> None:
        self.calls: Counter[bool] = Counter()
        self.latest: dict[bool, mullover.ModelRequest] = {}
        """By whether it asked for a verdict. Keeping them all would add to the memory."""

    async def complete(self, request: mullover.ModelRequest) -> mullover.ModelReply:
        await asyncio.sleep(0)
        fields = (request.json_schema or {}).get("properties", {})
        judging = "verdict" in fields
        self.calls[judging] += 1
        self.latest[judging], serial = request, self.calls[judging]
        text = f"Thought {serial}"
        if judging:
            reply = {name: _opinion(field, serial) for name, field in fields.items()}
            text = json.dumps(reply)
        return mullover.ModelReply(text=text, input_tokens=100, output_tokens=10)


def _opinion(field: dict[str, Any], serial: int) -> object:
    options = field.get("enum", ["It may do."])
    better = options[len(options) // 2 :]
    return better[serial * 7 % len(better)]


class Haystack(mullover.Task):
    """No line leads anywhere, until the thought with the wanted number is written."""

    def __init__(self, folder: Path, wanted: int) -> None:
        steps = "".join(f"  - {{name: s{n}, prompt: Go on.}}\n" for n in range(_DEPTH))
        (file := folder / "haystack.yaml").write_text(f"name: haystack\nsteps:\n{steps}")
        super().__init__(file)
        self._wanted = wanted

    def is_goal(self, problem: str, path: Sequence[mullover.Thought]) -> bool:
        return int(path[-1].text.split()[-1]) >= self._wanted

    def check(self, problem: str, path: Sequence[mullover.Thought]) -> float | None:
        return 0 if len(path) == _DEPTH and not self.is_goal(problem, path) else None


def keywords(work: str, thoughts: int, folder: Path) -> dict[str, Any]:
    async def loop(ctx: Context, problem: mullover.Thought) -> mullover.Thought:
        for number in range(thoughts):
            reply = await ctx.ask(problem, f"Try {number}.")
            thought = ctx.add(problem, "answer", reply.value, model=reply.model)
        return thought

    if work == "loop":
        return {"technique": loop}
    # A beam and mcts make as many thoughts as their width allows. The others go on until they find.
    widths = {"beam": thoughts // (_BRANCHES * (_DEPTH - 4)), "mcts": thoughts // (3 * _DEPTH)}
    return {
        "technique": "tree",
        "task": Haystack(folder, thoughts),
        "algorithm": work,
        "method_generate": "sample",
        "n_generate": _BRANCHES,
        "n_select": min(widths.get(work, 2) + 1, 1000),
        "n_evaluate": 1,
    }


class Cost(NamedTuple):
    thoughts: int
    calls: int
    seconds: float
    processor_seconds: float
    bare_seconds: float
    memory: int
    """Bytes by which the peak rose."""


def measure(work: str, thoughts: int, limit: float, profile: Path | None) -> Cost:
    budget = mullover.Budget(max_calls=10**7, max_tokens=10**12, max_time=limit)
    with tempfile.TemporaryDirectory() as os.environ["MULLOVER_HOME"]:

        def solve(model: Instant, size: int) -> mullover.Result:
            options = keywords(work, size, Path(os.environ["MULLOVER_HOME"]))
            return mullover.solve_sync("Find it.", models=model, budget=budget, **options)

        solve(Instant(), 20)  # loads modules and templates
        model, profiler = Instant(), cProfile.Profile()
        peak, began, processor = _peak(), time.perf_counter(), time.process_time()
        result = profiler.runcall(solve, model, thoughts) if profile else solve(model, thoughts)
        seconds, processor = time.perf_counter() - began, time.process_time() - processor
    if profile:
        profiler.dump_stats(profile)
    made = sum(thought.model is not None for thought in result.thoughts)
    bare = asyncio.run(bare_loop(model))
    return Cost(made, result.usage.calls, seconds, processor, bare, _peak() - peak)


async def bare_loop(used: Instant) -> float:
    model, began = Instant(), time.perf_counter()
    for kind, count in used.calls.items():
        for _ in range(count):
            await model.complete(used.latest[kind])
    return time.perf_counter() - began


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_BYTES


def cells(costs: Sequence[Cost]) -> list[str]:
    mean = Cost(*map(fmean, zip(*costs, strict=True)))
    return [
        f"{mean.thoughts:,.0f}",
        f"{mean.calls:,.0f}",
        str(len(costs)),
        f"{mean.seconds:.1f}",
        f"{1000 * mean.bare_seconds / mean.calls:.3f}",
        with_interval([1000 * (cost.seconds - cost.bare_seconds) / cost.calls for cost in costs]),
        f"{1000 * mean.processor_seconds / mean.calls:.2f}",
        f"{mean.memory / 1e6:.0f}",
        f"{mean.memory / 1e3 / mean.thoughts:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--thoughts", type=int, action="append", help="1,000, 3,000 and 10,000")
    parser.add_argument("--work", action="append", choices=WORK)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--max-time", type=float, default=300, help="seconds for one run")
    parser.add_argument("--profile", type=Path, help="for the last run's cProfile; slows them all")
    arguments = parser.parse_args()

    head = ["Work", "Thoughts", "Calls", "Runs", "Seconds", "Bare loop, ms a call"]
    head += ["More, ms a call (95%)", "Processor, ms a call", "Peak, MB more", "KB a thought"]
    print(f"| {' | '.join(head)} |\n|{'---|' * len(head)}")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for work in arguments.work or WORK:
            for thoughts in arguments.thoughts or (1000, 3000, 10_000):
                job = (measure, work, thoughts, arguments.max_time, arguments.profile)
                costs = [fresh.submit(*job).result() for _ in range(arguments.repeat)]
                print(f"| {work} | {' | '.join(cells(costs))} |", flush=True)


if __name__ == "__main__":
    main()
