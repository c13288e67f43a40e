"""Spectrum-based fault localization, by the lines that tests run. It never affects a verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping

from mullover.localization.codebase import Place
from mullover.localization.trace import Step, Trace

Spectrum = dict[Place, float]
"""Each line's suspicion, at most 1."""
FileStep = tuple[str, int, int]

_ONE_TIME = 0.25
"""The weight of set-up that the first test in a process runs, whichever test that is."""
_SIBLING = 0.9


def step_suspicion(trace: Trace) -> dict[FileStep, float]:
    """Return Ochiai's measure, made stricter for a step that some failing test never took."""
    by_test = [_steps(test.steps) for test in trace.failing]
    failing = Counter(step for steps in by_test for step in steps)
    passing: Counter[FileStep] = Counter()
    for test in trace.passing:
        passing.update(_steps(test.steps))
    precision = {step: (count / (count + passing[step])) ** 0.5 for step, count in failing.items()}
    for test, steps in zip(trace.failing, by_test, strict=True):
        for step in steps - _steps(test.steps_again) if test.steps_again else ():
            precision[step] *= _ONE_TIME if failing[step] == 1 else 1
    scores = {step: (failing[step] / len(by_test)) ** 1.5 * precision[step] for step in failing}

    # Several faults, or one that was copied, fail different tests by different steps. As far as
    # no one step accounts for all the failures, each test's own best steps are suspects too.
    best = max(scores.values(), default=0)
    explained = min(
        (max(map(precision.__getitem__, steps), default=0) for steps in by_test), default=0
    )
    floor = _SIBLING * best * min(1, 2 * (1 - best)) * explained
    return {step: max(score, floor * precision[step] ** 2) for step, score in scores.items()}


def by_line(steps: dict[FileStep, float]) -> Spectrum:
    scores: Spectrum = {}
    for (path, source, _), score in steps.items():
        if source > 0:
            scores[Place(path, source)] = max(score, scores.get(Place(path, source), 0))
    return scores


def _steps(by_file: Mapping[str, Iterable[Step]]) -> set[FileStep]:
    """Return a test's steps, and each line that it ran as a step to itself."""
    steps = {(path, *step) for path, taken in by_file.items() for step in taken}
    return steps | {(path, source, source) for path, source, _ in steps}
