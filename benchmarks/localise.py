"""The rank of a planted fault among the suspects, and whether it fits. No model is asked.

python benchmarks/localise.py WORK [--seed 2] [--faults 4] [--project click]
"""

import argparse
import asyncio
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from projects import NAMES, Fault, Project, plant, prepare

from mullover.core.check import CheckSpec
from mullover.core.excerpt import Excerpt, Localization
from mullover.localization import fit, localize
from mullover.localization.trace import read_trace, tracer_plugin
from mullover.sandbox import choose_sandbox
from mullover.verification import Checker
from mullover.workspace.runner import Runner
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore

SYMPTOM = "Some tests fail."
"""It gives nothing away, so all that is found comes from the check."""
SIZES = (5_000, 40_000)


class Score(NamedTuple):
    rank: int | None
    line_rank: int | None
    held: tuple[bool, ...]
    """At each size, whether the faulty line is shown."""
    whole: tuple[bool, ...]
    """At each size, whether all the code of its function is."""


async def measure(project: Project) -> tuple[Localization, float]:
    """The localisation, and the seconds that it takes once the check has run and been traced."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        store = ObjectStore(home / "objects")
        snapshot = capture(project.root, store, home=home)
        runner = Runner(store, snapshot, await choose_sandbox(), home / "scratch")
        try:
            spec = CheckSpec(command=project.check, junit=project.junit, repeat=1)
            checker = Checker(runner, spec, snapshot.tree)
            baseline, outputs = await checker.traced_baseline(SYMPTOM, tracer_plugin)
            protected, began = partial(checker.protected, baseline=baseline), time.monotonic()
            found = await localize(
                runner,
                snapshot.tree,
                SYMPTOM,
                spec=spec,
                baseline=baseline,
                protected=protected,
                trace=read_trace(outputs, baseline),
            )
            return found, time.monotonic() - began
        finally:
            runner.close()


def score(found: Localization, fault: Fault) -> Score:
    def culprit(among: Localization) -> Excerpt | None:
        return next((s for s in among.suspects if s.holds(fault.path, fault.line)), None)

    function, shown = culprit(found), [culprit(fit(found, size)) for size in SIZES]
    return Score(
        rank=found.suspects.index(function) + 1 if function else None,
        line_rank=function.hot_lines.index(fault.line) + 1 if function else None,
        held=tuple(part is not None for part in shown),
        whole=tuple(bool(part and function and part.text == function.text) for part in shown),
    )


def summary(name: str, scores: list[Score]) -> str:
    cells = [name, len(scores), " ".join(str(s.rank or "-") for s in scores if name != "all")]
    cells += [sum(bool(s.rank and s.rank <= top) for s in scores) for top in (1, 3)]
    for at in range(len(SIZES)):
        cells.append(f"{sum(s.held[at] for s in scores)} ({sum(s.whole[at] for s in scores)})")
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path, help="where the projects are set up, and kept")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--faults", type=int, default=4, help="for each project")
    parser.add_argument("--project", action="append", choices=NAMES)
    arguments = parser.parse_args()

    scores: dict[str, list[Score]] = {}
    for name in arguments.project or NAMES:
        project = prepare(name, arguments.work)
        for number in range(arguments.faults):
            with plant(project, f"{arguments.seed}-{number}") as fault:
                found, seconds = asyncio.run(measure(project))
            scores.setdefault(name, []).append(result := score(found, fault))
            print(
                f"{name} {fault.path}:{fault.line} {fault.function}: {len(fault.failing)} failing, "
                f"rank {result.rank}, line {result.line_rank}, {seconds:.1f} s",
                flush=True,
            )
    scores["all"] = [result for results in scores.values() for result in results]
    held = " | ".join(f"Held (whole) at {size:,}" for size in SIZES)
    print(f"\n| Project | Faults | Ranks | First | Top 3 | {held} |\n|{'---|' * (5 + len(SIZES))}")
    print("\n".join(summary(name, results) for name, results in scores.items()))


if __name__ == "__main__":
    main()
