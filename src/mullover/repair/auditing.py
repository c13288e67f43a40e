"""Auditing a patch that has passed: by code, and then by a model if there is a reason to pay."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import Suite
from mullover.core.check import Audit, Doubt, Verdict
from mullover.core.errors import ProviderError
from mullover.core.frozen import Frozen
from mullover.core.text import some_of
from mullover.core.thought import Thought
from mullover.repair import challenge
from mullover.repair.suite import guard_of
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.verification.audit import auditor, hunks
from mullover.verification.audit.challenge import ChallengeTests
from mullover.verification.audit.side_by_side import ambiguity
from mullover.verification.audit.subject import PassedCheck, Subject

_OUT_OF_BUDGET = Audit(untested=("The run reached a limit before the audit was over.",))
_TOO_SMALL = Audit(untested=("A small model cannot challenge a patch.",))


class AuditedPatch(NamedTuple):
    tree: str
    verdict: Verdict

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return self.verdict.doubts

    def with_audit(self, *parts: Audit) -> "AuditedPatch":
        audit = auditor.merged([*filter(None, [self.verdict.audit]), *parts])
        return AuditedPatch(self.tree, self.verdict.model_copy(update={"audit": audit}))


class _ByCode(Frozen):
    audit: Audit
    trimmed: str | None = None
    """The tree without the hunks to drop."""
    dropped: tuple[str, ...] = ()


@dataclass
class Auditor:
    """Audits one author's patches. A model's challenge is written once, and filters them all."""

    problem: Thought
    author: str | None
    tests: ChallengeTests | None = None

    async def audit(
        self,
        ctx: Context,
        patch: AuditedPatch,
        checks: Sequence[Suite],
        verify: Callable[[Context, str], Awaitable[Verdict | None]] | None = None,
    ) -> AuditedPatch:
        """Add the audit to a pass. Given a way to `verify` what is left, drop needless hunks."""
        if not (ctx.job.audits and patch.verdict.verified and checks):
            return patch
        ctx = ctx.scope()
        with ctx.until_spent():  # A verified patch is worth returning with half an audit.
            found = await self._by_code(ctx, patch.tree, checks)
            verdict = await verify(ctx, found.trimmed) if found.trimmed and verify else None
            if found.trimmed and verdict and verdict.verified:
                dropped = f"Dropped what no test needs: the change at {some_of(found.dropped)}."
                patch = AuditedPatch(found.trimmed, verdict).with_audit(Audit(tried=(dropped,)))
                found = await self._by_code(ctx, patch.tree, checks)
            patch = patch.with_audit(found.audit)
            return patch.with_audit(await self._by_model(ctx, patch.tree, checks, found.audit))
        return patch.with_audit(_OUT_OF_BUDGET)

    async def against_rivals(
        self, ctx: Context, patch: AuditedPatch, rivals: Sequence[str], checks: Sequence[Suite]
    ) -> AuditedPatch:
        """Doubt a patch that chance has picked, if another that passes behaves differently."""
        if not (ctx.job.audits and rivals):
            return patch

        async def perform() -> Audit:
            return await ambiguity(await self._subject(ctx.job, patch.tree, checks), rivals)

        audit = _OUT_OF_BUDGET
        with ctx.until_spent():
            audit = await ctx.call("rivals", [patch.tree, *rivals], perform, Audit)
        return patch.with_audit(audit)

    async def against_model(
        self, ctx: Context, patch: AuditedPatch, model: ModelRef, checks: Sequence[Suite]
    ) -> AuditedPatch:
        """Have this model challenge the patch, though code has no doubt of it."""
        if not ctx.job.audits:
            return patch
        audit = _OUT_OF_BUDGET
        with ctx.until_spent():
            audit = await self._challenge(ctx.scope(), patch.tree, checks, model)
        return patch.with_audit(audit)

    async def _by_code(self, ctx: Context, tree: str, checks: Sequence[Suite]) -> _ByCode:
        job = ctx.job
        authors = (m for m in (*job.workers, *job.escalation) if m.name == self.author)
        is_trusted = any(model.profile.can_judge for model in authors)

        async def perform() -> _ByCode:
            ctx.progress("The check passes. Auditing the patch.")
            subject = await self._subject(job, tree, checks)
            audit, needless = await auditor.audit(subject)
            if not (drop := [hunk for hunk in needless if hunk.is_debris or not is_trusted]):
                return _ByCode(audit=audit)
            trimmed = hunks.without(subject, drop)
            return _ByCode(audit=audit, trimmed=trimmed, dropped=tuple(map(str, drop)))

        return await ctx.call("audit", tree, perform, _ByCode)

    async def _by_model(
        self, ctx: Context, tree: str, checks: Sequence[Suite], by_code: Audit
    ) -> Audit:
        if not (self.tests or by_code.doubts or ctx.job.always_challenges):
            return Audit()
        if not (model := challenge.challenger(ctx.job, self.author)):
            return _TOO_SMALL if ctx.job.always_challenges else Audit()
        return await self._challenge(ctx, tree, checks, model)

    async def _challenge(
        self, ctx: Context, tree: str, checks: Sequence[Suite], model: ModelRef
    ) -> Audit:
        subject = partial(self._subject, ctx.job, tree, checks)
        try:
            self.tests = self.tests or await challenge.write(
                ctx, self.problem, tree, subject, model
            )
        except (ParseError, ProviderError) as error:
            why = error if isinstance(error, ProviderError) else "Its reply held none."
            return Audit(untested=(f"{model.name} wrote no tests to break the patch. {why}",))
        return await challenge.run(ctx, tree, subject, self.tests)

    async def _subject(self, job: Job, tree: str, checks: Sequence[Suite]) -> Subject:
        guards = [await guard_of(job, one, tree) if one.baseline.guard else one for one in checks]
        passed = [
            PassedCheck(await job.code.checker(one.check, one.tree), one.check, one.baseline)
            for one in list(filter(None, guards)) or checks
        ]
        runner, refactoring = await job.code.runner(), job.definition.is_refactoring
        return Subject(runner, passed, checks[0].tree, tree, self.problem.text, refactoring)


def checks_of(job: Job) -> list[Suite]:
    """Return the check that shows the fix, if there is one, and then the existing suite."""
    failure, found = job.failure, []
    if failure.tree and failure.check and failure.baseline:
        found.append(Suite(tree=failure.tree, check=failure.check, baseline=failure.baseline))
    return [*found, *filter(None, [failure.suite])]
