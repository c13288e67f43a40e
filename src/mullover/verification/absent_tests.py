"""Telling a test that a patch swapped for another from one whose id is random."""

from mullover.core.check import Baseline
from mullover.verification.comparison import known_tests
from mullover.verification.launch import Launcher, SuiteRun
from mullover.verification.reports import failing_subtests
from mullover.verification.results import SuiteResults, family_of


class AbsentTests:
    def __init__(self, check: Launcher, base: str) -> None:
        self._check, self._base = check, base
        self._again: SuiteResults | None = None

    async def of(self, baseline: Baseline, passed: SuiteRun) -> list[str]:
        """Return the tests that a run lacks, though it passed with others in their place.

        An id that is gone from another run of the base too is random, and proves nothing.
        """
        required = (*baseline.failing_tests, *baseline.passing)
        known = known_tests(baseline)
        results = passed.aligned(known)
        renamed = set(results.renamed).intersection(required)
        subtests = [
            subtest
            for test, report in baseline.failures.items()
            for subtest in failing_subtests(test, report)
            if subtest not in results.subtests
        ]
        if not (renamed or subtests):
            return []
        if self._again is None:
            run = await self._check.run(self._base, baseline.timeout, plugin=baseline.plugin)
            self._again = run.results or SuiteResults()
        # By family, since one of several random values may well recur.
        random = set(map(family_of, self._again.aligned(known).renamed))
        return [
            *(test for test in required if test in renamed and family_of(test) not in random),
            *(subtest for subtest in subtests if subtest in self._again.subtests),
        ]
