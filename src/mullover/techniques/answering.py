"""One try at an answer, for any technique: words or, where one is wanted, a patch."""

from mullover.context import Context, user
from mullover.core.thought import Thought
from mullover.repair.one_call import attempt_patch
from mullover.tasks.templates import prompts_beside
from mullover.techniques.verifying import verified

_prompt = prompts_beside(__file__)


async def answer_once(ctx: Context, parent: Thought, question: str = "") -> Thought:
    """Answer the problem in one call, in the light of the thoughts that led to `parent`."""
    if ctx.job.wants_patch:
        return await attempt_patch(ctx, parent)
    required = ctx.job.requirements
    turns = [turn for turn in [user(question, closing(ctx, parent))] if turn.content]
    reply = await ctx.ask(parent, turns, schema=required.strict_schema)
    answer = ctx.add(parent, "answer", reply.value, model=reply.model)
    return await verified(ctx, answer) if required.has_verifier else answer


def closing(ctx: Context, thought: Thought) -> str:
    """Say how to end an answer. A guided model would put "Answer:" under a letter, too."""
    if ctx.job.requirements.system and not (ctx.job.sample or ctx.job.subproblem):
        return ""  # The caller has said how to answer.
    asks = any(sign in "?0123456789" for sign in ctx.trajectory(thought).problem)
    may_be_short = asks or not ctx.job.lead.profile.is_guided
    # An answer that a program reads has been given its form already.
    return _prompt("closing", may_be_short=may_be_short and not ctx.job.requirements.checks_answer)
