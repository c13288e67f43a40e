"""Running the check on the untouched code, and refusing one that could verify nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, Protocol

from mullover.core.check import Baseline, CheckSpec
from mullover.core.errors import ConfigError
from mullover.core.text import count, shorten
from mullover.verification import later_steps
from mullover.verification.comparison import ended_at
from mullover.verification.environment_errors import sandbox_error_message, startup_error
from mullover.verification.failing_tests import named_by_flags, named_by_symptom
from mullover.verification.file_roles import is_test
from mullover.verification.full_disk import FullDisk
from mullover.verification.host_needs import HostNeeds
from mullover.verification.launch import ExtraPlugin, Launcher, SuiteRun
from mullover.verification.protection import Protection
from mullover.verification.results import CaseResult, SuiteResults, file_of

DEFAULT_TIMEOUT = 600.0
"""The timeout, in seconds, of a run whose normal length is unknown."""
_MIN_TIMEOUT = 10.0
_LONG_TIMEOUT = 60.0
_TIMEOUT_FACTOR = 5
_MIN_SAVING = 1.0
"""If the other tests take fewer seconds, running the failing ones first saves nothing."""
_LONGEST_TRACE = 60.0
"""Seconds for a run that serves only to be traced."""


class Tracer(Protocol):
    def __call__(self, first: SuiteRun, failing: Sequence[str], *, whole: bool) -> ExtraPlugin:
        """Return a pytest plugin. If `whole`, it must let every test run to its end."""


@dataclass(frozen=True)
class BaselineRunner:
    check: Launcher
    confirm: Launcher | None
    spec: CheckSpec
    base: str
    protection: Protection

    async def baseline(
        self,
        symptom: str,
        expect: Literal["failure", "success", "guard", "either"],
        tracer: Tracer | None = None,
        first: SuiteRun | None = None,
    ) -> tuple[Baseline, Mapping[str, bytes]]:
        """Return the baseline, and the files that the tracer wrote. `first` is a run just made."""
        first = first or await self.check.run(self.base, self.spec.timeout or DEFAULT_TIMEOUT)
        await FullDisk(self.check.runner.store, self.base).rule_out(first, self.base)
        self._require_started(first)
        if expect == "either":
            expect = "guard" if first.succeeded and not self.spec.targets else "failure"
        blocked, hints = await self._sandbox_failures(first, symptom)
        failing = self._tests_to_fix(first, symptom, blocked) if expect == "failure" else []
        if expect == "success":
            self._require_passing(first)
        elif expect == "guard":
            self._require_some_passing(first)
        if self.confirm:
            # Only to learn that it starts: on the base it may fail or hang like the check.
            self._require_found(await self.confirm.run(self.base, _MIN_TIMEOUT), "--confirm")

        failing_tests_timeout = await self._failing_tests_timeout(first, failing)
        # A hang that recurred with the failing tests alone is not worth a second long wait.
        repeats = 0 if first.limit and failing_tests_timeout else self.spec.repeat - 1
        traced = None
        if tracer and _is_pytest(first) and any(".py::" in t for t in failing):
            traced, repeats = await self._trace(first, failing, tracer, repeats)
        flaky = await self._flaky(first, repeats)
        stable = [test for test in failing if test not in flaky]
        if stable != failing and (not stable or self._named_tests(first, symptom)):
            raise _flaky_error(f"{min(flaky.intersection(failing))} fails only sometimes")

        results = first.results or SuiteResults()
        files = self.check.runner.store.files(self.base)
        others = sorted(flaky.union(first.failing).difference(stable))
        if others and first.run.exit_status and (rest := later_steps.not_run(self.spec.command)):
            hints.append(
                f"{others[0]} fails already, so {rest}. Deselect it to have all of it run."
            )
        baseline = Baseline(
            run=first.run,
            failing_tests=tuple(stable),
            already_failing=tuple(others),
            passing=tuple(test for test in results.having("passed") if test not in flaky),
            skipped=tuple(results.having("skipped")),
            failures={test: results.tests[test].text for test in stable},
            test_files=tuple(sorted(files.keys() & map(file_of, stable))),
            suite_files=tuple(sorted(files.keys() & results.suite_files)),
            timeout=self._timeout(first),
            failing_tests_timeout=failing_tests_timeout,
            plugin=first.plugin,
            guard=expect == "guard",
            warnings=(*_warnings(first, flaky, blocked), *hints),
        )
        return baseline, traced.outputs if traced else {}

    async def fails_alike_alone(self, baseline: Baseline) -> bool:
        """Whether the failing tests need no other test to fail as they do.

        One that depends on earlier tests fails in another way alone, and would after any fix.
        """
        assert baseline.failing_tests_timeout
        if baseline.run.exit_status is None:
            return True  # That was settled before the baseline was accepted.
        return await self._fail_alone(baseline.failures, baseline.failing_tests_timeout)

    def _require_started(self, first: SuiteRun) -> None:
        if not first.set_up:
            raise ConfigError(f"--setup fails on the code as it stands.{_output(first)}")
        self._require_found(first, "--check")
        if self.spec.junit and first.results is None:
            raise ConfigError(
                f"The check wrote no readable JUnit report at {self.spec.junit}. "
                f"Correct --junit, or drop it to go by the exit status.{_output(first)}"
            )
        if first.results and not first.results.tests and first.run.exit_status in {0, 5}:
            raise ConfigError(f"The check found no tests. Correct --check.{_output(first)}")

    def _require_found(self, outcome: SuiteRun, flag: str) -> None:
        if line := startup_error(outcome, self.protection.is_editable):
            raise ConfigError(
                f"The {flag} command could not start: {line}\n"
                f"Correct {flag}; or, if it works in your shell, add what it needs with --mount."
            )

    def _require_passing(self, first: SuiteRun) -> None:
        if not first.succeeded:
            raise ConfigError(
                "The check fails already, so it cannot show that a refactoring keeps behaviour. "
                f"Narrow --check to what passes, or run `mullover debug` first.{_output(first)}"
            )
        if first.run.passed == 0:
            raise ConfigError(
                f"The check runs no test ({first.run.skipped} skipped). "
                "If the tests need a variable or a folder, pass --env or --mount."
            )
        if self.spec.targets:
            raise ConfigError("--target names a failing test, and a refactoring has none. Drop it.")

    def _require_some_passing(self, first: SuiteRun) -> None:
        ended = first.succeeded or bool(first.results and first.results.complete and first.failing)
        if not ended or first.limit or first.run.passed == 0:
            raise ConfigError(
                "On the code as it stands, no test is seen to pass in a complete run. "
                f"Narrow --check to what passes, or drop --reproduce.{_output(first)}"
            )
        if self.spec.targets:
            raise ConfigError(
                "--target names a failing test, and --reproduce writes one. Drop one."
            )

    async def _sandbox_failures(
        self, first: SuiteRun, symptom: str
    ) -> tuple[dict[str, str], list[str]]:
        """Return the tests that the sandbox fails, with cause and cure, and hints for the rest."""
        if first.succeeded:
            return {}, []
        needs = await HostNeeds.of(self.check.runner, self.base)
        is_confined = first.run.sandbox != "none"

        @cache
        def is_expected(message: str) -> bool:
            hits = self.check.runner.store.grep(self.base, [message], whole_words=False)
            return message.lower() in symptom.lower() or any(is_test(hit.path) for hit in hits)

        failures = first.failures or {"": first.tail}
        blocked = {}
        for test, text in failures.items():
            fault = sandbox_error_message(text, is_expected) if is_confined else None
            if fault := needs.fault(text) or fault:
                blocked[test] = fault
        if len(blocked) == len(failures):
            raise _sandbox_error(blocked[min(blocked)])
        return blocked, needs.hints([failures[test] for test in failures.keys() - blocked])

    def _named_tests(self, first: SuiteRun, symptom: str) -> list[str]:
        if self.spec.targets:
            subfolder = self.check.runner.snapshot.subfolder
            return named_by_flags(self.spec.targets, first.results, subfolder)
        return named_by_symptom(symptom, first.failing)

    def _tests_to_fix(self, first: SuiteRun, symptom: str, blocked: dict[str, str]) -> list[str]:
        if first.succeeded:
            run = first.run
            counts = "" if run.passed is None else f" ({run.passed} passed, {run.skipped} skipped)"
            cure = " If a skipped test needs a variable or a folder, pass --env or --mount."
            raise ConfigError(
                f"The check passes already{counts}, so it cannot tell a fix from no fix. "
                "Give a --check that fails because of the bug, or add --reproduce to have a model "
                f"write a failing test.{cure if run.skipped else ''}"
            )
        named = self._named_tests(first, symptom)
        for test in named:
            if test in blocked:
                raise _sandbox_error(blocked[test])
        failing = named or [test for test in first.failing if test not in blocked]
        # pytest also loads a module that is only named like a test, and will find none in it.
        use, files = self.protection.use(), self.check.runner.store.files(self.base)
        modules = {
            test for test in failing if test in files and is_test(test) and not use.is_test(test)
        }
        failing = [test for test in failing if test not in modules] or failing
        # Until a test that hangs or crashes is fixed, no run can show that none is broken.
        return sorted({*failing, *(first.results.interrupted if first.results else ())})

    def _timeout(self, first: SuiteRun) -> float:
        if self.spec.timeout:
            return self.spec.timeout
        # A check that stopped early says little about how long it takes once it is fixed.
        results = first.results
        if first.limit or (results and not first.succeeded and _stopped_early(results)):
            return DEFAULT_TIMEOUT
        # Other runners are often the first step of a script, or have more to compile once fixed.
        is_one_step = results is not None and results.runners <= {"pytest"}
        whole = first.succeeded or (is_one_step and "&&" not in self.spec.command)
        return max(_MIN_TIMEOUT if whole else _LONG_TIMEOUT, _TIMEOUT_FACTOR * first.run.seconds)

    async def _failing_tests_timeout(self, first: SuiteRun, failing: Sequence[str]) -> float | None:
        """Return the timeout for the failing tests alone, if running them first may save time."""
        if not (failing and first.results and first.results.can_select):
            return None
        tests = first.results.tests
        if not first.limit:
            saved = sum(tests[test].seconds for test in tests.keys() - failing)
            return self._timeout(first) if saved >= _MIN_SAVING else None
        timeout = self.spec.timeout or _LONG_TIMEOUT
        if first.limit != "time":
            failures = {test: tests[test].text for test in failing}
            return timeout if await self._fail_alone(failures, timeout) else None
        alone = await self.check.run(self.base, timeout, only=failing)
        results = alone.aligned(failing)
        for test in first.results.interrupted:
            if results.status(test) == "passed":
                raise ConfigError(
                    f"The check ran out of time in {test}, which passes when run alone. "
                    "Raise --check-timeout, or narrow --check."
                )
        return timeout if results.interrupted else None

    async def _fail_alone(self, failures: Mapping[str, str], timeout: float) -> bool:
        """Whether these tests, run alone, fail with these reports."""
        alone = await self.check.run(self.base, timeout, only=list(failures))
        tests = alone.aligned(failures).tests
        return all(tests.get(test) == CaseResult("failed", text) for test, text in failures.items())

    async def _trace(
        self, first: SuiteRun, failing: Sequence[str], tracer: Tracer, repeats: int
    ) -> tuple[SuiteRun, int]:
        """Run the check under the tracer. Return that run, and the repeats that are still due."""
        whole = bool(repeats and first.results and first.results.complete)
        timeout = self._timeout(first) if whole else min(self._timeout(first), _LONGEST_TRACE)
        traced = await self.check.run(self.base, timeout, extra=tracer(first, failing, whole=whole))
        if not whole:
            return traced, repeats
        # Tracing can change a test's result, so a difference is no proof of flakiness. But it is
        # a reason for doubt, so two plain runs then take this one's place.
        agrees = not (traced.succeeded or traced.limit or _differences(first, traced))
        return traced, repeats - 1 if agrees else repeats + 1

    async def _flaky(self, first: SuiteRun, repeats: int) -> set[str]:
        """Return the tests whose results differ between runs."""
        flaky: set[str] = set()
        for _ in range(repeats):
            again = await self.check.run(self.base, self._timeout(first), plugin=first.plugin)
            if again.succeeded != first.succeeded:
                raise _flaky_error("it passed on one run and failed on another")
            flaky |= _differences(first, again)
        return flaky


def _is_pytest(first: SuiteRun) -> bool:
    return bool(first.results and "pytest" in first.results.runners)


def _differences(first: SuiteRun, again: SuiteRun) -> set[str]:
    before = first.results or SuiteResults()
    known = [*before.having("failed"), *before.having("skipped"), *before.having("passed")]
    after = again.aligned(known)
    return {test for test in known if after.status(test) != before.status(test)}


def _stopped_early(results: SuiteResults) -> bool:
    failing = results.having("failed")
    return not results.complete or not failing or not results.loaded.isdisjoint(failing)


def _warnings(first: SuiteRun, flaky: set[str], blocked: dict[str, str]) -> list[str]:
    warnings = []
    if first.results is None:
        warnings.append(
            "Only the check's exit status counts, so a test that is skipped or missing goes "
            "unnoticed. Pass --junit PATH for a result for each test."
        )
    elif not first.plugin and not first.results.runners:
        warnings.append(
            "The check replaces PYTHONPATH, so results come from pytest's JUnit report, which "
            "covers only its last run and cannot name a test that hangs. Extend PYTHONPATH instead."
        )
    if first.limit:
        cure = " Unless that is the bug, have it print less." * (first.limit == "output")
        warnings.append(f"On the code as it stands, {ended_at(first.limit)}.{cure}")
    if flaky:
        warnings.append(f"Ignoring {count(len(flaky), 'flaky test')}, such as {min(flaky)}.")
    if blocked:
        warnings.append(
            f"Ignoring {count(len(blocked), 'test')} that the sandbox fails, such as "
            f"{min(blocked)}: {blocked[min(blocked)]}."
        )
    return warnings


def _sandbox_error(fault: str) -> ConfigError:
    return ConfigError(f"The check fails because of the sandbox: {fault}.")


def _flaky_error(fact: str) -> ConfigError:
    return ConfigError(
        f"The check is flaky: {fact}, so a pass would prove nothing. "
        "Give a --check that fails every time, such as one that loops over the test."
    )


def _output(outcome: SuiteRun) -> str:
    return f"\n\n{shorten(outcome.tail, 1500)}" if outcome.tail else ""
