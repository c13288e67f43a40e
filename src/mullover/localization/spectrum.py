"""Spectrum-based fault localization, by the lines that tests run. It never affects a verdict."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from shlex import quote

from mullover.core.check import Baseline, CheckSpec
from mullover.core.errors import MulloverError
from mullover.localization.codebase import Place
from mullover.workspace.runner import Runner

_EVENTS = 3_000_000
"""Calls and lines to trace, a few seconds' worth. Unlike time, a busy machine gets as many."""
_SECONDS = 12
"""The time limit, for tests that wait rather than compute."""
_MAX_FAILING_TESTS = 30
_LONGEST_RUN = 90

Spectrum = dict[Place, float]


async def measure(runner: Runner, tree: str, spec: CheckSpec, baseline: Baseline) -> Spectrum:
    """Return each line's suspicion, at most 1. Empty unless pytest could be traced."""
    if not any(".py::" in test for test in baseline.failing_tests):
        return {}
    settings = {
        "failing": baseline.failing_tests,
        "passing": baseline.passing,
        "events": _EVENTS,
        "seconds": _SECONDS,
        "max_failing": _MAX_FAILING_TESTS,
    }
    inputs = {
        "mullover_tracer.py": files(__package__).joinpath("tracer.py").read_bytes(),
        "settings.json": json.dumps(settings).encode(),
    }
    script = [
        f'mullover_start=$PWD; eval {quote(spec.setup or "")} || exit; cd "$mullover_start"',
        'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$MULLOVER_IO"',
        'export PYTEST_PLUGINS="${PYTEST_PLUGINS:+$PYTEST_PLUGINS,}mullover_tracer"',
        # Else each __repr__ that explains a failure would seem to be its cause.
        'export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:-} --tb=no --assert=plain"',
        re.sub(r"(?<![\w$])PYTHONPATH=", "PYTHONPATH=$MULLOVER_IO:", spec.command),
    ]
    timeout = min(baseline.timeout + 3 * _SECONDS, _LONGEST_RUN)
    try:
        result = await runner.run(tree, "\n".join(script), timeout=timeout, inputs=inputs)
    except MulloverError:
        return {}
    records = (raw for name, raw in result.outputs.items() if name.endswith(".steps"))
    return suspicion(line for raw in records for line in raw.splitlines())


def suspicion(records: Iterable[bytes]) -> Spectrum:
    """Return Ochiai's measure, made stricter for a step that some failing test never took."""
    taken: dict[bool, Counter[tuple[str, int, int]]] = {True: Counter(), False: Counter()}
    failures = 0
    for raw in records:
        try:
            record = json.loads(raw)
            steps = [(path, int(a), int(b)) for path, s in record["steps"].items() for a, b in s]
            failed = bool(record["failed"])
        except (ValueError, KeyError, TypeError, AttributeError):  # cut off by a time limit
            continue
        failures += failed
        lines = {(path, source, source) for path, source, _ in steps}
        taken[failed].update(lines.union(steps))
    scores: Spectrum = {}
    for step, failing in taken[True].items():
        score = (failing / failures) ** 1.5 * (failing / (failing + taken[False][step])) ** 0.5
        path, source, _ = step
        if source > 0:
            scores[Place(path, source)] = max(score, scores.get(Place(path, source), 0))
    return scores
