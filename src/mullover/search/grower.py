"""Growing the tree: each candidate is proposed, checked and judged as one branch."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from mullover.core.thought import Thought, id_order
from mullover.runtime.context import Context
from mullover.search import judges, proposers
from mullover.search.job import Job, Trail
from mullover.search.policies.base import Node, Status
from mullover.search.proposers.order import Order
from mullover.search.standing import is_verified, verdict_of
from mullover.tasks.definition import Step

REVISIONS = 2
"""Levels allowed beyond a task's own steps, for revising patches that failed."""


class Grown(NamedTuple):
    thought: Thought
    node: Node


@dataclass(frozen=True)
class Grower:
    job: Job
    generate: int
    method: Literal["propose", "sample"] | None = None
    max_depth: int | None = None

    def next_step(self, trail: Trail) -> Step | None:
        """The task's next step, except that a patch that failed is revised."""
        job = self.job
        if trail.path and verdict_of(trail.path[-1]) and not is_verified(trail.path[-1]):
            return job.definition.step(trail.path[-1].kind)
        name = job.task.current_step(*trail)
        step = None if name is None else job.definition.step(name)
        if step and job.proof(step) == "probe" and job.small:
            # A small model's probes refute true causes. The patch itself is its experiment.
            return job.definition.patch_step
        return step

    async def expand(self, ctx: Context, order: Order) -> list[Grown]:
        """A parent's children. It stops at the first that reaches the goal."""
        step = self.next_step(Trail.of(ctx.lineage(order.parent)))
        if step is None:
            return []
        grown: list[Grown] = []
        async with ctx.branches() as branches:
            for proposer in proposers.deal(self.job, order, step, self.generate, self.method):
                branches.start(partial(self._grow, order=order, proposer=proposer))
            async for batch in branches:
                grown += batch
                if any(node.status is Status.GOAL for _, node in batch):
                    break
        return sorted(grown, key=lambda one: id_order(one.node.id))

    async def review(self, ctx: Context, thought: Thought, node: Node) -> Grown:
        thought = await judges.value(ctx, self.job, thought, sample=node.samples)
        return Grown(thought, replace(node, score=thought.score, samples=node.samples + 1))

    async def _grow(self, ctx: Context, order: Order, proposer: proposers.Proposer) -> list[Grown]:
        checked = [self._check(ctx, thought, order.depth) for thought in await proposer(ctx)]
        states: set[str] = set()
        distinct = []
        for thought, node in checked:
            repeated = node.state in states or order.known(node.state)
            states.add(node.state)
            distinct.append(Grown(thought, replace(node, status=Status.DEAD) if repeated else node))
        if goals := [one for one in checked if one.node.status is Status.GOAL]:
            return goals
        return await ctx.gather(partial(self._judge, grown=one) for one in distinct)

    async def _judge(self, ctx: Context, grown: Grown) -> Grown:
        """Only what no check has settled is worth a judge."""
        if grown.node.status is Status.DEAD or grown.node.score is not None:
            return grown
        return await self.review(ctx, *grown)

    def _check(self, ctx: Context, thought: Thought, depth: int) -> Grown:
        task, trail = self.job.task, Trail.of(ctx.lineage(thought))
        if thought.score is None and (exact := task.check(*trail)) is not None:
            thought = ctx.assess(thought, exact, "check")
        status = self._status(thought, trail, depth)
        state = thought.snapshot if verdict_of(thought) else task.state(*trail)
        node = Node(thought.id, depth, status, f"{thought.kind}: {state}", thought.score)
        return Grown(thought, node)

    def _status(self, thought: Thought, trail: Trail, depth: int) -> Status:
        if thought.score == 0:
            return Status.DEAD
        if is_verified(thought) or (not self.job.case.check and self.job.task.is_goal(*trail)):
            return Status.GOAL
        if self.job.small and (verdict := verdict_of(thought)) and not verdict.progress:
            return Status.DEAD  # a small model learns nothing from a miss, so it starts again
        step = self.next_step(trail)
        if step and step.branch and depth < self._deepest:
            return Status.OPEN
        return Status.DEAD if self.job.case.check else Status.ANSWER

    @property
    def _deepest(self) -> int:
        steps = sum(step.branch for step in self.job.definition.steps)
        return self.max_depth or steps + REVISIONS
