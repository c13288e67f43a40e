"""The project's existing suite, which guards a patch where no check fails."""

from typing import cast

from mullover.context import Context
from mullover.context.repository import Suite
from mullover.core.errors import ConfigError
from mullover.core.text import count, headline
from mullover.verification.suites import suite_commands

_FOUND = cast(type[Suite | str], Suite | str)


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
            check = wanted.model_copy(update={"command": command})
            try:
                baseline = await (await code.checker(check, tree)).guard_baseline()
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
    for warning in suite.baseline.warnings if job.suite_is_check else ():
        ctx.warn(warning)
    if failing := suite.baseline.already_failing:
        ctx.warn(
            f"Ignoring {count(len(failing), 'test')} that `{suite.check.command}` fails already, "
            f"such as {failing[0]}. To have one fixed, give --check without --reproduce."
        )
    ctx.reserve_time(4 * suite.baseline.run.seconds + 1)
    return ctx.with_job(failure=job.failure.model_copy(update={"suite": suite}))
