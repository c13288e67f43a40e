"""Holding any technique's answer to the caller's `verifier` and `output_type`."""

from contextlib import suppress

from mullover.context import Context, Technique
from mullover.context.selection import answer_verdict, is_answer
from mullover.core.check import Verdict
from mullover.core.thought import Thought, id_order, verdict_data
from mullover.runtime.deliverable import deliverable, json_in
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.verification.verifier import Candidate

_SHORT = 80  # characters of an answer that is also the result's `final`
_MOST_SHOWN = 4
_prompt = prompts_beside(__file__)


async def until_verified(ctx: Context, problem: Thought, technique: Technique) -> Thought:
    """Run the technique. While code rejects the answer, ask for a correction, and then escalate."""
    job, retries = ctx.job, ctx.job.requirements.retries
    found = await verified(ctx, await technique(ctx, problem))
    escalations = [((model,), 1 + retries) for model in job.escalation]
    for workers, tries in [(job.workers, retries), *escalations]:
        for variant in range(1, 1 + tries):
            if any(verdict.verified for _, verdict in _checked(ctx)):
                break
            if not is_answer(corrected := await _correct(ctx, problem, found, workers, variant)):
                break  # as after a refusal, when asking the same model again is no use
            found = corrected
    # The technique's own choice wins a tie, and else the latest does.
    ranked = sorted(_checked(ctx), key=lambda pair: (pair[1].progress, pair[0].id == found.id))
    return ranked[-1][0] if ranked else found


async def verified(ctx: Context, thought: Thought) -> Thought:
    """Return the answer without its reasoning, as a thought that holds the verdict on it."""
    if answer_verdict(thought) or not is_answer(thought):
        return thought
    answer, author = ctx.answer(thought), None
    text = deliverable(answer.text)
    if ctx.job.requirements.output_schema:
        text, author = await _as_json(ctx, thought, answer.text)
    verdict = await ctx.verify(Candidate(answer=text))
    assert verdict
    is_short = len(text) <= _SHORT and "\n" not in text
    data = verdict_data(verdict) | {"answer": text if is_short else answer.final}
    return ctx.add(thought, "answer", text, action="verify", model=author, data=data)


async def _correct(
    ctx: Context, problem: Thought, last: Thought, workers: tuple[ModelRef, ...], variant: int
) -> Thought:
    """Ask again, with the latest rejections. The technique has done its thinking by now."""
    job, rejected = ctx.job, {thought.text: verdict for thought, verdict in _checked(ctx)}
    text = _prompt("rejected", problem=problem.text, rejected=[*rejected.items()][-_MOST_SHOWN:])
    ratio = job.ratio if workers == job.workers else None
    ctx = ctx.with_job(workers=workers, ratio=ratio, variant=variant)
    again = ctx.pose(last if is_answer(last) else problem, text)
    technique = job.techniques["react" if job.tools.own else "direct"]
    return await verified(ctx, await technique(ctx, again))


async def _as_json(ctx: Context, thought: Thought, text: str) -> tuple[str, str | None]:
    """Return the JSON in an answer. If there is none, have a model write it, and name that too."""
    if found := json_in(text):
        return found, None
    with suppress(ParseError):
        schema = ctx.job.requirements.strict_schema
        reply = await ctx.ask(thought, _prompt("as_json", answer=text), schema=schema)
        return json_in(reply.value) or reply.value, reply.model
    return text, None


def _checked(ctx: Context) -> list[tuple[Thought, Verdict]]:
    """Return each answer that code has checked, oldest first."""
    thoughts = sorted(ctx.thoughts(), key=lambda thought: id_order(thought.id))
    return [(thought, verdict) for thought in thoughts if (verdict := answer_verdict(thought))]
