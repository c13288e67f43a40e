"""Tree of Thoughts (Yao et al., 2023), with checks ahead of judges."""

from mullover.core.thought import Thought
from mullover.runtime.context import Context
from mullover.search.driver import search
from mullover.search.ends import finish, first_try, reproduce
from mullover.search.grower import Grower
from mullover.search.job import Job
from mullover.search.policies.base import Node, Shape, Status
from mullover.search.policies.beam import Beam
from mullover.search.standing import is_verified
from mullover.techniques.method import Method


async def tree(job: Job, method: Method, ctx: Context, problem: Thought) -> Thought:
    if job.repository and not job.case.check and job.task.name == "debug":
        job, problem = await reproduce(ctx, job, problem)

    tried = []
    if job.case.check:
        quick = await first_try(ctx, job, problem)
        if is_verified(quick):
            return await finish(ctx, job, quick)
        ctx.progress("The first try did not pass. Opening the tree.")
        tried = [quick] if quick.score else []

    grower = Grower(job, method.n_generate, method.method_generate, method.max_depth)
    # A small model's tries are cheap and mostly wrong, so it is the budget that ends them.
    shape = Shape(method.n_select, method.n_evaluate, setbacks=30 if job.small else 3)
    policy = Beam(Node(problem.id, 0, Status.OPEN, ""), shape, ctx.random())
    winner = await search(ctx, grower, policy, problem, tried)
    return await finish(ctx, job, winner) if winner else problem
