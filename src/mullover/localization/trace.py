"""The trace of a run of pytest: the plugin that makes it, and reading what that wrote."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import NamedTuple

from pydantic import ValidationError

from mullover.core.check import Baseline
from mullover.core.frozen import Frozen
from mullover.localization import failure, tracer
from mullover.verification.launch import ExtraPlugin, SuiteRun

_PACKAGE = "mullover_tracer"
_EVENTS = 1_000_000
"""Calls and lines to trace, about a second's worth. Unlike time, a busy machine gets as many."""
_SECONDS = 12
"""The time limit, for tests that wait rather than compute."""
_MAX_FAILING_TESTS = 30

Step = tuple[int, int]
"""From one line of a function to the next, as `tracer.recording` numbers them."""


class TracedCall(Frozen):
    path: str
    line: int
    """The function's first line."""
    name: str
    arguments: tuple[tuple[str, str], ...]
    outcome: str
    steps: tuple[Step, ...]


class TracedTest(Frozen):
    test: str
    steps: dict[str, list[Step]]
    """By file."""
    calls: tuple[TracedCall, ...]
    steps_again: dict[str, list[Step]] | None = None
    """Those of a second run of the test in the same process, if it had one."""


class Trace(NamedTuple):
    failing: Sequence[TracedTest] = ()
    passing: Sequence[TracedTest] = ()

    @property
    def paths(self) -> set[str]:
        """The files whose code was seen to run."""
        return {path for test in (*self.failing, *self.passing) for path in test.steps}


def tracer_plugin(first: SuiteRun, failing: Sequence[str], *, whole: bool) -> ExtraPlugin:
    """Return the plugin that traces these failing tests, and those that passed in `first`."""
    assert first.results
    ordered = failure.distinct_first({test: first.results.tests[test].text for test in failing})
    settings = {
        "failing": ordered,
        "with_values": ordered[: failure.MAX_REPORTS],
        "passing": first.results.having("passed"),
        "whole": whole,
        "events": _EVENTS,
        "seconds": _SECONDS,
        "max_failing": _MAX_FAILING_TESTS,
    }
    sources = (file for file in files(tracer).iterdir() if file.name.endswith(".py"))
    inputs = {f"{_PACKAGE}/{file.name}": file.read_bytes() for file in sources}
    inputs[f"{_PACKAGE}/settings.json"] = json.dumps(settings).encode()
    # Else each __repr__ that explains a failure would seem to be its cause.
    return ExtraPlugin(f"{_PACKAGE}.plugin", inputs, "--assert=plain", 3 * _SECONDS)


def read_trace(outputs: Mapping[str, bytes], baseline: Baseline) -> Trace:
    """Return the records of the baseline's failing and passing tests, without flaky ones."""
    records = {}
    for name in filter(lambda name: name.endswith(".trace"), sorted(outputs)):
        for line in outputs[name].splitlines():
            with suppress(ValidationError):  # cut off by a time limit
                record = TracedTest.model_validate_json(line)
                records[record.test] = record
    return Trace(
        failing=[records[test] for test in failure.reports(baseline) if test in records],
        passing=[records[test] for test in baseline.passing if test in records],
    )
