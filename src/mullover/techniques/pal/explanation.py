"""Words for a computed result. They cost a call only where the program printed none."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mullover.context import Context
from mullover.core.budget import Exhausted
from mullover.core.thought import Thought
from mullover.domains.math.arithmetic import numbers
from mullover.runtime.answers import final_answer
from mullover.runtime.replies import ParseError, code_blocks
from mullover.tasks.templates import prompts_beside

_SENTENCE = 5  # words
_prompt = prompts_beside(__file__)


def is_wanted(ctx: Context) -> bool:
    """Whether a strong model writes, and a person will read this very answer."""
    job = ctx.job
    is_read = not (
        job.sample or job.subproblem or job.wants_patch or job.requirements.checks_answer
    )
    return is_read and not job.lead.profile.is_guided


async def explained(ctx: Context, program: Thought, computed: Thought) -> Thought:
    """Return the answer with words before it, or as it is if none can be had that agree with it."""
    if len(re.findall(r"[^\W\d]{2,}", computed.text)) >= _SENTENCE:
        return computed
    question = _prompt("explain", program=program.text, output=computed.text)
    with suppress(ParseError), _if_affordable():
        reply = await ctx.ask(computed, question, free_retries=0)
        if _agrees(reply.value, computed.data["answer"]):
            text = f"{reply.value}\n\n{computed.text}"
            return ctx.add(computed, "answer", text, model=reply.model, data=computed.data)
        ctx.warn("The explanation was left out, as it did not state the computed result.")
    return computed


@contextmanager
def _if_affordable() -> Iterator[None]:
    """The problem is solved, so a limit that leaves no call for the words does not end the run."""
    try:
        yield
    except Exhausted as spent:
        if spent.reason == "cancelled":
            raise


def _agrees(words: str, value: str | None) -> bool:
    """Whether it is prose that states the value, and marks no other as the answer."""
    if code_blocks(words) or not value:
        return not code_blocks(words)
    marked = final_answer(words) if re.search(r"(?i)answer|boxed|답", words) else None
    return all(_states(text, value) for text in filter(None, (words, marked)))


def _states(text: str, value: str) -> bool:
    if figures := numbers(value):
        return set(figures) <= set(numbers(text))
    return bool(re.search(rf"(?<![a-z]){re.escape(value)}(?![a-z])", text, re.I))
