"""A model's test of the symptom, which stands in where no check fails."""

from typing import Self

from mullover.context import Context
from mullover.context.job import Job
from mullover.core.check import Baseline, CheckSpec
from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.thought import Evidence
from mullover.localization.failure import abridge
from mullover.verification.own_errors import own_error
from mullover.workspace.edits import locate

_SECONDS = 60  # where no --check-timeout is given
_FAILURE = 1500  # characters
CAUTION = "A model wrote the test, so passing it proves little. Give --check to verify."


class ReproductionTest(Frozen):
    """A model's test of the symptom, and how it does on the untouched code."""

    path: str
    command: str
    tree: str = ""
    """The untouched code with this test."""
    baseline: Baseline | None = None
    """Set if it reproduces the symptom."""
    output: str = ""
    """How it fails or, without a baseline, why that shows nothing."""

    @property
    def reproduces(self) -> bool:
        return self.baseline is not None

    def spec(self, job: Job) -> CheckSpec:
        return spec_of_test(job, self.command)

    def with_outcome(self, baseline: Baseline | None, output: str) -> Self:
        return self.model_copy(update={"baseline": baseline, "output": abridge(output, _FAILURE)})


def spec_of_test(job: Job, command: str, *protect: str) -> CheckSpec:
    """Return how to run a model's test, under the user's rules for a patch."""
    rules = job.suite_spec or CheckSpec(command="")
    return CheckSpec(
        command=command,
        setup=rules.setup,
        timeout=rules.timeout or _SECONDS,
        protect=(*rules.protect, *protect),
        allow_test_edits=rules.allow_test_edits,
    )


def needs_test(job: Job) -> bool:
    return not job.verifier and not job.definition.is_refactoring


def replace_test(
    job: Job, tree: str, old: ReproductionTest | None, path: str, command: str
) -> tuple[ReproductionTest, str]:
    """Return the test that has just been written, and the tree without the one before it."""
    path = locate(job.code.store, job.code.snapshot, tree, path)
    if old and old.path != path:
        tree = job.code.store.write(tree, {old.path: None})
    return ReproductionTest(path=path, command=command), tree


async def try_test(ctx: Context, tree: str, test: ReproductionTest) -> ReproductionTest:
    """Run the test, as it stands in `tree`, on the untouched code."""
    job, store = ctx.job, ctx.job.code.store
    assert job.failure.tree
    content = store.read(tree, test.path)
    base = store.write(job.failure.tree, {test.path: content})
    if base == test.tree:
        return test
    test = test.model_copy(update={"tree": base})
    if content is None:  # Its command may fail even so, but the patch would hold no test.
        return test.with_outcome(None, f"{test.path} is gone. Call reproduce again.")

    async def perform() -> ReproductionTest:
        try:
            baseline = await (await job.code.checker(test.spec(job), base)).baseline("")
        except ConfigError as error:
            # Its cures name flags, which a model cannot pass.
            return test.with_outcome(None, str(error).partition(", so ")[0].split("\nCorrect")[0])
        output = "\n\n".join(baseline.failures.values()) or baseline.run.log
        others = store.files(base).keys() - {test.path}
        if mistake := own_error(output, test.path, others):
            return test.with_outcome(None, f"The test dies of its own {mistake}:\n{output}")
        return test.with_outcome(baseline, output)

    return await ctx.call("reproduce", [base, test.command], perform, ReproductionTest)


def evidence(job: Job, test: ReproductionTest) -> Evidence:
    return Evidence(kind="test", source=test.path, text=job.code.text(test.tree, test.path))
