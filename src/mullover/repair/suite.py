"""The project's existing suite, which guards a patch where no check fails."""

import posixpath
import shlex
from typing import cast

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import Suite
from mullover.core.errors import ConfigError
from mullover.core.text import count, headline
from mullover.verification.nearest_tests import nearest_files, pytest_files
from mullover.verification.results import file_of
from mullover.verification.suites import suite_commands

_FOUND = cast(type[Suite | str], Suite | str)
ALLOWANCE = 30.0
"""Seconds for a pytest suite that code found. Of a slower one, only the nearest tests run."""
_NEAREST_SECONDS = 60.0
_DEFAULT_SECONDS = 300  # the limit of a found suite, where no --check-timeout is given


async def with_suite(ctx: Context) -> Context:
    """Run the suite on the untouched code: the user's check, or else one that code finds."""
    job, wanted, tree = ctx.job, ctx.job.suite_spec, ctx.job.failure.tree
    if job.verifier or job.failure.suite or not (wanted and tree):
        return ctx

    async def perform() -> Suite | str:
        code, why = job.code, "none was found"
        found = suite_commands(code.store, code.snapshot, tree)
        for number, command in enumerate([wanted.command] if wanted.command else found):
            ctx.progress(f"Running the existing tests: {headline(command)}")
            timeout = wanted.timeout or (None if wanted.command else _DEFAULT_SECONDS)
            check = wanted.model_copy(update={"command": command, "timeout": timeout})
            checker = await code.checker(check, tree)
            try:
                if not wanted.command and "pytest" in command and not wanted.timeout:
                    baseline = await checker.guard_baseline_within(ALLOWANCE)
                else:
                    baseline = await checker.guard_baseline()
            except ConfigError as error:
                if job.suite_is_check:
                    raise
                why = why if number else f"`{command}` did not work. {headline(str(error), 200)}"
            else:
                return Suite(tree=tree, check=check, baseline=baseline)
        return why

    suite = await ctx.call("suite", [tree, wanted.command], perform, _FOUND)
    if isinstance(suite, str):
        ctx.warn(
            f"No existing test guards the patch: {suite.rstrip('.')}. "
            "To name the suite, add --check CMD --reproduce."
        )
        return ctx
    if is_slow(suite):
        ctx.progress("The existing tests are slow, so only those nearest to a patch will run.")
    for warning in suite.baseline.warnings if job.suite_is_check else ():
        ctx.warn(warning)
    if failing := suite.baseline.already_failing:
        ctx.warn(
            f"Ignoring {count(len(failing), 'test')} that `{suite.check.command}` fails already, "
            f"such as {failing[0]}. To have one fixed, give --check without --reproduce."
        )
    ctx.reserve_time(4 * suite.baseline.run.seconds + 1)
    return ctx.with_job(failure=job.failure.model_copy(update={"suite": suite}))


def is_slow(suite: Suite) -> bool:
    """Whether it outran its allowance on the untouched code."""
    return suite.baseline.run.exit_status is None


async def guard_of(job: Job, suite: Suite, tree: str) -> Suite | None:
    """Return what guards this patch: the suite or, of a slow one, the nearest files that work.

    This may run tests on the untouched code, so call it only within a journaled step.
    """
    if not is_slow(suite):
        return suite
    code, subfolder = job.code, job.code.snapshot.subfolder
    files = nearest_files(code.store, suite.tree, tree, subfolder)
    for _ in range(2):
        if not files:
            break
        paths = shlex.join(f"./{posixpath.relpath(path, subfolder or '.')}" for path in files)
        command = f"{suite.check.command} {paths}"
        check = suite.check.model_copy(update={"command": command, "timeout": None})
        checker = await code.checker(check, suite.tree)
        try:
            baseline = await checker.guard_baseline_within(_NEAREST_SECONDS)
        except ConfigError:
            break
        if not is_slow(nearest := Suite(tree=suite.tree, check=check, baseline=baseline)):
            return nearest
        # Keep the files before the one that time ran out in; if there are none, those after it.
        reached = set(map(file_of, baseline.passing))
        files = [path for path in files if path in reached][:-1] or files[1:]
    return None


def extent(job: Job, suite: Suite, guard: Suite | None) -> str:
    """Say how much of a slow suite guards a patch. Reports look for these words."""
    every = pytest_files(job.code.store, suite.tree, job.code.snapshot.subfolder)
    ran = every.intersection(guard.baseline.suite_files if guard else ())
    return f"the nearest {len(ran)} of {count(len(every), 'test file')}"
