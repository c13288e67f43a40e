"""Self-consistency (Wang et al., 2022) that stops once the lead is safe (Aggarwal et al., 2023)."""

import re
from collections import Counter
from functools import partial
from math import comb

from pydantic import Field

from mullover.core.arithmetic import canonical
from mullover.core.thought import Thought, id_order
from mullover.search.context import Context
from mullover.search.standing import best_so_far, is_alive, last_verdict
from mullover.techniques.base import Builtin, Nested, nested

_WIDEST_ROUND = 4  # of patches, each of which costs a run of the check


class Vote(Builtin):
    of: Nested = "cot"
    """The technique to sample."""
    samples: int = Field(16, ge=1, le=1000)
    """The most to draw."""
    confidence: float = Field(0.95, gt=0.5, lt=1)
    """How sure it must be that the leader would keep its lead."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        if ctx.job.checked:
            return await self._best_of_n(ctx, problem)
        drawn: list[Thought] = []
        votes: Counter[str] = Counter()
        with ctx.until_spent():
            while count := self._needed(votes, len(drawn)):
                async with ctx.branches() as branches:
                    for variant in range(len(drawn), len(drawn) + count):
                        branches.start(partial(self._sample, problem=problem, variant=variant))
                    async for sample in branches:
                        drawn.append(sample)
                        votes.update(_ballot(ctx, sample))
        answers = sorted(filter(is_alive, drawn), key=lambda sample: id_order(sample.id))
        if not votes:
            if answers:
                ctx.warn("The samples have no short answer to vote on, so the first one stands.")
            return answers[0] if answers else problem
        winner = max(answers, key=lambda sample: sum(votes[vote] for vote in _ballot(ctx, sample)))
        tally = dict(sorted(votes.items(), key=lambda vote: (-vote[1], vote[0])))
        return ctx.report(
            winner, votes=tally, samples=len(drawn), confidence=_safety(*_lead(votes))
        )

    def _needed(self, votes: Counter[str], drawn: int) -> int:
        """The fewest further samples that could settle it, so that none is drawn in vain."""
        (first, second), left = _lead(votes), self.samples - drawn
        if drawn and not votes:
            return 0
        return next(
            more
            for more in range(left + 1)
            if _safety(first + more, second) >= self.confidence
            or first + more - second > left - more
            or more == left
        )

    async def _best_of_n(self, ctx: Context, problem: Thought) -> Thought:
        drawn = 0
        while count := min(drawn or 1, _WIDEST_ROUND, self.samples - drawn):
            async with ctx.branches() as branches:
                for variant in range(drawn, drawn := drawn + count):
                    branches.start(partial(self._sample, problem=problem, variant=variant))
                async for sample in branches:
                    if (verdict := last_verdict(ctx.trail(sample).path)) and verdict.verified:
                        return ctx.report(sample, samples=drawn)
        return best_so_far(ctx.thoughts(), ctx.lineage) or problem

    async def _sample(self, ctx: Context, problem: Thought, variant: int) -> Thought:
        variant += ctx.job.variant * self.samples
        return await nested(ctx, self.of)(ctx.about(variant=variant), problem)


def _ballot(ctx: Context, sample: Thought) -> list[str]:
    """Its answer, if it has a short one. Texts that are merely alike are never counted."""
    if not is_alive(sample):
        return []
    text, final = ctx.answer(sample)
    ending = re.search(r"(-?\d[\d,]*(?:\.\d+)?)\W*$", text[-40:])
    short = final or (ending and ending[1]) or (text if len(text.split()) <= 5 else None)
    return [canonical(short)] if short else []


def _lead(votes: Counter[str]) -> tuple[int, int]:
    first, second, *_ = *sorted(votes.values(), reverse=True), 0, 0
    return first, second


def _safety(first: int, second: int) -> float:
    """The chance that the leader is the likelier of the two, under a Beta distribution."""
    trials = first + second + 1
    return float(sum(comb(trials, k) for k in range(first + 1)) / 2**trials)
