"""Comparing one run of a candidate with the baseline."""

from collections.abc import Sequence

from mullover.core.check import Baseline, Verdict
from mullover.core.text import count, shorten
from mullover.sandbox.process import Limits
from mullover.verification.file_roles import is_test
from mullover.verification.launch import SuiteRun
from mullover.verification.reports import FAILURE_LIMIT
from mullover.verification.results import SuiteResults, is_within

MAX_UNVERIFIED_PROGRESS = 0.9
"""The most progress that a candidate can make without being verified."""
_MAX_REPORTS = 3
_MAX_NAMED = 20


def rejection(baseline: Baseline, outcome: SuiteRun, *, whole: bool = True) -> Verdict | None:
    """Return a failed verdict, or None for a pass. Unless `whole`, only the failing tests count."""
    known = known_tests(baseline)
    results = outcome.aligned(known)
    new = results.tests.keys() - known
    unfixed = [test for test in baseline.failing_tests if not _is_fixed(test, results, new)]
    broken = []
    if whole:
        broken = [test for test in baseline.passing if results.status(test) != "passed"]
        broken += [
            test for test in results.having("failed") if _is_new_failure(test, baseline, new)
        ]

    if not outcome.set_up:
        reason = "the setup command fails"
    elif outcome.limit and (whole or unfixed):
        reason = ended_at(outcome.limit)
    elif unfixed:
        fact = "still fails" if len(unfixed) == 1 else "still fail"
        if any(results.status(test) != "failed" for test in unfixed):
            fact = "not seen to pass"
        reason = f"{len(unfixed)} of {count(len(baseline.failing_tests), 'failing test')} {fact}"
    elif broken:
        tests = count(len(broken), "other test" if baseline.failing_tests else "test")
        reason = f"{tests} broken, such as {broken[0]}"
    elif not whole or not (reason := _run_problem(baseline, outcome, results)):
        return None

    fixed = 1 - len(unfixed) / len(baseline.failing_tests) if baseline.failing_tests else 0.0
    # A test that a limit kept from finishing is not known to be broken.
    finished = set(results.tests).difference(results.interrupted)
    blamed = [test for test in broken if test in finished] if outcome.limit else broken
    return Verdict(
        verified=False,
        progress=MAX_UNVERIFIED_PROGRESS * fixed / (1 + len(broken)),
        reason=reason,
        feedback=_feedback([*unfixed, *broken], results) or outcome.tail,
        runs=(outcome.run,),
        fixed=tuple(test for test in baseline.failing_tests if test not in unfixed)[:_MAX_NAMED],
        broken=tuple(blamed[:_MAX_NAMED]),
    )


def known_tests(baseline: Baseline) -> tuple[str, ...]:
    """Return every test of the baseline, in the order that `SuiteResults.aligned` needs."""
    return *baseline.already_failing, *baseline.skipped, *baseline.failing_tests, *baseline.passing


def ended_at(limit: str) -> str:
    """Return a clause that names the limit, with its flag or its size."""
    details = {"time": " (--check-timeout)", "output": f" of {Limits.output >> 20} MiB"}
    return f"the check was ended at its {limit} limit{details.get(limit, '')}"


def timed_out(verdict: Verdict) -> bool:
    return ended_at("time") in verdict.reason


def _is_fixed(failing: str, results: SuiteResults, new: set[str]) -> bool:
    status = results.status(failing)
    if status is None and is_test(failing) and "::" not in failing and not results.loaded:
        # Node's report names a file only while it fails to load, and after that only its tests.
        return bool(new) and all(results.status(test) == "passed" for test in new)
    return status == "passed"


def _is_new_failure(failing: str, baseline: Baseline, new: set[str]) -> bool:
    """Whether the failure is new, and not part of a file or group that failed on the base."""
    if failing not in new:
        return failing in baseline.skipped and failing not in baseline.already_failing
    groups = (*baseline.failing_tests, *baseline.already_failing)
    return not any(is_within(failing, group) for group in groups)


def _run_problem(baseline: Baseline, outcome: SuiteRun, results: SuiteResults) -> str:
    """Return what is wrong with the run as a whole, or an empty string."""
    status, before = outcome.run.exit_status, baseline.run.exit_status
    # Where failing tests left the status at 0, another step of the command sets it.
    explained = bool(outcome.failing) and before != 0 and (before is None or status in {1, before})
    if status != 0 and not explained:
        return f"the check exits with status {status}"
    if not results.complete:
        return "the check stopped before the end of its tests"
    # A project with no tests may still start a runner, on the way to a step that is its check.
    had_none = (baseline.run.passed, baseline.run.failed, baseline.run.skipped) == (0, 0, 0)
    if had_none and results.runners - {"pytest"} and not results.tests:
        return ""
    if not outcome.run.passed and (outcome.results or baseline.run.passed is not None):
        return "no test was seen to pass"
    return ""


def _feedback(tests: Sequence[str], results: SuiteResults) -> str:
    """Return the reports of the first failures behind these tests, or an empty string."""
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
    parts = [f"FAILED {test}\n{results.tests[test].text}" for test in shown[:_MAX_REPORTS]]
    if len(shown) > _MAX_REPORTS:
        parts.append(f"And {len(shown) - _MAX_REPORTS} more.")
    skipped = [test for test in tests if results.status(test) == "skipped"]
    parts += [f"SKIPPED {test}\nIt must run and pass." for test in skipped[:_MAX_REPORTS]]
    return shorten("\n\n".join(parts), 2 * FAILURE_LIMIT)
