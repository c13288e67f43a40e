"""Growing the tree: each candidate is proposed, checked and judged as one branch."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.selection import is_verified, verdict_of
from mullover.context.trajectory import Trajectory
from mullover.core.errors import ConfigError
from mullover.core.thought import Thought, id_order
from mullover.search import judges
from mullover.search.policies.base import Node, Status
from mullover.search.proposers.order import ExpansionRequest, ProposalStrategy, Proposer
from mullover.tasks.definition import Step


class Grown(NamedTuple):
    thought: Thought
    node: Node


@dataclass(frozen=True)
class Grower:
    deal: ProposalStrategy
    levels: int
    by_vote: bool = False
    judged: bool = True

    async def expand(self, ctx: Context, order: ExpansionRequest) -> list[Grown]:
        """A parent's children. It stops at the first that reaches the goal."""
        if not (step := _next_step(ctx.job, ctx.trajectory(order.parent))):
            return []
        grown: list[Grown] = []
        async with ctx.branches() as branches:
            for proposer in await self.deal(ctx, order, step):
                branches.start(partial(self._grow, order=order, proposer=proposer))
            async for batch in branches:
                grown += batch
                if any(node.status is Status.GOAL for _, node in batch):
                    return grown
        grown = _merged(sorted(grown, key=lambda one: id_order(one.node.id)), order)
        voted = await self.review(ctx, list(filter(_unsettled, grown))) if self.by_vote else []
        return list({one.node.id: one for one in grown + voted}.values())

    async def review(self, ctx: Context, group: list[Grown]) -> list[Grown]:
        if not self.judged:
            return [_resampled(*one) for one in group]
        if not self.by_vote:
            return await ctx.gather(partial(_valued, grown=one) for one in group)
        if len(group) < 2:  # unopposed, until it meets a cousin
            return [_resampled(*one, unless_scored=judges.WON) for one in group]
        ballot = min(node.samples for _, node in group)
        thoughts = await judges.vote(ctx, [thought for thought, _ in group], ballot)
        return [_resampled(t, one.node) for t, one in zip(thoughts, group, strict=True)]

    async def _grow(self, ctx: Context, order: ExpansionRequest, proposer: Proposer) -> list[Grown]:
        checked = [self._check(ctx, thought, order.depth) for thought in await proposer(ctx)]
        if goals := [one for one in checked if one.node.status is Status.GOAL]:
            return goals
        grown = _merged(checked, order)
        # Only what no check has settled is worth a judge.
        wanted = (one for one in grown if order.judged or one.node.status is Status.ANSWER)
        valued = [] if self.by_vote else await self.review(ctx, list(filter(_unsettled, wanted)))
        return list({one.node.id: one for one in grown + valued}.values())

    def _check(self, ctx: Context, thought: Thought, depth: int) -> Grown:
        task, trajectory = ctx.job.task, ctx.trajectory(thought)
        if thought.score is None and (exact := task.check(*trajectory)) is not None:
            if not 0 <= exact <= 1:
                raise ConfigError(f"Task.check returned {exact!r}. Return None, or from 0 to 1.")
            thought = ctx.assess(thought, exact, "check", "by the task's own check")
        status = self._status(ctx.job, thought, trajectory, depth)
        if status is Status.DEAD:
            state = thought.id
        else:
            state = thought.snapshot or "" if verdict_of(thought) else task.state(*trajectory)
        node = Node(thought.id, depth, status, f"{thought.kind}: {state}", thought.score)
        return Grown(thought, node)

    def _status(self, job: Job, thought: Thought, trajectory: Trajectory, depth: int) -> Status:
        if thought.score == 0:
            return Status.DEAD
        if is_verified(thought) or (not job.checked and job.task.is_goal(*trajectory)):
            return Status.GOAL
        if job.small and (verdict := verdict_of(thought)) and not verdict.progress:
            return Status.DEAD  # a small model learns nothing from a miss, so it starts again
        step = _next_step(job, trajectory)
        if step and (step.branch or job.checked) and depth < self.levels:
            return Status.OPEN
        return Status.DEAD if job.checked else Status.ANSWER


def _next_step(job: Job, trajectory: Trajectory) -> Step | None:
    """The task's next step, except that a patch that failed is revised."""
    if trajectory.path and verdict_of(trajectory.path[-1]) and not is_verified(trajectory.path[-1]):
        return job.definition.step(trajectory.path[-1].kind)
    name = job.task.current_step(*trajectory)
    step = None if name is None else job.definition.step(name)
    if step and job.small and job.checked and trajectory.path and trajectory.path[-1].model is None:
        # Code named the suspect, and a small model's talk about it only misleads: patch at once.
        return job.definition.patch_step
    if step and job.small and job.proof(step) == "probe":
        return job.definition.patch_step or step  # its probes refute true causes
    return step


def _merged(grown: list[Grown], order: ExpansionRequest) -> list[Grown]:
    """Of those with equal states, the first lives."""
    first: dict[str, Node] = {}
    return [
        Grown(thought, node)
        if first.setdefault(node.state, node) is node and not order.known(node.state)
        else Grown(thought, replace(node, status=Status.DEAD))
        for thought, node in grown
    ]


def _unsettled(grown: Grown) -> bool:
    return grown.node.status is not Status.DEAD and grown.node.score is None


async def _valued(ctx: Context, grown: Grown) -> Grown:
    return _resampled(await judges.value(ctx, grown.thought, grown.node.samples), grown.node)


def _resampled(thought: Thought, node: Node, unless_scored: float | None = None) -> Grown:
    score = unless_scored if thought.score is None else thought.score
    status = Status.DEAD if score == 0 else node.status
    return Grown(thought, replace(node, score=score, status=status, samples=node.samples + 1))
