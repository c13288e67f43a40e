"""The tree of causes: each is probed, and each that survives gets an attempt of its own."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from mullover.agent.state import AgentState
from mullover.context import Context, user
from mullover.context.output import Reply
from mullover.core.thought import Thought
from mullover.repair import attempt, probes, summary
from mullover.repair.attempt import Attempt, AttemptLimits
from mullover.repair.probes import Cause
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside

_prompt = prompts_beside(__file__)


class Causes(Reply):
    feedback = 'Give "causes": a list of objects, each with its "cause" and "command".'

    causes: list[Cause] = Field(min_length=1)


async def search(
    ctx: Context, problem: Thought, failed: Sequence[Attempt], most: int, limits: AttemptLimits
) -> Attempt | None:
    """Return the first attempt that passes, if one does."""
    job, first = ctx.job, ctx.job.definition.steps[0]
    # Each has had its cause named and tested for it, and several run at once.
    limits = AttemptLimits(max(limits.checks - 1, 1), max(limits.turns // 2, 2))
    shared = Attempt.after(failed, job, problem, job.lead, limits)
    lessons = summary.of(job, [one.lesson for one in failed], shared.test)
    asking = ctx.scope()
    hints = [_prompt("hint", hint=hint) for hint in asking.hints()]
    question = user(lessons, *hints, _prompt("causes", most=most))
    try:
        reply = await asking.ask(problem, [question], Causes)
    except ParseError as why:
        ctx.warn(f"{job.lead.name} named no cause. {why}")
        return None

    causes = list({one.cause.casefold(): one for one in reply.value.causes}.values())[:most]
    fields = {"model": reply.model, "calls": reply.calls}
    kind = first.name if first.proof == "citation" else "cause"
    thoughts = [ctx.add(problem, kind, one.cause, **fields) for one in causes]
    conversation = (question, *reply.turns[:-1], reply.message.model_copy(update={"shared": True}))
    told = attempt.instructions(job, limits, has_test=bool(shared.test))

    async def pursue(branch: Context, number: int) -> Attempt | None:
        cause, tree = causes[number], shared.state.tree
        assert tree
        probe = await probes.run(branch, thoughts[number], cause, tree)
        if probe.score == 0:
            return None
        state = AgentState(conversation, tree).fork(
            _prompt("pursue", cause=cause.cause, probe=probe.text), told
        )
        own = Attempt(problem, models[number], limits, state, probe, shared.test, cause.cause)
        own.hints_taken = len(hints)
        return await own.run(branch)

    models = job.assign(len(causes), mix=first.mix)
    async with ctx.branches() as branches:
        for number in range(len(causes)):
            branches.start(partial(pursue, number=number))
        async for pursued in branches:
            if pursued and pursued.passed:
                return pursued  # type: ignore[no-any-return]
    return None
