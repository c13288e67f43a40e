"""A tree search over a task's steps: its width and depth, its policy, and its last steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from mullover.context import Context, Technique
from mullover.context.job import Job
from mullover.context.selection import best_so_far, is_alive
from mullover.core.thought import Thought
from mullover.search import judges, planning
from mullover.search.complexity import complexity
from mullover.search.driver import search
from mullover.search.expander import StepExpander
from mullover.search.policies import POLICIES
from mullover.search.policies.base import Node, Policy, SearchConfig, Status
from mullover.search.proposers.request import ExpansionRequest, ProposalStrategy
from mullover.search.proposers.writer import WriterFactory
from mullover.search.settings import TreeFlags
from mullover.tasks.definition import Size, Step
from mullover.tasks.task import Task, overrides
from mullover.tasks.verifier import TaskVerifier
from mullover.verification.verifier import Candidate

OPEN_ENDED_DEPTH = 8
"""Levels, where a step may come any number of times."""


class SearchLimits(NamedTuple):
    depth: int
    """The levels that an answer is expected to take."""
    max_depth: int
    max_backtracks: int = SearchConfig.max_backtracks


@dataclass(frozen=True)
class TreeSearch:
    flags: TreeFlags
    threshold: float
    policy: type[Policy] | None = None
    step_technique: Technique | None = None
    """Writes each step, in place of a plain call."""
    preface: Technique | None = None
    """Reasons about the problem before the first step."""
    size: Size = field(default_factory=Size)
    judged: bool = True

    def sized(self, job: Job, problem: Thought) -> Self:
        """Return this search with the width that the flags, the task and the models call for."""
        flags = self.flags
        size = Size() if job.verifier else job.definition.size(complexity(problem.text))
        # With nothing to tell siblings apart, follow one path unless the user asks to branch.
        asked = (flags.n_generate or 1) > 1 or flags.n_evaluate or flags.algorithm != "beam"
        verified = job.verifier or TaskVerifier(job.task).can_decide
        can_judge = any(m.profile.can_judge for m in ([job.judge] if job.judge else job.workers))
        judged = bool(can_judge or verified or asked or self.policy)
        size = Size(
            generate=flags.n_generate or (size.generate if judged else 1),
            evaluate=flags.n_evaluate or size.evaluate,
            depth=size.depth,
        )
        return replace(self, size=size, judged=judged)

    async def prepare(self, ctx: Context, problem: Thought) -> tuple[Context, Thought]:
        """Add the preface to the problem, or have a model plan the steps, if either is wanted."""
        if self.preface:
            with ctx.until_spent():
                scope = ctx.scope(reserve_calls=len(ctx.job.definition.steps))
                if (reasoned := await self.preface(scope, problem)) is not problem:
                    problem = ctx.restate(reasoned)
        elif ctx.job.definition.planned:
            return await planning.plan(ctx, problem)
        return ctx, problem

    def limits(self, job: Job) -> SearchLimits:
        steps = job.definition.steps
        branching = next((n for n, step in enumerate(steps) if not step.branch), len(steps))
        own = OPEN_ENDED_DEPTH if overrides(job.task, "current_step") else self.size.depth
        depth = (self.flags.max_depth or own or branching) if branching else 0
        return SearchLimits(depth, depth)

    async def explore(
        self,
        ctx: Context,
        root: Thought,
        strategy: ProposalStrategy,
        limits: SearchLimits,
        expander: type[StepExpander] = StepExpander,
        tried: Sequence[Thought] = (),
    ) -> Thought | None:
        """Search, and return the end of the best path. `tried` are earlier children of the root."""
        job, policy = ctx.job, self.new_policy(ctx, root, limits)
        steps = expander(strategy, self.by_vote(job), self.judged)
        # Where code decides what is right, an unfinished path is no answer. Elsewhere the best
        # one is written to its end, whatever stopped the search, so calls are reserved for that.
        exact = job.verifier or TaskVerifier(job.task).knows_goal
        winner, scope = None, ctx.scope(reserve_calls=0 if exact else len(job.definition.steps))
        with ctx.until_spent():
            winner = await search(scope, steps, policy, root, limits.max_depth, tried)
        if winner or exact:
            return winner
        return best_so_far(scope.thoughts(), ctx.lineage) or root

    def new_policy(self, ctx: Context, root: Thought, limits: SearchLimits) -> Policy:
        job, flags, by_vote = ctx.job, self.flags, self.by_vote(ctx.job)
        if flags.method_evaluate == "vote" and not by_vote:
            ctx.warn("Here mcts makes one thought at a time, so each is valued and not voted on.")
        config = SearchConfig(
            keep=flags.n_select,
            depth=limits.depth,
            models=len(job.writers),
            sampled=flags.method_select == "sample",
            threshold=self.threshold,
            samples=self.size.evaluate,
            doubt=judges.VOTE_DOUBT if by_vote else SearchConfig.doubt,
            max_backtracks=limits.max_backtracks,
        )
        start = Node(root.id, 0, Status.OPEN, "")
        return (self.policy or POLICIES[flags.algorithm])(start, config, ctx.random())

    async def solve(
        self,
        ctx: Context,
        root: Thought,
        strategy: ProposalStrategy,
        writer: WriterFactory,
        expander: type[StepExpander] = StepExpander,
    ) -> Thought | None:
        """Search, and write the remaining steps for the winner."""
        winner = await self.explore(ctx, root, strategy, self.limits(ctx.job), expander)
        winner = winner and await finish(ctx.scope(), winner, writer)
        return winner if winner and is_alive(winner) else None

    def by_vote(self, job: Job) -> bool:
        """Whether a vote is asked for, and there will be siblings to vote among."""
        flags = self.flags
        guided = all(profile.is_guided for profile in job.profiles)
        one_at_a_time = flags.algorithm == "mcts" and (guided or flags.method_generate == "sample")
        return flags.method_evaluate == "vote" and not one_at_a_time


async def finish(ctx: Context, winner: Thought, writer: WriterFactory) -> Thought:
    """Write the steps that are left, for the winner alone."""
    job = ctx.job
    for _ in job.definition.steps:
        if not (step := _step_after(ctx, winner)):
            break
        (model,) = job.assign(1, mix=step.mix)
        written, *_ = await writer(ctx, ExpansionRequest(winner), step, model, [0]).write()
        verdict = await TaskVerifier(job.task)(Candidate(*ctx.trajectory(written)))
        if verdict and not verdict.progress and written.score != 0:
            written = ctx.assess(written, 0, "check", verdict.reason)
        if written.score == 0:
            ctx.warn(f"The step {step.heading!r} and any after it could not be written.")
            return winner if job.verifier else ctx.report(winner, unsolved=True)
        winner = written
    return winner


def _step_after(ctx: Context, thought: Thought) -> Step | None:
    task, trajectory = ctx.job.task, ctx.trajectory(thought)
    name = task.current_step(*trajectory)
    if name == thought.kind:  # a step that may repeat has had its turn
        name = None if task.is_goal(*trajectory) else Task.current_step(task, *trajectory)
    return None if name is None else ctx.job.definition.step(name)
