"""One try at an answer, for any technique: words or, where one is wanted, a patch."""

from mullover.context import Context, user
from mullover.core.thought import Thought
from mullover.repair.one_call import attempt_patch
from mullover.tasks.templates import prompts_beside

_prompt = prompts_beside(__file__)


async def answer_once(ctx: Context, parent: Thought, question: str = "") -> Thought:
    """Answer the problem in one call, in the light of the thoughts that led to `parent`."""
    if ctx.job.wants_patch:
        return await attempt_patch(ctx, parent)
    reply = await ctx.ask(parent, [user(question, closing(ctx, parent))])
    return ctx.add(parent, "answer", reply.value, model=reply.model)


def closing(ctx: Context, thought: Thought) -> str:
    """Say how to end an answer. A guided model would put "Answer:" under a letter, too."""
    asks = any(sign in "?0123456789" for sign in ctx.trajectory(thought).problem)
    return _prompt("closing", may_be_short=asks or ctx.job.lead.profile.prompt_style != "guided")
