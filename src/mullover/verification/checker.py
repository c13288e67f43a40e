"""The steps from a candidate tree to "verified", cheapest first."""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from mullover.core.check import Baseline, CheckRun, CheckSpec, Doubt, Verdict
from mullover.core.errors import ConfigError
from mullover.core.text import count, headline
from mullover.verification import broken_code, flakiness, later_steps, other_code
from mullover.verification.absent_tests import AbsentTests
from mullover.verification.baseline import DEFAULT_TIMEOUT, BaselineRunner, Tracer
from mullover.verification.comparison import MAX_UNVERIFIED_PROGRESS, rejection, timed_out
from mullover.verification.confirmation import Confirmation
from mullover.verification.file_roles import is_code
from mullover.verification.full_disk import FullDisk, mentions_full_disk
from mullover.verification.launch import Launcher, SuiteRun
from mullover.verification.protection import ALLOW_TEST_EDITS, Protection
from mullover.workspace.runner import Runner
from mullover.workspace.store import FOLDER_MODE

_MORE_TIME = 3  # times the limit, for a patch that ran out of it
_MANY_BROKEN = 10  # tests; a runner takes about a second to report so many failures


class Checker:
    """Verifies patches to one base tree with one check. To resume, it needs only the baseline."""

    def __init__(
        self, runner: Runner, spec: CheckSpec, base: str, *, refuse_swaps: bool = False
    ) -> None:
        """`refuse_swaps` keeps the rule against a swapped test, though test edits are allowed."""
        self._runner, self._store = runner, runner.store
        self._spec = spec
        self._refuse_swaps = refuse_swaps or not spec.allow_test_edits
        self._base = base
        self._check = Launcher.of(runner, spec)
        self._absent = AbsentTests(self._check, base)
        self._disk = FullDisk(runner.store, base)
        confirm = Launcher(runner, spec.confirm, spec.setup) if spec.confirm else None
        timeout = spec.timeout or DEFAULT_TIMEOUT
        self._confirmation = Confirmation(confirm, base, timeout, self._disk) if confirm else None
        self._protection = Protection(runner.store, runner.snapshot, spec, base)
        self._on_base = BaselineRunner(self._check, confirm, spec, base, self._protection)
        self._verdicts: dict[str, asyncio.Task[Verdict]] = {}
        self._waiters: Counter[asyncio.Task[Verdict]] = Counter()
        self._fails_alike_alone: bool | None = None
        self._patches_break_many = False
        self._guard_within: Baseline | None = None

    async def baseline(self, symptom: str, *, expect_failure: bool = True) -> Baseline:
        """Run the check on the base. Raise `ConfigError` if it could not verify a patch."""
        baseline, _ = await self._on_base.baseline(
            symptom, "failure" if expect_failure else "success"
        )
        return baseline

    async def traced_baseline(
        self, symptom: str, tracer: Tracer
    ) -> tuple[Baseline, Mapping[str, bytes]]:
        """Like `baseline`, with pytest's second run traced. Also return what the tracer wrote."""
        return await self._on_base.baseline(symptom, "failure", tracer)

    async def guard_baseline(self) -> Baseline:
        """Like `baseline`, for a suite that a patch must not break. Some tests may fail already."""
        baseline, _ = await self._on_base.baseline("", "guard")
        return baseline

    async def guard_baseline_within(self, seconds: float) -> Baseline:
        """Like `guard_baseline`, but made once, and with no exit status if it takes longer."""
        if not self._guard_within:
            first = await self._check.run(self._base, seconds)
            if first.limit == "time":
                passing = tuple(first.results.having("passed")) if first.results else ()
                found = Baseline(run=first.run, passing=passing, timeout=seconds, guard=True)
            else:
                found, _ = await self._on_base.baseline("", "guard", first=first)
            self._guard_within = found
        return self._guard_within

    async def any_baseline(self, symptom: str, first: SuiteRun | None = None) -> Baseline:
        """Like `baseline` if the check fails, and like `guard_baseline` if it passes."""
        baseline, _ = await self._on_base.baseline(symptom, "either", first=first)
        return baseline

    async def timeout_alone(self, baseline: Baseline) -> float | None:
        """Return the timeout for the failing tests alone, if that is faster and they fail alike."""
        if baseline.failing_tests_timeout and self._fails_alike_alone is None:
            self._fails_alike_alone = await self._on_base.fails_alike_alone(baseline)
        return baseline.failing_tests_timeout if self._fails_alike_alone else None

    def protected(self, path: str, baseline: Baseline) -> bool:
        """Whether any change to this file would be refused."""
        return self._protection.covers(path, baseline.suite_files)

    def is_test(self, path: str, baseline: Baseline) -> bool:
        """Whether the file is a test or plainly their support, by its use in the base.

        A file that the base lacks goes by its name.
        """
        return self._protection.use(baseline.suite_files).is_test(path)

    def doubts(self, baseline: Baseline, tree: str) -> list[Doubt]:
        """Return the signs, too unsure for a refusal, that the patch passes by tampering."""
        return list(self._protection.doubts(baseline, tree))

    async def require_live(self, baseline: Baseline, paths: Sequence[str]) -> str | None:
        """Break these files. Raise `ConfigError` if the check is seen to run other code instead.

        Return a warning if its result merely stays the same, as that of a crashing program does.
        """
        present = [path for path in paths if path in self._store.files(self._base)]
        if not present or baseline.run.exit_status is None:
            return None
        outcome = await self._run(baseline, broken_code.replaced(self._store, self._base, present))
        if not _is_unchanged(baseline, outcome):
            return None
        fact = f"with {headline(', '.join(present))} broken on purpose, its result is the same"
        cause = await other_code.evidence(self._runner, self._spec, baseline, self._base, present)
        cure = (
            "If it uses an installed copy, install the project as editable; "
            "if it needs a build, pass that as --setup."
        )
        if cause:
            raise ConfigError(f"The check does not run this code: {fact}, and {cause}.")
        if outcome.succeeded:
            raise ConfigError(f"The check does not run this code: {fact}. {cure}")
        return f"The check may not run the first suspects: {fact}. {cure}"

    async def runs_changed_code(self, baseline: Baseline, tree: str) -> bool:
        """Whether the check, which this patch passes, runs its code and does not merely read it."""
        changed = [
            p for p in self._store.changed(self._base, tree) if not self.is_test(p, baseline)
        ]
        code = [path for path in changed if is_code(path) and path in self._store.files(tree)]
        if not code:
            return True  # Data can only be read.
        data = {path: self._store.node(self._base, path) for path in changed if not is_code(path)}
        broken = broken_code.failing_when_run(self._store, self._base, tree, code)
        outcome = await self._run(baseline, self._store.with_objects(broken, data))
        return rejection(baseline, outcome) is not None

    async def assess(self, baseline: Baseline, tree: str, *, again: bool = False) -> Verdict:
        """Return the verdict. Raise `Hopeless` if no patch seems able to pass `--confirm`.

        With `again`, a tree that ran out of time runs anew: for longer, unless its limit was given.
        """
        if again:
            known = self._verdicts.get(tree)
            if known and known.done() and not self._waiters[known] and timed_out(known.result()):
                del self._verdicts[tree]
            baseline = baseline if self._spec.timeout else _with_more_time(baseline)
        verdict = await self._shared_verdict(baseline, tree)
        if self._confirmation:
            await self._confirmation.require_hope(tree)
        return verdict

    async def refusal(self, baseline: Baseline, tree: str) -> Verdict | None:
        """Return the verdict on a patch that is refused without a run, or None."""
        if not (reason := await asyncio.to_thread(self._refusal, baseline, tree)):
            return None
        return Verdict(verified=False, progress=0, reason=reason, feedback=f"Refused: {reason}.")

    async def assess_after(self, baseline: Baseline, tree: str, first: SuiteRun) -> Verdict:
        """Like `assess`, where the tree's first run is made. The tree may be the base itself."""
        if tree == self._base:  # which the baseline has run `--repeat` times
            return rejection(baseline, first) or await self._confirmed(baseline, tree, first)
        await self._rule_out_full_disk(baseline, tree, first)
        return await self._assess(baseline, tree, first)

    async def _shared_verdict(self, baseline: Baseline, tree: str) -> Verdict:
        """Equal trees share one task, which runs while it is awaited."""
        if tree not in self._verdicts:
            self._verdicts[tree] = asyncio.create_task(self._assess(baseline, tree))
        task = self._verdicts[tree]
        self._waiters[task] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiters[task] -= 1
            has_verdict = task.done() and not task.cancelled() and not task.exception()
            if not has_verdict and not self._waiters[task]:
                del self._verdicts[tree], self._waiters[task]
                task.cancel()
                await asyncio.wait([task])  # so that its processes have ended

    async def _assess(
        self, baseline: Baseline, tree: str, first: SuiteRun | None = None
    ) -> Verdict:
        if refused := await self.refusal(baseline, tree):
            return refused

        if not first and (verdict := await self._early_rejection(baseline, tree)):
            return verdict

        outcome, verdict = await self._repeated(baseline, tree, first)
        flaky: tuple[str, ...] = ()
        if verdict and not first and await self._may_be_chance(baseline, tree, outcome, verdict):
            # Only once, and the count starts over, so a patch that often fails is still rejected.
            flaky = verdict.broken
            outcome, verdict = await self._repeated(baseline, tree)
        if verdict:
            if len(verdict.broken) >= _MANY_BROKEN and outcome.results:
                self._patches_break_many |= outcome.results.can_select
            return verdict

        reason = await self._swapped_test(baseline, outcome)
        if reason := reason or await self._invalid_pass(baseline, tree):
            runs = (outcome.run,)
            return Verdict(verified=False, progress=0, reason=reason, feedback=reason, runs=runs)
        verdict = await self._confirmed(baseline, tree, outcome)
        return verdict.model_copy(update={"reason": verdict.reason + flakiness.clause(flaky)})

    async def _repeated(
        self, baseline: Baseline, tree: str, first: SuiteRun | None = None
    ) -> tuple[SuiteRun, Verdict | None]:
        """Run the check `--repeat` times. Return the last run, and its rejection if it failed."""
        for number in range(1, self._spec.repeat + 1):
            if first and number == 1:
                outcome = first
            else:
                outcome = await self._run(baseline, tree, fresh=number == self._spec.repeat)
            if verdict := rejection(baseline, outcome):
                flaky = {"reason": f"flaky: it passed, but on run {number}, {verdict.reason}"}
                return outcome, verdict if number == 1 else verdict.model_copy(update=flaky)
        return outcome, None

    async def _may_be_chance(
        self, baseline: Baseline, tree: str, outcome: SuiteRun, verdict: Verdict
    ) -> bool:
        """Whether all that is wrong is a few other tests, which do not fail again when alone."""
        results, broken = outcome.results, verdict.broken
        if not (results and results.complete and 0 < len(broken) <= flakiness.MOST_FLAKY):
            return False
        if not set(broken) <= set(outcome.failing) or rejection(baseline, outcome, whole=False):
            return False
        if not results.can_select:
            return True
        alone = await self._check.run(tree, baseline.timeout, plugin=baseline.plugin, only=broken)
        return set(broken).isdisjoint(alone.failing)

    async def _confirmed(self, baseline: Baseline, tree: str, outcome: SuiteRun) -> Verdict:
        """Return the verdict on a tree that has passed all but `--confirm`."""
        runs: tuple[CheckRun, ...] = (outcome.run,)
        if self._confirmation:
            confirming, confirms = await self._confirmation.run(tree)
            runs += (confirming.run,)
            if not confirms:
                return Verdict(
                    verified=False,
                    progress=MAX_UNVERIFIED_PROGRESS,
                    reason="the check passes, and only --confirm fails",
                    feedback="The check passes, but a further, hidden one fails. Fix the cause "
                    "for all inputs, not only for those in the tests.",
                    runs=runs,
                )
        return Verdict(
            verified=True, progress=1, reason=_success_reason(baseline, outcome), runs=runs
        )

    async def _early_rejection(self, baseline: Baseline, tree: str) -> Verdict | None:
        """Run the failing tests alone, where that is faster and their failure can be trusted."""
        ended_by_itself = baseline.run.exit_status is not None
        if self._patches_break_many and baseline.failing_tests and ended_by_itself:
            baseline = baseline.model_copy(update={"failing_tests_timeout": baseline.timeout})
        if not baseline.failing_tests_timeout or self._fails_alike_alone is False:
            return None
        alone = await self._check.run(
            tree, baseline.failing_tests_timeout, only=baseline.failing_tests
        )
        await self._rule_out_full_disk(baseline, tree, alone)
        verdict = rejection(baseline, alone, whole=False)
        # Only now, so that a right first patch never waits for one more run on the base.
        return verdict if verdict and await self.timeout_alone(baseline) else None

    def _refusal(self, baseline: Baseline, tree: str) -> str | None:
        """Return the reason to refuse the patch without running anything, if there is one."""
        if tree == self._base:
            return "the patch changes nothing"
        if tampering := self._protection.tampering(baseline, tree):
            return f"the patch {tampering}"
        # Trees are named by their content, so every run of this one is a run of the exported diff.
        if self._store.patched(self._base, self._store.diff(self._base, tree)) != tree:
            return "the patch does not survive being exported as a diff"
        return None

    async def _swapped_test(self, baseline: Baseline, passed: SuiteRun) -> str | None:
        """Return the reason to reject a pass that has other tests in the place of the base's."""
        if not self._refuse_swaps or not (absent := await self._absent.of(baseline, passed)):
            return None
        return f"the patch removes the test {absent[0]} from the run {ALLOW_TEST_EDITS}"

    async def _invalid_pass(self, baseline: Baseline, tree: str) -> str | None:
        """Return the reason why a pass says nothing of the changed code, if there is one."""
        if baseline.guard:
            return None
        before, changes = self._store.files(self._base), self._store.changes(self._base, tree)
        changed = [path for path, node in changes.items() if node and node.mode != FOLDER_MODE]
        added_tests = [p for p in changed if p not in before and self.is_test(p, baseline)]
        if added_tests and not self._spec.allow_test_edits:
            # A new file among the tests can shadow a module, or patch one as it is imported.
            without = self._store.write(tree, dict.fromkeys(added_tests))
            if rejection(baseline, await self._run(baseline, without)):
                needed = f"the new test file {added_tests[0]}"
                return f"the check passes only with {needed} {ALLOW_TEST_EDITS}"

        if baseline.run.exit_status == 0 and not baseline.failing_tests:  # a refactoring
            code = [path for path in changed if is_code(path) and not self.is_test(path, baseline)]
            for paths in [[path] for path in code] or [changed]:
                if not paths:
                    return "the patch only deletes files, and the check does not use them"
                broken = broken_code.replaced(self._store, tree, paths)
                if not rejection(baseline, await self._run(baseline, broken)):
                    return f"the check does not run {paths[0]}: it passes with that file broken"
        return None

    async def _run(self, baseline: Baseline, tree: str, *, fresh: bool = False) -> SuiteRun:
        outcome = await self._check.run(tree, baseline.timeout, plugin=baseline.plugin, fresh=fresh)
        await self._rule_out_full_disk(baseline, tree, outcome)
        return outcome

    async def _rule_out_full_disk(self, baseline: Baseline, tree: str, outcome: SuiteRun) -> None:
        on_base = partial(self._check.run, self._base, baseline.timeout, plugin=baseline.plugin)
        is_old = mentions_full_disk(baseline.run.log, *baseline.failures.values())
        await self._disk.rule_out(outcome, tree, None if is_old else on_base)


def _with_more_time(baseline: Baseline) -> Baseline:
    limits = baseline.model_dump(include={"timeout", "failing_tests_timeout"}, exclude_none=True)
    longer = {
        name: max(seconds, min(_MORE_TIME * seconds, DEFAULT_TIMEOUT))
        for name, seconds in limits.items()
    }
    return baseline.model_copy(update=longer)


def _is_unchanged(baseline: Baseline, outcome: SuiteRun) -> bool:
    before, after = baseline.run, outcome.run
    facts = {"exit_status", "passed", "failed", "skipped"}
    if not outcome.set_up or before.model_dump(include=facts) != after.model_dump(include=facts):
        return False
    if baseline.failing_tests:
        tests = outcome.aligned(baseline.failing_tests).tests
        return all(
            test in tests and _stable_text(tests[test].text) == _stable_text(text)
            for test, text in baseline.failures.items()
        )
    # A check that fails with no output fails the same way on broken code, which proves nothing.
    return before.exit_status == 0 or "" != _stable_text(before.log) == _stable_text(after.log)


def _stable_text(output: str) -> str:
    """Return the output without times, addresses and spacing."""
    return re.sub(r"0x[0-9a-f]+|\d+(\.\d+| ?m?s\b|:\d\d:\d\d)|[\s=]+", "", output)


def _success_reason(baseline: Baseline, outcome: SuiteRun) -> str:
    reason = "the check passes"
    if baseline.failing_tests:
        reason = f"{count(len(baseline.failing_tests), 'failing test')} fixed, and no test broken"
    if outcome.run.exit_status and (rest := later_steps.not_run(outcome.run.command)):
        return f"{reason}; but {outcome.failing[0]} fails as before, so {rest}"
    return reason
