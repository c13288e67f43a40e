"""The tree search on code: causes, then probes, then patches and their revisions."""

from collections.abc import Sequence
from functools import partial

from mullover.context import Context, Technique
from mullover.context.job import Job
from mullover.context.selection import is_verified
from mullover.context.trajectory import Trajectory
from mullover.core.thought import Thought, verdict_of
from mullover.repair import infill, patches
from mullover.repair.proofs import writer_for
from mullover.runtime.pool import ModelRef
from mullover.search.expander import StepExpander
from mullover.search.policies.base import Status
from mullover.search.proposers.request import ExpansionRequest, Proposer
from mullover.search.proposers.stepwise import Stepwise
from mullover.search.tree import SearchLimits, TreeSearch
from mullover.tasks.definition import Step

_REVISIONS = 2  # levels beyond the patch step, for revising patches that failed
_RESTARTS = 30  # for patches that are cheap and mostly wrong, so that the budget ends the search


async def search(
    ctx: Context, root: Thought, tree: TreeSearch, tried: Sequence[Thought]
) -> Thought | None:
    """Return the first verified patch or, without a check, the end of the best path."""
    job, limits = ctx.job, tree.limits(ctx.job)
    if job.verifier:  # Whatever the flags say, the patch step must be reached.
        depth = job.definition.steps.index(patches.step_of(job)) + 1
        limits = SearchLimits(depth, max(depth, tree.flags.max_depth or depth + _REVISIONS))
        limits = limits if _uses_feedback(job) else limits._replace(max_backtracks=_RESTARTS)
    steps = RepairSteps(writer_for, tree.size.generate, tree.flags.step_method, tree.step_technique)
    return await tree.explore(ctx, root, steps, limits, RepairExpander, tried)


class RepairSteps(Stepwise):
    """Each probe and patch takes a call of its own. A model that infills is given its causes."""

    def count(self, job: Job, step: Step) -> int:
        cheap = step.proof == "patch" and infill.suits_all(job)
        return self.generate if cheap else super().count(job, step)

    def proposers(
        self, job: Job, request: ExpansionRequest, step: Step, model: ModelRef, slots: list[int]
    ) -> list[Proposer]:
        if infill.suits(job, model) and not self.technique_for(step):
            if step.proof == "citation":
                return [partial(infill.next_suspects, request=request, step=step, n=len(slots))]
            if step.proof == "patch":
                attempt = partial(infill.attempt, parent=request.parent, step=step, model=model)
                return [partial(attempt, number=len(request.tried) + n + 1) for n in slots]
        return super().proposers(job, request, step, model, slots)

    def technique_for(self, step: Step) -> Technique | None:
        return None if step.proof == "patch" else self.technique

    def samples(self, step: Step, model: ModelRef) -> bool:
        return step.proof in ("probe", "patch") or super().samples(step, model)


class RepairExpander(StepExpander):
    """With a check, only a verified patch is an answer, and a failed one is revised."""

    def next_step(self, job: Job, trajectory: Trajectory) -> Step | None:
        last, task = trajectory.path[-1] if trajectory.path else None, job.definition
        if last and verdict_of(last) and not is_verified(last):
            return task.step(last.kind)
        step = super().next_step(job, trajectory)
        if step and all(profile.tool_style == "basic" for profile in job.profiles):
            # Such a model's probes refute true causes, and its talk of a suspect only misleads.
            named_by_code = job.verifier and last and last.model is None
            if named_by_code or step.proof == "probe":
                return task.patch_step or step
        return step

    def status(self, job: Job, trajectory: Trajectory, *, solved: bool, deepest: bool) -> Status:
        if not job.verifier:
            return super().status(job, trajectory, solved=solved, deepest=deepest)
        verdict = verdict_of(trajectory.path[-1])
        if verdict and verdict.verified:
            return Status.GOAL
        if verdict and not verdict.progress and not _uses_feedback(job):
            return Status.DEAD
        return Status.OPEN if self.next_step(job, trajectory) and not deepest else Status.DEAD

    def state(self, job: Job, trajectory: Trajectory) -> str:
        last = trajectory.path[-1]
        return (last.snapshot or "") if verdict_of(last) else super().state(job, trajectory)


def _uses_feedback(job: Job) -> bool:
    return any(profile.uses_feedback for profile in job.profiles)
