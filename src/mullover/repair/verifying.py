"""`mullover verify`: the check and the audit, for a diff that somebody else wrote."""

from mullover.context import Context
from mullover.context.repository import FailureContext, Suite
from mullover.core.check import CheckSpec
from mullover.core.text import count, headline
from mullover.core.thought import Thought, verdict_data
from mullover.repair.auditing import AuditedPatch, Auditor
from mullover.verification.any_diff import CheckedDiff, DiffChecker


async def verify(ctx: Context, symptom: str, check: CheckSpec, tree: str) -> Thought:
    """Return a thought that holds the diff and its verdict."""
    code, base = ctx.job.code, ctx.job.code.snapshot.tree

    async def perform() -> CheckedDiff:
        runner = await code.runner()
        ctx.progress(f"Running {headline(check.command)} (sandbox: {runner.sandbox.tier})")
        return await DiffChecker(runner, check, base, tree).check(symptom)

    checked = await ctx.call("check_diff", [base, tree], perform, CheckedDiff)
    for warning in checked.baseline.warnings:
        ctx.warn(warning)
    facts = FailureContext(baseline=checked.baseline).facts
    problem = ctx.pose(None, symptom, snapshot=base, data=facts | {"stage": "verify"})

    diff = AuditedPatch(tree, checked.verdict).with_audit(checked.audit)
    if checked.without_fix != tree:
        passed = Suite(tree=checked.without_fix, check=checked.check, baseline=checked.baseline)
        diff = await Auditor(problem, None).audit(ctx, diff, [passed])
    text = f"A diff of {count(len(code.store.changed(base, tree)), 'file')}."
    return ctx.add(problem, "answer", text, snapshot=tree, data=verdict_data(diff.verdict))
