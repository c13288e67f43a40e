"""One try at an answer, whatever technique wants it: words, or with a check, a patch."""

from mullover.context import Context, Technique, user
from mullover.context.selection import is_answer, last_verdict
from mullover.core.errors import ConfigError
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime.replies import ParseError
from mullover.search.proposers import narrow, open_ended, patches
from mullover.search.proposers.order import ExpansionRequest


async def candidate(ctx: Context, parent: Thought, question: str = "") -> Thought:
    """One call that answers the problem, in the light of the thoughts that led to `parent`."""
    if ctx.job.checked:
        return await patch(ctx, parent)
    said = await ctx.ask(parent, [user(question, closing(ctx, parent))])
    return ctx.add(parent, "answer", said.value, model=said.model)


def closing(ctx: Context, thought: Thought) -> str:
    """How to end an answer. A small model would put "Answer:" under a letter, too."""
    asks = any(sign in "?0123456789" for sign in ctx.trajectory(thought).problem)
    return ctx.prompt("direct", may_be_short=asks or not ctx.job.lead.abilities.small)


async def patch(ctx: Context, parent: Thought) -> Thought:
    """One call that goes straight to a patch, and what the check makes of that."""
    job, seat = ctx.job, ctx.job.lead
    step = job.definition.patch_step
    assert step, "a task is given one whenever there is a check"
    if job.narrowly(seat):
        return (await narrow.mend(ctx, parent, step, seat, attempt=job.variant))[0]
    if job.definition.steps[0].proof == "citation":
        # It skips the earlier steps, so it states the first one's finding along with its own.
        finding = dict(list(job.definition.steps[0].fields.items())[:1])
        step = step.model_copy(update={"fields": finding | step.fields})
    return (await open_ended.propose(ctx, ExpansionRequest(parent), step, seat, [job.variant]))[0]


async def attempt(technique: Technique, ctx: Context, problem: Thought) -> Thought:
    """What a technique comes to. With a check, that is turned into a patch and checked."""
    try:
        found = await technique(ctx, problem)
    except ParseError as why:
        ctx.warn(f"A model gave no usable reply. {why}")
        return problem
    if not isinstance(found, Thought):
        raise ConfigError(f"A technique returned {headline(repr(found))}. Return a Thought.")
    job, step = ctx.job, ctx.job.definition.patch_step
    if not (job.checked and step and is_answer(found)):
        return found
    if last_verdict(ctx.trajectory(found).path):
        return found
    if found.snapshot and found.snapshot != job.case.tree:  # it made the edits itself
        return await patches.submit(
            ctx, found, step, found.text, found.snapshot, model=found.model, calls=()
        )
    return await patch(ctx, found)


async def aside(ctx: Context, parent: Thought, text: str, technique: Technique) -> Thought:
    """The answer to a part of the problem. The technique sees that text, and no thought before."""
    ctx = ctx.about(aside=True)
    return await technique(ctx, ctx.pose(parent, text, part=True))
