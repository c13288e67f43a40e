"""Holding any technique's answer to the caller's `verifier` and `output_type`."""

import json
import re
from contextlib import suppress

from mullover.context import Context, Technique
from mullover.context.selection import answer_verdict, is_answer, is_verified
from mullover.core.thought import Thought, id_order, verdict_data
from mullover.runtime import replies
from mullover.runtime.answers import final_answer
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.verification.verifier import Candidate

_LABEL = re.compile(r"^(?:#+ )?(\*\*)?(?:final )?answer(?(1)(?::\*\*|\*\*:)|:)", re.I | re.M)
_BOLD_LINE = re.compile(r"^\*\*((?:final )?answer: .+)\*\*$", re.I | re.M)
_CODE = re.compile(r"(```+)[^\n`]*\n((?:(?!^\1).)*)\n\1|`([^`\n]+)`", re.S | re.M)
_SHORT = 80  # characters of a value that is also the result's `final`
_MOST_SHOWN = 4
_prompt = prompts_beside(__file__)


async def until_verified(ctx: Context, problem: Thought, technique: Technique) -> Thought:
    """Run the technique. If code rejects its answer, send that back, and then escalate."""
    job, retries = ctx.job, ctx.job.requirements.retries
    found = await verified(ctx, await technique(ctx, problem))
    corrections = [job.workers] * retries if _rejected(ctx) else []
    corrections += [(model,) for model in job.escalation for _ in range(retries + 1)]
    # The technique has done its thinking, and a correction needs only its tools.
    correct = job.techniques["react" if job.tools.own else "direct"]
    for number, workers in enumerate(corrections, 1):
        if is_verified(found):
            break
        ratio = job.ratio if workers == job.workers else None
        again = ctx.with_job(workers=workers, ratio=ratio, variant=number)
        rejected = [(t.text, answer_verdict(t)) for t in _rejected(ctx)[-_MOST_SHOWN:]]
        text = _prompt("rejected", problem=problem.text, rejected=rejected)
        parent = found if is_answer(found) else problem
        found = await verified(again, await correct(again, again.pose(parent, text)))
    return found if is_verified(found) else max(_rejected(ctx)[::-1], key=_progress, default=found)


async def verified(ctx: Context, thought: Thought) -> Thought:
    """Return the answer without its reasoning, as a thought that holds the verdict on it."""
    if answer_verdict(thought) or not is_answer(thought):
        return thought
    answer, author = ctx.answer(thought), None
    text = deliverable(answer.text)
    if (schema := ctx.job.requirements.output_schema) and not _is_json(text):
        text, author = await _as_json(ctx, thought, answer.text, schema.get("properties", ()))
    verdict = await ctx.verify(Candidate(answer=text))
    assert verdict
    final = text if len(text) <= _SHORT and "\n" not in text else final_answer(text)
    data = verdict_data(verdict) | {"answer": final}
    return ctx.add(thought, "answer", text, action="verify", model=author, data=data)


def deliverable(text: str) -> str:
    """Return what follows the last "Answer:" that starts a line, or else all, letter for letter."""
    text = _BOLD_LINE.sub(r"\1", text.strip())
    if not _CODE.fullmatch(text):
        labels = [m for m in _LABEL.finditer(text) if text.count("```", 0, m.start()) % 2 == 0]
        text = (text[labels[-1].end() :].strip() if labels else "") or text
    code = _CODE.fullmatch(text)
    return code[2] or code[3] or text if code else text


async def _as_json(
    ctx: Context, thought: Thought, text: str, keys: list[str]
) -> tuple[str, str | None]:
    """Return the JSON in an answer. If there is none, have a model write it, and name that too."""
    with suppress(ParseError):
        return json.dumps(replies.json_object(text, keys), ensure_ascii=False), None
    with suppress(ParseError):
        schema = ctx.job.requirements.strict_schema
        reply = await ctx.ask(thought, _prompt("as_json", answer=text), deliverable, schema=schema)
        return reply.value, reply.model
    return text, None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _progress(thought: Thought) -> float:
    verdict = answer_verdict(thought)
    return verdict.progress if verdict else 0


def _rejected(ctx: Context) -> list[Thought]:
    """Return each distinct answer that code has rejected, oldest first."""
    thoughts = sorted(ctx.thoughts(), key=lambda thought: id_order(thought.id))
    failed = (t for t in thoughts if answer_verdict(t) and not is_verified(t))
    return list({thought.text: thought for thought in failed}.values())
