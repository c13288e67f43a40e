"""The steps of fault localization: collect signals, rank, and gather what a prompt shows."""

import asyncio
from collections.abc import Callable
from functools import cache

from mullover.core.check import Baseline, CheckSpec
from mullover.core.excerpt import Localization
from mullover.localization.codebase import Codebase
from mullover.localization.failure import MAX_REPORTS
from mullover.localization.observations import observations
from mullover.localization.pattern import nearby_test
from mullover.localization.ranking import Ranking
from mullover.localization.signals import collect
from mullover.localization.spectrum import by_line, step_suspicion
from mullover.localization.trace import Trace
from mullover.verification.file_use import FileUse
from mullover.workspace.runner import Runner


async def localize(
    runner: Runner,
    tree: str,
    symptom: str,
    *,
    spec: CheckSpec | None,
    baseline: Baseline | None,
    protected: Callable[[str], bool],
    trace: Trace | None = None,
    refactoring: bool = False,
) -> Localization:
    """Return the failure, failing tests and suspects. Without a check, use the symptom alone."""
    is_protected, trace = cache(protected), trace or Trace()
    # A program that holds its own tests is no test, and `protected` knows the runner's others.
    testing = FileUse(runner.store, tree).is_test
    if refactoring:
        baseline = None  # nothing fails, so its output tells nothing

    def perform() -> Localization:
        code = Codebase(runner.store, tree, runner.snapshot.subfolder)
        signals = collect(code, symptom, spec, baseline, lambda p: testing(p) or is_protected(p))
        paths = [*(frame.path for frame in signals.frames), *(test.path for test in signals.tests)]
        code.read_around(next(iter([*paths, *signals.files]), ""))
        steps = step_suspicion(trace, code, testing)
        ranking = Ranking(code, signals, testing, is_protected)
        suspects = ranking.suspects(by_line(steps), refactoring=refactoring)
        if refactoring:
            return Localization(suspects=suspects)
        return Localization(
            failure=signals.failure,
            tests=tuple(signals.tests[:MAX_REPORTS]),
            suspects=suspects,
            observed=observations(trace, steps, suspects, runner.snapshot.root),
            pattern=() if baseline else nearby_test(code, symptom, suspects),
        )

    return await asyncio.to_thread(perform)
