"""Spectrum-based fault localization, by the lines that tests run. It never affects a verdict."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from mullover.localization.codebase import Codebase, Place
from mullover.localization.trace import Step, Trace

Spectrum = dict[Place, float]
"""Each line's suspicion, at most 1."""
FileStep = tuple[str, int, int]

_STRICTNESS = 1.5
"""The exponent of the share of failing tests that take a step. Ochiai's measure has 0.5."""
_ONE_TIME = 0.25
"""The weight of set-up that the first test in a process runs, whichever test that is."""
_SIBLING = 0.9
_SHORTEST_LINE = 12


def step_suspicion(
    trace: Trace, code: Codebase, is_test: Callable[[str], bool]
) -> dict[FileStep, float]:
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
    scores = {s: (failing[s] / len(by_test)) ** _STRICTNESS * precision[s] for s in failing}

    # Several faults fail different tests by different steps. As far as no one step accounts for
    # all the failures, each test's own best steps come close behind the best of all.
    best = max(scores.values(), default=0)
    explained = min((max((precision[s] for s in steps), default=0) for steps in by_test), default=0)
    floor = _SIBLING * best * min(1, 2 * (1 - best)) * explained
    telling = [{s for s in steps if precision[s] == 1 and not is_test(s[0])} for steps in by_test]
    pooled = _pooled(code, telling)
    return {s: max(scores[s], floor * precision[s] ** 2, pooled.get(s, 0)) for s in scores}


def _pooled(code: Codebase, by_test: Sequence[set[FileStep]]) -> dict[FileStep, float]:
    """Score siblings as one: the steps of functions with one name, or from lines with one text."""
    tests: dict[str, set[int]] = defaultdict(set)
    kinds = {step: _kinds(code, Place(*step[:2])) for step in set[FileStep]().union(*by_test)}
    for number, steps in enumerate(by_test):
        for kind in {kind for step in steps for kind in kinds[step]}:
            tests[kind].add(number)
    return {
        step: _SIBLING * (max(len(tests[kind]) for kind in its) / len(by_test)) ** _STRICTNESS
        for step, its in kinds.items()
        if its
    }


def _kinds(code: Codebase, line: Place) -> list[str]:
    if not (function := code.at(line)):
        return []
    name = function.name.rpartition(".")[2]
    text = function.lines[line.line - function.start].strip()
    return [name] * (name not in ("", "__init__")) + [text] * (len(text) >= _SHORTEST_LINE)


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
