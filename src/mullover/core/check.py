"""The user's check: what to run, and what running it showed."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

from mullover.core.frozen import Frozen


class CheckSpec(Frozen):
    command: str
    confirm: str | None = None
    setup: str | None = None
    targets: tuple[str, ...] = ()
    junit: str | None = None
    repeat: PositiveInt = 2
    timeout: PositiveFloat | None = None
    protect: tuple[str, ...] = ()
    allow_test_edits: bool = False


class CheckRun(Frozen):
    """One run of a command. The counts are None where only the exit status is known."""

    command: str
    exit_status: int | None
    """The status, or None if the run was ended at a limit."""
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    seconds: float
    sandbox: str
    log: str


class Baseline(Frozen):
    """The check on the untouched code: what a patch must fix, and what it must not break."""

    run: CheckRun
    failing_tests: tuple[str, ...] = ()
    """The failing tests to fix. Empty where only the exit status is known."""
    already_failing: tuple[str, ...] = ()
    passing: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failures: dict[str, str] = {}
    """Each failing test's report, with paths relative to the repository's root."""
    test_files: tuple[str, ...] = ()
    """The files that hold the failing tests, relative to the root, where they are known."""
    suite_files: tuple[str, ...] = ()
    """Every file that the runner took tests from, apart from modules with only doctests."""
    timeout: float
    """Seconds that each later run may take."""
    failing_tests_timeout: float | None = None
    """Seconds for a run of the failing tests alone. None where such a run would save nothing.

    They may fail in another way alone, which `Checker.timeout_alone` finds out.
    """
    plugin: bool = True
    """Whether the command lets pytest load the plugin that reports each test."""
    guard: bool = False
    """The check only shows that nothing is broken. Another shows the fix."""
    warnings: tuple[str, ...] = ()


class Doubt(Frozen):
    """A reason to distrust a patch that passes."""

    kind: str
    """Such as `special-case` or `regression`. docs/audit.md lists them."""
    text: str
    """One sentence."""
    evidence: str
    """Lines of the diff, or code that the user can run."""


class Audit(Frozen):
    """What the scrutiny of a passing patch found. Each entry but a doubt is a sentence."""

    doubts: tuple[Doubt, ...] = ()
    tried: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()
    seconds: float = 0.0


class Verdict(Frozen):
    """The result of checking one candidate: a tree, or the text of an answer."""

    verified: bool
    progress: float
    """In [0, 1]: 1 only if verified; else the share of failing tests fixed, less if any broke."""
    reason: str
    """One line, such as '2 of 3 failing tests still fail'."""
    feedback: str = ""
    """What a model may see of the failure. Never the output of the confirming command."""
    runs: tuple[CheckRun, ...] = ()
    """The runs that decided it, for the user: the check, then the confirming command."""
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """Of a failed check: the first few tests that now pass, and those that no longer do."""
    audit: Audit | None = None
    """Of a verified patch, unless `--no-audit` was given."""
    answer: str | None = None
    """The text that was checked, unless that was a patch."""
    output: Any = None
    """Of an answer that fits the caller's `output_type`: its value, as JSON holds it."""

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return self.audit.doubts if self.audit else ()
