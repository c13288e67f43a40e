"""One call that goes straight to a patch. Every technique ends in this when there is a check."""

from mullover.context import Context
from mullover.context.selection import last_verdict
from mullover.core.thought import Thought
from mullover.repair import infill, patches
from mullover.repair.proofs import writer_for
from mullover.search.proposers.request import ExpansionRequest


async def attempt_patch(ctx: Context, parent: Thought) -> Thought:
    """Ask for a patch, and verify it."""
    job, model, step = ctx.job, ctx.job.lead, patches.step_of(ctx.job)
    if infill.suits(job, model):
        return (await infill.attempt(ctx, parent, step, model, job.variant))[0]
    if (first := job.definition.steps[0]).proof == "citation":
        # It skips the earlier steps, so it states the first one's result along with its own.
        step = step.model_copy(update={"fields": dict([*first.fields.items()][:1]) | step.fields})
    return (await writer_for(ctx, ExpansionRequest(parent), step, model, [job.variant]).write())[0]


async def as_patch(ctx: Context, answer: Thought) -> Thought:
    """Turn any technique's answer into a patch with a verdict."""
    if last_verdict(ctx.trajectory(answer).path):
        return answer
    if answer.snapshot and answer.snapshot != ctx.job.failure.tree:  # it made the edits itself
        step, fields = patches.step_of(ctx.job), {"model": answer.model, "calls": ()}
        return await patches.submit(ctx, answer, step, answer.text, answer.snapshot, **fields)
    return await attempt_patch(ctx, answer)
