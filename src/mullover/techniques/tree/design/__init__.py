"""The task `design` on a strong model: ten calls, which end in a document.

1. Read the repository, if there is one (up to four calls). The reader, who alone has seen all
   that code, also drafts a design of its own, which steps 4 and 5 draw on.
2. List the requirements. They add up, so nothing judges them.
3. Propose rival architectures, and review them side by side. The best wins, with its objections.
4. Work the winner out, in the task's other steps, and check that against the code.
5. Write the document, which answers each objection or carries it as a risk.
"""

from dataclasses import replace

from mullover.context import Context
from mullover.context.job import Job
from mullover.core.budget import Budget
from mullover.core.thought import Thought
from mullover.search import driver
from mullover.search.expander import StepExpander
from mullover.search.proposers.stepwise import Stepwise
from mullover.search.tree import SearchLimits, TreeSearch
from mullover.tasks.definition import Size
from mullover.tasks.task import is_builtin
from mullover.techniques.tree.design import review, steps
from mullover.techniques.tree.design.document import write_document
from mullover.techniques.tree.design.dossier import Dossier
from mullover.techniques.tree.design.sizes import LEAST_CONTEXT
from mullover.techniques.tree.design.survey import Survey

_ARCHITECTURES = 3
_WORK_SHARE = 0.75
"""Of the tokens and the cost. The rest is for the document, whose prompt is the longest."""
_DOCUMENT_TOKENS = 20_000
"""The least that is kept for it. The ledger reserves a token for each byte of a prompt."""
_DOCUMENT_CALLS = 2
"""It takes about as long as two other calls."""


def applies(job: Job) -> bool:
    """Whether this is the built-in task, with writers that can hold and write a long text."""
    profiles = [model.profile for model in job.writers]
    able = all(not p.bounded_replies and p.context >= LEAST_CONTEXT for p in profiles)
    return able and is_builtin(job.task, "design")


async def design(ctx: Context, problem: Thought, search: TreeSearch) -> Thought:
    survey = Survey(ctx.job, problem)
    # What a caller demands of the answer is for the document, and not for the steps before it.
    free = ctx.with_job(requirements=ctx.job.requirements.for_subproblem())
    work = free.scope(_share(ctx), reserve_calls=_DOCUMENT_CALLS)
    with ctx.until_spent():
        await survey.read(work)
        await _work_out(survey.informing(work), problem, search, Dossier.of(work, problem))
    dossier = Dossier.of(work, problem)
    with ctx.until_spent():
        return await write_document(ctx, dossier, survey)
    return dossier.last


async def _work_out(ctx: Context, problem: Thought, search: TreeSearch, read: Dossier) -> None:
    ctx, problem = await search.prepare(ctx, problem)
    requirements = await steps.list_requirements(ctx, problem)
    chosen = await _choose(ctx, requirements, search)
    so_far = Dossier.of(ctx, problem, chosen)
    detailed = await steps.work_out(ctx, replace(so_far, thoughts=read.thoughts + so_far.thoughts))
    await review.check(ctx, Dossier.of(ctx, problem, detailed))


async def _choose(ctx: Context, requirements: Thought, search: TreeSearch) -> Thought:
    """Search over the architectures and, if `--max-depth` says so, over the steps after them."""
    flags, judge = search.flags, ctx.job.judge
    size = Size(generate=flags.n_generate or _ARCHITECTURES, evaluate=flags.n_evaluate or 1)
    strategy = Stepwise(steps.Writer, size.generate, flags.step_method, search.step_technique)
    compares = flags.method_evaluate == "value" and (not judge or judge.profile.can_judge)
    depth = (flags.max_depth or 2) - len(ctx.trajectory(requirements).path)
    limits = SearchLimits(depth, depth, max_backtracks=0)
    policy = replace(search, size=size).new_policy(ctx, requirements, limits)
    expander = (review.Comparison if compares else StepExpander)(strategy, search.by_vote(ctx.job))
    return await driver.search(ctx, expander, policy, requirements, depth) or requirements


def _share(ctx: Context) -> Budget:
    """Return what may be spent before the document."""
    whole = ctx.share(1)
    tokens, cost = whole.max_tokens, whole.max_cost
    return Budget(
        max_tokens=tokens and max(0, min(int(tokens * _WORK_SHARE), tokens - _DOCUMENT_TOKENS)),
        max_cost=cost and cost * _WORK_SHARE,
    )
