"""The steps of fault localization: collect signals, rank, trace the tests, and rank again."""

import asyncio
from collections.abc import Callable
from functools import cache

from mullover.core.check import Baseline, CheckSpec
from mullover.core.excerpt import Localization
from mullover.localization.codebase import Codebase
from mullover.localization.failure import MAX_REPORTS
from mullover.localization.ranking import Ranking
from mullover.localization.signals import Signals, collect
from mullover.localization.spectrum import measure
from mullover.verification import is_test
from mullover.workspace.runner import Runner


async def localize(
    runner: Runner,
    tree: str,
    symptom: str,
    *,
    spec: CheckSpec | None,
    baseline: Baseline | None,
    protected: Callable[[str], bool],
    refactoring: bool = False,
) -> Localization:
    """Return the failure, failing tests and suspects. Without a check, use the symptom alone."""
    is_protected, testing = cache(protected), cache(is_test)
    if refactoring:
        baseline = None  # nothing fails, so its output tells nothing

    def read() -> tuple[Signals, Ranking]:
        code = Codebase(runner.store, tree, runner.snapshot.subfolder)
        signals = collect(code, symptom, spec, baseline, lambda p: testing(p) or is_protected(p))
        paths = [*(frame.path for frame in signals.frames), *(test.path for test in signals.tests)]
        code.read_around(next(iter([*paths, *signals.files]), ""))
        return signals, Ranking(code, signals, testing, is_protected)

    signals, ranking = await asyncio.to_thread(read)
    suspects = await asyncio.to_thread(ranking.suspects, {}, refactoring=refactoring)
    functions = sum(1 for suspect in suspects if suspect.body)
    if spec and baseline and (functions > 1 or baseline.passing):
        spectrum = await measure(runner, tree, spec, baseline)
        if spectrum:
            suspects = await asyncio.to_thread(ranking.suspects, spectrum)
    return Localization(
        failure=signals.failure, tests=tuple(signals.tests[:MAX_REPORTS]), suspects=suspects
    )
