"""Expanding a node: each child is proposed, verified and judged as one branch."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple, Protocol

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.trajectory import Trajectory
from mullover.core.thought import Thought, id_order
from mullover.search import judges
from mullover.search.policies.base import Node, Status
from mullover.search.proposers.request import ExpansionRequest, ProposalStrategy, Proposer
from mullover.tasks.definition import Step
from mullover.tasks.verifier import TaskVerifier
from mullover.verification.verifier import Candidate


class Child(NamedTuple):
    thought: Thought
    node: Node


class Expander(Protocol):
    """What the driver needs to carry out a policy's trials."""

    async def expand(self, ctx: Context, request: ExpansionRequest) -> list[Child]:
        """Return a parent's children. It may stop at the first that reaches the goal."""

    async def review(self, ctx: Context, group: list[Child]) -> list[Child]:
        """Return the children with one more opinion each."""


@dataclass(frozen=True)
class StepExpander:
    """Expands a node by the task's next step."""

    strategy: ProposalStrategy
    by_vote: bool = False
    judged: bool = True
    compares: ClassVar[bool] = False
    """Whether `review` wants all of a parent's children at once, as a vote does."""

    async def expand(self, ctx: Context, request: ExpansionRequest) -> list[Child]:
        if not (step := self.next_step(ctx.job, ctx.trajectory(request.parent))):
            return []
        children: list[Child] = []
        async with ctx.branches() as branches:
            for proposer in await self.strategy(ctx, request, step):
                branches.start(partial(self._branch, request=request, proposer=proposer))
            async for batch in branches:
                children += batch
                if any(node.status is Status.GOAL for _, node in batch):
                    return children
        children = _merged(sorted(children, key=lambda one: id_order(one.node.id)), request)
        unscored = list(filter(_needs_score, children))
        voted = await self.review(ctx, unscored) if self._together else []
        return _updated(children, voted)

    async def review(self, ctx: Context, group: list[Child]) -> list[Child]:
        if not self.judged:
            return [resampled(*one) for one in group]
        if not self.by_vote:
            return await ctx.gather(partial(_valued, child=one) for one in group)
        if len(group) < 2:  # unopposed, until it is compared with another parent's children
            return [resampled(*one, default=judges.WON) for one in group]
        ballot = min(node.samples for _, node in group)
        thoughts = await judges.vote(ctx, [thought for thought, _ in group], ballot)
        return [resampled(t, one.node) for t, one in zip(thoughts, group, strict=True)]

    def next_step(self, job: Job, trajectory: Trajectory) -> Step | None:
        name = job.task.current_step(*trajectory)
        return None if name is None else job.definition.step(name)

    def status(self, job: Job, trajectory: Trajectory, *, solved: bool, deepest: bool) -> Status:
        """Classify a thought that nothing has refuted. `solved` is the task's own verdict."""
        if solved:
            return Status.GOAL
        step = self.next_step(job, trajectory)
        return Status.OPEN if step and step.branch and not deepest else Status.ANSWER

    def state(self, job: Job, trajectory: Trajectory) -> str:
        return job.task.state(*trajectory)

    @property
    def _together(self) -> bool:
        return self.by_vote or self.compares

    async def _branch(
        self, ctx: Context, request: ExpansionRequest, proposer: Proposer
    ) -> list[Child]:
        children = [await self._verified(ctx, thought, request) for thought in await proposer(ctx)]
        if goals := [one for one in children if one.node.status is Status.GOAL]:
            return goals
        children = _merged(children, request)
        # Only what no check has settled is worth a judge.
        wanted = (one for one in children if request.judged or one.node.status is Status.ANSWER)
        unscored = list(filter(_needs_score, wanted))
        valued = [] if self._together else await self.review(ctx, unscored)
        return _updated(children, valued)

    async def _verified(self, ctx: Context, thought: Thought, request: ExpansionRequest) -> Child:
        job, trajectory = ctx.job, ctx.trajectory(thought)
        verdict = await TaskVerifier(job.task)(Candidate(*trajectory))
        if verdict and thought.score is None:
            thought = ctx.assess(thought, verdict.progress, "check", verdict.reason)
        solved, status = bool(verdict and verdict.verified), Status.DEAD
        if thought.score != 0:
            status = self.status(job, trajectory, solved=solved, deepest=request.levels_left <= 1)
        state = thought.id if status is Status.DEAD else self.state(job, trajectory)
        node = Node(thought.id, request.depth, status, f"{thought.kind}: {state}", thought.score)
        return Child(thought, node)


def _merged(children: list[Child], request: ExpansionRequest) -> list[Child]:
    """Keep the first of those with equal states, and mark the others dead."""
    first: dict[str, Node] = {}
    return [
        Child(thought, node)
        if first.setdefault(node.state, node) is node and not request.known(node.state)
        else Child(thought, replace(node, status=Status.DEAD))
        for thought, node in children
    ]


def _updated(children: list[Child], reviewed: list[Child]) -> list[Child]:
    return list({one.node.id: one for one in children + reviewed}.values())


def _needs_score(child: Child) -> bool:
    return child.node.status is not Status.DEAD and child.node.score is None


async def _valued(ctx: Context, child: Child) -> Child:
    return resampled(await judges.value(ctx, child.thought, child.node.samples), child.node)


def resampled(thought: Thought, node: Node, default: float | None = None) -> Child:
    """Return the child after one more opinion on it."""
    score = default if thought.score is None else thought.score
    status = Status.DEAD if score == 0 else node.status
    return Child(thought, replace(node, score=score, status=status, samples=node.samples + 1))
