"""Holding one run of a candidate against the baseline."""

from collections.abc import Sequence

from mullover.core.check import Baseline, Verdict
from mullover.core.text import count, shorten
from mullover.verification.launch import SuiteRun
from mullover.verification.names import is_test
from mullover.verification.reports import FAILURE_LIMIT
from mullover.verification.results import SuiteResults, is_within

ALMOST = 0.9
"""The most progress that a candidate can make without being verified."""
_SHOWN = 3


def objection(baseline: Baseline, outcome: SuiteRun, *, whole: bool = True) -> Verdict | None:
    """Why this run is no pass, or None if it is one. Unless `whole`, only the targets count."""
    known = (
        *baseline.already_failing,
        *baseline.skipped,
        *baseline.failing_tests,
        *baseline.passing,
    )
    results = (outcome.results or SuiteResults()).aligned(known)
    new = results.tests.keys() - known
    unmended = [test for test in baseline.failing_tests if not _is_mended(test, results, new)]
    lost = []
    if whole:
        lost = [test for test in baseline.passing if results.status(test) != "passed"]
        lost += [test for test in results.having("failed") if _is_unexcused(test, baseline, new)]

    if not outcome.set_up:
        reason = "the setup command fails"
    elif outcome.limit and (whole or unmended):
        cure = " (--check-timeout)" if outcome.limit == "time" else ""
        reason = f"the check was ended at its {outcome.limit} limit{cure}"
    elif unmended:
        failing = all(results.status(test) == "failed" for test in unmended)
        fact = "still failing" if failing else "not seen to pass"
        reason = f"{len(unmended)} of {count(len(baseline.failing_tests), 'target')} {fact}"
    elif lost:
        reason = f"{count(len(lost), 'other test')} no longer passing, such as {lost[0]}"
    elif not whole or not (reason := _flaw(baseline, outcome, results)):
        return None

    mended = 1 - len(unmended) / len(baseline.failing_tests) if baseline.failing_tests else 0.0
    return Verdict(
        verified=False,
        progress=ALMOST * mended / (1 + len(lost)),
        reason=reason,
        feedback=_feedback([*unmended, *lost], results) or outcome.tail,
        runs=(outcome.run,),
    )


def _is_mended(target: str, results: SuiteResults, new: set[str]) -> bool:
    status = results.status(target)
    if status is None and is_test(target) and "::" not in target and not results.loaded:
        # Node's report names a file only while it fails to load, and after that only its tests.
        return bool(new) and all(results.status(test) == "passed" for test in new)
    return status == "passed"


def _is_unexcused(failing: str, baseline: Baseline, new: set[str]) -> bool:
    """A failure that the base did not have, and that is not yet counted as a target's."""
    if failing not in new:
        return failing in baseline.skipped and failing not in baseline.already_failing
    groups = (*baseline.failing_tests, *baseline.already_failing)
    return not any(is_within(failing, group) for group in groups)


def _flaw(baseline: Baseline, outcome: SuiteRun, results: SuiteResults) -> str:
    """What is wrong with a run in which no test stands out, if anything."""
    status, before = outcome.run.exit_status, baseline.run.exit_status
    explained = bool(outcome.failing) and (before is None or status in {1, before})
    if status != 0 and not explained:
        return f"the check exits with status {status}"
    if not results.complete:
        return "the check stopped before the end of its tests"
    if not outcome.run.passed and (outcome.results or baseline.run.passed is not None):
        return "no test was seen to pass"
    return ""


def _feedback(tests: Sequence[str], results: SuiteResults) -> str:
    """The reports of the first failures behind these tests. Empty if the output says more."""
    failing = results.having("failed")
    direct = [name for name in failing if any(name == t or is_within(name, t) for t in tests[:50])]
    missing = [test for test in tests if results.status(test) is None]
    # A test is often missing because its file failed to load, or an earlier test hung.
    causes = [
        name
        for name in failing
        if name in results.interrupted or any(is_within(test, name) for test in missing)
    ]
    shown = list(dict.fromkeys([*causes, *direct]))
    parts = [f"FAILED {test}\n{results.tests[test].text}" for test in shown[:_SHOWN]]
    if len(shown) > _SHOWN:
        parts.append(f"And {len(shown) - _SHOWN} more.")
    skipped = [test for test in tests if results.status(test) == "skipped"]
    parts += [f"SKIPPED {test}\nIt must run and pass." for test in skipped[:_SHOWN]]
    return shorten("\n\n".join(parts), 2 * FAILURE_LIMIT)
