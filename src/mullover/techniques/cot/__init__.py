"""Chain of thought (Wei et al., 2022), with its gaps noted and a small model's sums checked."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic import Field

from mullover.context import Context, user
from mullover.core.model import Message
from mullover.core.thought import Thought
from mullover.domains.math import arithmetic, solving, word_problems
from mullover.runtime.answers import final_answer
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.base import Builtin

_STAGES = ("Analyse", "Plan", "Work", "Check", "Conclude")
_FLAWED = 0.2
_NUMBER = r"-?\d+(?:,\d{3}(?!\d))*(?:[./]\d+)?"
_prompt = prompts_beside(__file__)


class Cot(Builtin):
    persona: str = ""
    """Who the model is to reason as."""
    steps: int | None = Field(None, ge=1, le=50)
    """How many numbered steps the working is to have."""
    repairs: int = Field(1, ge=0, le=10)
    """How often a small model's chain with wrong arithmetic is sent back."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        if solving.needs_guidance(ctx, problem) and not (self.persona or self.steps):
            return await self._by_example(ctx, problem)
        # Headings lead a guided model into essays about the problem, so it just numbers its steps.
        profile = ctx.job.lead.profile
        stages = () if profile.is_guided or profile.thinks else _STAGES
        form = {"steps": self.steps, "stages": stages, "thinks": profile.thinks}
        turns = [user(_prompt("cot", persona=self.persona, **form))]

        async def write(parent: Thought) -> Thought:
            if parent is not problem:
                turns.append(Message(role="assistant", content=parent.text))
                turns.append(user(_prompt("recompute", wrong=_mistakes(ctx, parent))))
            reply = await ctx.ask(parent, turns)
            return _chain(ctx, parent, reply.value, reply.model)

        chain, flagged = await self._repaired(ctx, problem, write)
        return ctx.report(chain, arithmetic=flagged, gaps=self._gaps(chain.text, stages))

    async def _by_example(self, ctx: Context, problem: Thought) -> Thought:
        """Show an example. Told of a mistake the model repeats it, so it continues a correction."""
        example = [
            user(_prompt("example")),
            Message(role="assistant", content=_prompt("example_chain")),
        ]

        async def write(parent: Thought) -> Thought:
            sound = "" if parent is problem else arithmetic.up_to_first_mistake(parent.text)
            if sound is None or (sound and not ctx.job.lead.abilities.prefill):
                return parent
            reply = await ctx.ask(
                parent, [], str, prefill=sound, example=example, max_tokens=solving.MAX_TOKENS
            )
            text = (sound + reply.value).strip()
            return _chain(ctx, parent, text, reply.model, answer=word_problems.result_of(text))

        chain, flagged = await self._repaired(ctx, problem, write)
        chain = chain if _mistakes(ctx, chain) else solving.vetted(ctx, chain, chain.text)
        return ctx.report(chain, arithmetic=flagged, gaps=[])

    async def _repaired(
        self, ctx: Context, problem: Thought, write: Callable[[Thought], Awaitable[Thought]]
    ) -> tuple[Thought, list[str]]:
        """Return the last chain, and all mistakes. `write` gets the problem or a wrong chain."""
        chain = await write(problem)
        flagged = wrong = _mistakes(ctx, chain)
        with ctx.until_spent(), suppress(ParseError):
            for _ in range(self.repairs):
                if not wrong or (fixed := await write(chain)) is chain:
                    break
                chain, wrong = fixed, _mistakes(ctx, fixed)
                flagged = flagged + wrong
        return chain, list(dict.fromkeys(flagged))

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
        final = arithmetic.canonical(final_answer(chain) or "").partition(" ")[0]
        numbers = list(map(arithmetic.canonical, re.findall(_NUMBER, chain)))
        if numbers.count(final) == 1 < len(numbers):
            gaps.append(f"the answer {final} appears nowhere in the working")
        return gaps


def _chain(ctx: Context, parent: Thought, text: str, model: str, **data: object) -> Thought:
    chain = ctx.add(parent, "answer", text, model=model, data=data)
    wrong = _mistakes(ctx, chain)
    return ctx.assess(chain, _FLAWED, "check", "; ".join(wrong)) if wrong else chain


def _mistakes(ctx: Context, chain: Thought) -> list[str]:
    return solving.corrections(ctx.trajectory(chain).problem, chain.text, ctx.job.lead.profile)
