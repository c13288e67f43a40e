"""Spectrum-based fault localization, by the lines that tests run. It never affects a verdict."""

from collections import Counter

from mullover.localization.codebase import Place
from mullover.localization.trace import Trace, TracedTest

Spectrum = dict[Place, float]
"""Each line's suspicion, at most 1."""
FileStep = tuple[str, int, int]


def step_suspicion(trace: Trace) -> dict[FileStep, float]:
    """Return Ochiai's measure, made stricter for a step that some failing test never took."""
    failing = Counter(step for test in trace.failing for step in _steps(test))
    passing = Counter(step for test in trace.passing for step in _steps(test) if step in failing)
    return {
        step: (count / len(trace.failing)) ** 1.5 * (count / (count + passing[step])) ** 0.5
        for step, count in failing.items()
    }


def by_line(steps: dict[FileStep, float]) -> Spectrum:
    scores: Spectrum = {}
    for (path, source, _), score in steps.items():
        if source > 0:
            scores[Place(path, source)] = max(score, scores.get(Place(path, source), 0))
    return scores


def _steps(test: TracedTest) -> set[FileStep]:
    """Return the test's steps, and each line that it ran as a step to itself."""
    steps = {(path, *step) for path, taken in test.steps.items() for step in taken}
    return steps | {(path, source, source) for path, source, _ in steps}
