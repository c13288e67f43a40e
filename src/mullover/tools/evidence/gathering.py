"""From a failure to the findings."""

import asyncio
from collections.abc import Callable
from functools import cache

from mullover.core.check import Baseline, CheckSpec
from mullover.core.excerpt import Findings
from mullover.tools.evidence.clues import Clues, collect
from mullover.tools.evidence.codebase import Codebase
from mullover.tools.evidence.failure import MAX_REPORTS
from mullover.tools.evidence.ranking import Ranking
from mullover.tools.evidence.spectrum import measure
from mullover.workspace.checks import is_test
from mullover.workspace.runner import Runner


async def gather(
    runner: Runner,
    tree: str,
    symptom: str,
    *,
    spec: CheckSpec | None,
    baseline: Baseline | None,
    protected: Callable[[str], bool],
    tidying: bool = False,
) -> Findings:
    """The failure, the failing tests and the suspects. Without a check, by the symptom alone."""
    off_limits, testing = cache(protected), cache(is_test)
    if tidying:
        baseline = None  # nothing fails, so its output tells nothing

    def read() -> tuple[Clues, Ranking]:
        code = Codebase(runner.store, tree, runner.snapshot.subfolder)
        clues = collect(code, symptom, spec, baseline, lambda p: testing(p) or off_limits(p))
        leads = [*(frame.path for frame in clues.frames), *(test.path for test in clues.tests)]
        code.read_around(next(iter([*leads, *clues.files]), ""))
        return clues, Ranking(code, clues, testing, off_limits)

    clues, ranking = await asyncio.to_thread(read)
    suspects = await asyncio.to_thread(ranking.suspects, {}, tidying=tidying)
    choices = sum(1 for suspect in suspects if suspect.body)
    if spec and baseline and (choices > 1 or baseline.passing):
        spectrum = await measure(runner, tree, spec, baseline)
        if spectrum:
            suspects = await asyncio.to_thread(ranking.suspects, spectrum)
    return Findings(
        failure=clues.failure, tests=tuple(clues.tests[:MAX_REPORTS]), suspects=suspects
    )
