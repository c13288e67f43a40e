"""The main job: find the cheapest patch that passes the check.

`baseline.collect_context` has run the check on the untouched code, and ranked the suspects.

    1. Brief the model: the failure, the failing test and the top suspects.
    2. Let it make an attempt, in which the check runs after every edit.
    3. Audit a patch that passes. Doubts go back to the model once, with their evidence.
    4. If the attempt fails, start afresh with a summary, on the next `--escalate` model if there
       is one. That model also gets its turn at a patch that is still doubted.
    5. If those fail too, probe several causes, and make an attempt at each one that survives.

It stops at the first patch that passes with no doubt. Without a failing check, an attempt first
writes a test that reproduces the symptom, and the project's existing suite guards the patch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.selection import best_so_far, is_verified
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.localization.briefing import briefing
from mullover.repair import by_steps, causes, infill, regression, reproducer
from mullover.repair.attempt import Attempt, AttemptLimits
from mullover.repair.suite import with_suite
from mullover.runtime.pool import ModelRef
from mullover.search.tree import TreeSearch


@dataclass(frozen=True)
class RepairSettings:
    limits: AttemptLimits
    causes: int
    """The most causes to probe."""
    search: TreeSearch
    """The search of a model that infills."""
    max_mutations: int


async def repair(ctx: Context, problem: Thought, settings: RepairSettings) -> Thought | None:
    """Return the verified patch or else the best one, or the reason for giving up."""
    ctx = await with_suite(ctx)
    ctx = ctx.with_job(briefing=await _briefing(ctx, problem))
    last = await _escalate(ctx.scope(), problem, settings)
    while len((later := ctx.scope()).hints()) > last.hints_taken:  # from `resume --hint`
        if last.passed and not ctx.job.is_last_task:
            break  # Another patch here would void all that the later tasks have paid for.
        await _follow_hint(later, last)
    if last.passed and last.test and not ctx.job.suite_is_check:
        ctx.warn(reproducer.CAUTION)
    best = last.ending or best_so_far(ctx.thoughts(), ctx.lineage)
    if best and not last.ending and is_verified(best):
        ctx.warn(
            "A patch passed the check, but the model had not finished it within its limits. "
            "To audit it, pass it to `mullover verify`."
        )
    return best


async def _follow_hint(ctx: Context, attempt: Attempt) -> None:
    """Go on with the attempt. A patch that had passed stays, unless another one passes."""
    earlier, hint = attempt.ending if attempt.passed else None, ctx.hints()[-1]
    await attempt.run(ctx)
    if earlier and not attempt.passed:
        why = f" The model gave up: {headline(attempt.ending.text, 600)}" if attempt.ending else ""
        ctx.warn(f'The hint "{headline(hint)}" came to nothing, so the earlier patch stayed.{why}')
        attempt.ending = earlier


async def _briefing(ctx: Context, problem: Thought) -> str:
    job, ladder = ctx.job, _ladder(ctx.job)
    size = min(model.profile.briefing_size for model in _without_infill(job, ladder) or ladder)
    failure = job.failure
    text = briefing(failure.localization, size, failure.baseline, job.code.snapshot.subfolder)
    return "\n\n".join(filter(None, [text, await regression.culprit(ctx, problem)]))


async def _escalate(ctx: Context, problem: Thought, settings: RepairSettings) -> Attempt:
    """Spend more only after a failure. Return the attempt that ended the work."""
    job, ladder = ctx.job, _ladder(ctx.job)
    failed: list[Attempt] = []
    for number, model in enumerate(ladder):
        if failed:
            ctx.progress(f"That attempt fell short. Starting afresh on {model.name}.")
        attempt = Attempt.after(failed, job, problem, model, settings.limits)
        if infills := infill.suits(job, model):
            scope, later = ctx.scope(), ladder[number + 1 :]
            attempt.adopt(scope, await _by_infill(scope, problem, model, settings, later))
        else:
            await attempt.run(ctx.scope())
        failed.append(attempt)
        is_clean = attempt.passed and not attempt.doubts(ctx)
        # A small model cannot answer a doubt, so the next model does, even without `--escalate`.
        if is_clean or (attempt.ending and not (job.escalation or infills)):
            break

    if passed := [attempt for attempt in reversed(failed) if attempt.passed]:
        return min(passed, key=lambda attempt: attempt.doubts(ctx))
    if failed[-1].gave_up:
        return failed[-1]
    if not (models := _without_infill(job, job.escalation[-1:] or job.workers)):
        return failed[-1]
    ctx.progress("No attempt passed. Probing several causes.")
    ctx = ctx.with_job(workers=models, ratio=job.ratio if models == job.workers else None)
    return await causes.search(ctx, problem, failed, settings.causes, settings.limits) or failed[-1]


def _ladder(job: Job) -> list[ModelRef]:
    """Return the model of each attempt before the causes are probed."""
    if job.escalation or infill.suits_all(job):
        return [job.lead, *job.escalation]
    return [job.lead, *job.assign(1, job.variant + 1)]


def _without_infill(job: Job, models: Sequence[ModelRef]) -> tuple[ModelRef, ...]:
    return tuple(model for model in models if not infill.suits(job, model))


async def _by_infill(
    ctx: Context,
    problem: Thought,
    model: ModelRef,
    settings: RepairSettings,
    later: Sequence[ModelRef],
) -> Thought | None:
    """A small model rewrites suspects that code names, and code tries mutations."""
    workers = (
        ctx.job.workers if infill.suits_all(ctx.job) and model in ctx.job.workers else (model,)
    )
    ctx = ctx.with_job(workers=workers, ratio=None, briefing="")
    tries = settings.limits.checks if later else None
    challenger = next((other for other in later if other.profile.can_judge), None)
    return await by_steps.repair(
        ctx, problem, settings.search, settings.max_mutations, tries, challenger
    )
