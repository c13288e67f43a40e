"""An attempt: one conversation in which a model edits the code, and the check answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

from mullover.agent.loop import Agent, Turn
from mullover.agent.protocol import Output
from mullover.agent.state import AgentState
from mullover.agent.thoughts import record
from mullover.context import Context, user
from mullover.context.job import Job
from mullover.context.repository import Suite
from mullover.context.selection import doubts_of, last_verdict, least_doubted
from mullover.core.check import Verdict
from mullover.core.text import headline
from mullover.core.thought import Thought, verdict_data, verdict_of
from mullover.localization.failure import abridge
from mullover.repair import checking, patches, reproducer, summary
from mullover.repair.auditing import AuditedPatch, Auditor, checks_of
from mullover.repair.reproducer import ReproductionTest
from mullover.repair.suite import is_slow
from mullover.repair.tools import RepairTools
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.verification.comparison import MAX_UNVERIFIED_PROGRESS, timed_out

_FEEDBACK = 2000  # characters
_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class AttemptLimits:
    checks: int
    """Checks that may fail."""
    turns: int


@dataclass
class Attempt:
    problem: Thought
    model: ModelRef
    limits: AttemptLimits
    state: AgentState
    last: Thought
    """The thought that the next one follows."""
    test: ReproductionTest | None = None
    cause: str = ""
    failed_patches: list[Thought] = field(default_factory=list)
    ending: Thought | None = None
    """The patch that passed, or the reason for giving up."""
    hints_taken: int = 0
    _doubted: Thought | None = None
    """A patch that passed, and whose doubts went back to the model."""
    _failures: int = 0
    _reminded: bool = False
    _checked: Thought | None = None
    """The last patch on which tests ran."""
    _timed_out: str | None = None
    """The tree whose check has just run out of time."""
    _may_rerun: bool = True
    """One time-out may be the machine's fault. More reruns would make an endless loop dear."""

    @classmethod
    def after(
        cls,
        failed: Sequence["Attempt"],
        job: Job,
        problem: Thought,
        model: ModelRef,
        limits: AttemptLimits,
    ) -> Self:
        """Begin on clean code, with a summary of the failed attempts and their test."""
        tests = [attempt.test for attempt in failed if attempt.test and attempt.test.reproduces]
        test = tests[-1] if tests else None
        lessons = summary.of(job, [attempt.lesson for attempt in failed], test)
        opening = user(lessons, instructions(job, limits, has_test=bool(test)))
        state = AgentState((opening,), test.tree if test else job.failure.tree)
        return cls(problem, model, limits, state, problem, test)

    @property
    def gave_up(self) -> bool:
        return bool(self.ending and self.ending.data.get("gave_up"))

    @property
    def passed(self) -> bool:
        return bool(self.ending) and not self.gave_up

    def doubts(self, ctx: Context) -> int:
        """Return how many doubts the audit has of the patch that passed."""
        verdict = self.ending and last_verdict(ctx.lineage(self.ending))
        return len(verdict.doubts) if verdict else 0

    @property
    def lesson(self) -> summary.Lesson:
        return summary.Lesson(self.failed_patches, self.ending if self.gave_up else None)

    def adopt(self, ctx: Context, found: Thought | None) -> None:
        """Take the outcome of another strategy as this attempt's own, so that a hint can follow."""
        # Its failed tries are guesses with no cause, which the next model would only pay to read.
        self.failed_patches = [thought for thought in ctx.thoughts() if doubts_of(thought)]
        verdict = found and last_verdict(ctx.lineage(found))
        if found and (verdict.verified if verdict else found.snapshot != ctx.job.failure.tree):
            self.ending = self.last = found
            shown = _prompt("adopted", diff=patches.diff(ctx.job, found))
            self.state = replace(self.state.fork(shown), tree=found.snapshot)

    async def run(self, ctx: Context) -> Self:
        """Go on until a patch passes, the model gives up, or a limit is reached."""
        agent = await self._agent(ctx)
        self.ending, self._doubted, self._failures, self._reminded = None, None, 0, False
        async with agent.in_one_launch() as agent:
            await self._take_turns(ctx, agent)
        if self._doubted and not self.passed:
            self.ending = self._doubted
        return self

    @cached_property
    def _auditor(self) -> Auditor:
        return Auditor(self.problem, self.model.name)

    async def _take_turns(self, ctx: Context, agent: Agent[str]) -> None:
        for _ in range(self.limits.turns):
            scope = ctx.scope()
            self._take_hints(scope)
            try:
                turn = await agent.step(scope, self.state)
            except ParseError as why:
                ctx.warn(f"{self.model.name} gave no usable reply. {why}")
                break
            await self._respond(scope, turn)
            if self.ending or self._failures >= self.limits.checks:
                break

    async def _agent(self, ctx: Context) -> Agent[str]:
        toolbox = ctx.job.tools.builtin(RepairTools.names(ctx.job, self.model))
        specs = await toolbox.specs(ctx, RepairTools.on(ctx, self.state.tree))
        return Agent(self.problem, self.model, toolbox, specs, Output(str.strip), RepairTools.on)

    def _take_hints(self, ctx: Context) -> None:
        for hint in ctx.hints()[self.hints_taken :]:
            self.hints_taken += 1
            self.last = ctx.add(self.last, "hint", hint)
            self._say(_prompt("hint", hint=hint))

    async def _respond(self, ctx: Context, turn: Turn[str]) -> None:
        """Record the turn, and check the code if the turn calls for that."""
        before, self.state = self.state.tree, turn.state
        self.last = record(ctx, self.last, turn)
        made = [action.call for action in turn.actions if not action.result.failed]
        said = [(call.name, call.arguments) for call in made if isinstance(call.arguments, dict)]
        causes = [str(a["cause"]) for name, a in said if name == "edit" and a.get("cause")]
        for name, arguments in said:
            if name == "give_up":
                self._give_up(ctx, arguments["reason"])
                return
            if name == "reproduce":
                self._set_test(ctx, arguments["path"], arguments["command"])

        finished = turn.answer is not None
        changed = self.state.tree != before or any(name == "reproduce" for name, _ in said)
        if finished and self._doubted and self.state.tree == self._doubted.snapshot:
            ctx.warn(f"The model stands by its patch: {headline(turn.answer or '', 600)}")
            self.ending = self._doubted
            return
        if changed or finished:
            self.cause = " ".join(dict.fromkeys(causes)) or self.cause or turn.answer or turn.text
        if any(a.result.failed and a.call.name in RepairTools.EDITS for a in turn.actions):
            self._say(_prompt("unchecked") if changed else "")
        elif changed or finished:
            more = any(arguments.get("more") for _, arguments in said)
            await self._check(ctx, turn, finished=finished, more=more)

    def _give_up(self, ctx: Context, reason: str) -> None:
        """End with the reason as the answer, and the last patch that was checked as unverified."""
        tree, data = ctx.job.code.snapshot.tree, dict[str, object](gave_up=True)
        if (patch := self._checked) and patch.snapshot and (verdict := verdict_of(patch)):
            tree = patch.snapshot
            if verdict.verified:
                why = f"{verdict.reason}, but the model gave up on the patch"
                failed = {"verified": False, "progress": MAX_UNVERIFIED_PROGRESS, "reason": why}
                data |= verdict_data(verdict.model_copy(update=failed))
        ending = ctx.add(self.last, "answer", reason, snapshot=tree, data=data)
        # Not `self.last`: what a hint leads to would inherit `unsolved` from it.
        self.ending = ctx.report(ending, unsolved=True)

    def _set_test(self, ctx: Context, path: str, command: str) -> None:
        assert self.state.tree
        self.test, tree = reproducer.replace_test(
            ctx.job, self.state.tree, self.test, path, command
        )
        self.state = replace(self.state, tree=tree)

    async def _check(self, ctx: Context, turn: Turn[str], *, finished: bool, more: bool) -> None:
        job, tree = ctx.job, self.state.tree
        assert tree
        if self.test:
            self.test = await reproducer.try_test(ctx, tree, self.test)
        lacks_test = reproducer.needs_test(job) and not (self.test and self.test.reproduces)
        lacks_fix = tree == (self.test.tree if self.test else job.failure.tree)
        # A model that cannot reproduce the symptom may insist on its patch, by ending twice.
        if lacks_fix or (lacks_test and not (finished and self._reminded)):
            self._failures += bool(self.test and lacks_test and not finished)
            self._failures += self.limits.checks * (finished and self._reminded)
            self._reminded = finished
            self._say(
                _prompt("incomplete", test=self.test, lacks_test=lacks_test, fix=not lacks_fix)
            )
            return

        goes_on = more or (job.definition.is_refactoring and not finished)
        test = None if lacks_test else self.test
        again = self._may_rerun and tree == self._timed_out
        patch, verdict = await self._submit(ctx, turn, tree, test, not goes_on, again)
        self._may_rerun &= not again
        if again and verdict and verdict.verified:
            ctx.warn("The check ran out of time once with a patch, and passed when run again.")
        self._timed_out = tree if verdict and timed_out(verdict) else None
        self._checked = patch if verdict and verdict.runs else self._checked
        if doubts_of(patch) and not self._doubted:
            self._doubted = patch
            self.failed_patches.append(patch)
            self._say(_prompt("doubted", doubts=doubts_of(patch), may_stand=True))
            return
        if (not verdict or verdict.verified) and not goes_on:
            self.ending = least_doubted(patch, self._doubted)
        elif verdict and not verdict.verified and not more:
            self._failures += self.limits.checks if lacks_test and job.suite_is_check else 1
            self.failed_patches.append(patch)
        feedback = verdict and abridge(verdict.feedback, _FEEDBACK)
        left = self.limits.checks - self._failures
        rerun = bool(self._timed_out and self._may_rerun)
        self._say(_prompt("checked", verdict=verdict, feedback=feedback, left=left, rerun=rerun))

    async def _submit(
        self,
        ctx: Context,
        turn: Turn[str],
        tree: str,
        test: ReproductionTest | None,
        is_final: bool,
        again: bool,
    ) -> tuple[Thought, Verdict | None]:
        """Check the patch, audit it if it is final, and record it after its cause."""
        job, parent = ctx.job, self.last
        if self.test and not test:
            tree = job.code.store.write(tree, {self.test.path: None})
        verdict = await checking.verify(ctx, tree, test, again=again)
        if verdict and is_final:
            checks, verify = _checks(job, test), partial(checking.verify, test=test)
            audited = await self._auditor.audit(ctx, AuditedPatch(tree, verdict), checks, verify)
            if tree == self.state.tree:
                self.state = replace(self.state, tree=audited.tree)
            tree, verdict = audited
        fields = {"model": turn.reply.model, "calls": turn.reply.calls}
        text, first = turn.answer or self.cause, job.definition.steps[0]
        if first.proof == "citation" and not job.definition.is_refactoring and self.cause:
            parent, text = ctx.add(parent, first.name, self.cause, **fields), turn.answer or ""
            text = "" if text == self.cause else text
        shown = (reproducer.evidence(job, test),) if test else ()
        step = patches.step_of(job)
        self.last = patches.record(ctx, parent, step, text, tree, verdict, shown, **fields)
        return checking.report(ctx, self.last, test), verdict

    def _say(self, text: str) -> None:
        self.state = self.state.fork(text) if text else self.state


def _checks(job: Job, test: ReproductionTest | None) -> list[Suite]:
    if not (test and test.baseline):
        return checks_of(job)
    return [Suite(tree=test.tree, check=test.spec(job), baseline=test.baseline), *checks_of(job)]


def instructions(job: Job, limits: AttemptLimits, *, has_test: bool) -> str:
    suite = job.failure.suite
    return _prompt(
        "attempt",
        refactoring=job.definition.is_refactoring,
        reproduce=reproducer.needs_test(job) and not has_test,
        checked=bool(job.verifier or suite or has_test),
        suite=suite and suite.check.command,
        slow=bool(suite and is_slow(suite)),
        limits=limits,
    )
