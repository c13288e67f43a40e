"""One call: the baseline that every other technique has to beat."""

from mullover.core.thought import Thought
from mullover.runtime.context import Context
from mullover.search.ends import first_try
from mullover.search.job import Job, user
from mullover.techniques.method import Method


async def direct(job: Job, method: Method, ctx: Context, problem: Thought) -> Thought:
    if job.case.check:
        return await first_try(ctx, job, problem)
    question = user(job.definition.render("direct"))
    said = await job.ask(ctx, job.workers[0], problem.text, [question], str.strip)
    return ctx.add(problem, "answer", said.value, model=said.model)
