"""Chain of thought (Wei et al., 2022), with its arithmetic recomputed and its gaps noted."""

import re
from contextlib import suppress
from typing import Any

from pydantic import Field

from mullover.core import arithmetic
from mullover.core.model import Message
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.runtime.replies import Unreadable
from mullover.search import word_problems
from mullover.search.context import Context, user
from mullover.tasks import quantities
from mullover.techniques.base import Builtin

STAGES = ("Analyse", "Plan", "Work", "Check", "Conclude")
_FLAWED = 0.2
_NUMBER = r"-?\d+(?:,\d{3}(?!\d))*(?:[./]\d+)?"


class Cot(Builtin):
    persona: str = ""
    """Who the model is to reason as."""
    steps: int | None = Field(None, ge=1, le=50)
    """How many numbered steps the working is to have."""
    repairs: int = Field(1, ge=0, le=10)
    """How often a chain with wrong arithmetic is sent back."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        if word_problems.suits(ctx, problem) and not (self.persona or self.steps):
            return await self._by_example(ctx, problem)
        # Headings lead a small model into essays about the problem, so it just numbers its steps.
        stages = () if ctx.job.lead.abilities.small else STAGES
        turns = [user(ctx.prompt("cot", persona=self.persona, steps=self.steps, stages=stages))]
        chain, wrong = await _reason(ctx, problem, turns)
        flagged = list(wrong)
        with ctx.until_spent(), suppress(Unreadable):
            for _ in range(self.repairs):
                if wrong:
                    turns.append(Message(role="assistant", content=chain.text))
                    turns.append(user(ctx.prompt("recompute", wrong=wrong)))
                    chain, wrong = await _reason(ctx, chain, turns)
                    flagged += [mistake for mistake in wrong if mistake not in flagged]
        return ctx.report(chain, arithmetic=flagged, gaps=self._gaps(chain.text, stages))

    async def _by_example(self, ctx: Context, problem: Thought) -> Thought:
        """Told of a slip, a small model makes it again. So it goes on from the corrected line."""
        example = [
            user(ctx.prompt("example")),
            Message(role="assistant", content=ctx.prompt("example_chain")),
        ]
        shown: dict[str, Any] = {"example": example, "room": word_problems.ROOM}
        chain, wrong = await _reason(ctx, problem, [], **shown)
        flagged = list(wrong)
        with ctx.until_spent(), suppress(Unreadable):
            for _ in range(self.repairs * ctx.job.lead.abilities.prefill):
                if sound := arithmetic.up_to_first_mistake(chain.text):
                    chain, wrong = await _reason(ctx, chain, [], prefill=sound, **shown)
                    flagged += [mistake for mistake in wrong if mistake not in flagged]
        chain = chain if wrong else word_problems.vetted(ctx, chain, chain.text)
        return ctx.report(chain, arithmetic=flagged, gaps=[])

    def _gaps(self, chain: str, stages: tuple[str, ...]) -> list[str]:
        headings = re.findall(r"^(?:[^\w\n]|\d)*+(\w{4})", chain.replace("Analyz", "Analys"), re.M)
        gaps = [
            f"there is no {stage!r}"
            for stage in stages
            if stage[:4] not in map(str.title, headings)
        ]
        numbered = len(re.findall(r"^[^\w\n]*(?:step )?\d+[.):] ", chain, re.M | re.I))
        if self.steps and numbered < self.steps:
            gaps.append(f"it has {numbered} numbered steps of {self.steps}")
        final = arithmetic.canonical(replies.final_answer(chain) or "").partition(" ")[0]
        numbers = list(map(arithmetic.canonical, re.findall(_NUMBER, chain)))
        if numbers.count(final) == 1 < len(numbers):
            gaps.append(f"the answer {final} appears nowhere in the working")
        return gaps


async def _reason(
    ctx: Context, parent: Thought, turns: list[Message], prefill: str = "", **how: Any
) -> tuple[Thought, list[str]]:
    """A chain, and what is wrong with its arithmetic."""
    said = await ctx.ask(parent, turns, str, prefill=prefill, **how)
    text = (prefill + said.value).strip()
    data = {"answer": quantities.result_of(text)} if "example" in how else {}
    chain = ctx.add(parent, "answer", text, model=said.model, data=data)
    wrong = [mistake.correction for mistake in arithmetic.mistakes(chain.text)]
    return ctx.assess(chain, _FLAWED, "check", "; ".join(wrong)) if wrong else chain, wrong
