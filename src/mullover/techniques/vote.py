"""Self-consistency (Wang et al., 2022) that stops once the lead is safe (Aggarwal et al., 2023)."""

import json
from collections import Counter
from functools import partial
from math import comb

from pydantic import Field

from mullover.context import Context
from mullover.context.selection import best_so_far, is_answer, last_verdict
from mullover.core.thought import Thought, id_order
from mullover.domains.math.arithmetic import grouped
from mullover.runtime.deliverable import json_in
from mullover.techniques.base import Builtin, Nested, names_in, nested

_SOUND = 0.5
_HOPELESS = 4  # samples, none of which came to an answer
_FEW_WORDS = 5
_WIDEST_ROUND = 4  # of patches, each of which costs a run of the check


class Vote(Builtin):
    of: Nested = "cot"
    """The technique to sample, or several in turn, as in cot+pal."""
    samples: int = Field(16, ge=1, le=1000)
    """The most to draw."""
    confidence: float = Field(0.95, gt=0.5, lt=1)
    """How sure it must be that the leader would keep its lead."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        if ctx.job.can_verify:
            return await self._best_of_n(ctx, problem)
        drawn: list[Thought] = []
        with ctx.until_spent():
            while count := self._needed(ctx, drawn):
                async with ctx.branches() as branches:
                    for variant in range(len(drawn), len(drawn) + count):
                        branches.start(partial(self._sample, problem=problem, variant=variant))
                    async for sample in branches:
                        drawn.append(sample)

            retried = any(profile.uses_feedback for profile in ctx.job.profiles)
            if not retried and not any(map(is_answer, drawn)):
                # These samples got no second try with more tokens, which this problem may need.
                drawn.append(await nested(ctx, names_in(self.of)[0])(ctx.scope(), problem))
        drawn.sort(key=lambda sample: id_order(sample.id))
        ballots = _ballots(ctx, drawn)
        if not (votes := Counter(ballots.values())):
            if first := next(filter(is_answer, drawn), None):
                ctx.warn("The samples have no short answer to vote on, so the first one stands.")
            return first or next(iter(drawn), problem)
        sound = _sound(ballots, drawn)

        def merit(sample: Thought) -> tuple[int, int, bool]:
            ballot = ballots.get(sample.id, "")
            return votes[ballot], sound[ballot], not _is_doubted(sample)

        winner = max(drawn, key=merit)
        tally, confidence = dict(votes.most_common()), _confidence(*_lead(votes))
        return ctx.report(winner, votes=tally, samples=len(drawn), confidence=confidence)

    def _needed(self, ctx: Context, drawn: list[Thought]) -> int:
        """Return the fewest further samples that could settle it, so that none is drawn in vain."""
        ballots = _ballots(ctx, drawn)
        if not ballots and (any(map(is_answer, drawn)) or len(drawn) >= _HOPELESS):
            return 0
        # A doubt is a reason to draw more, and never to stop while the whole count is open.
        counts = Counter(ballots.values()), _sound(ballots, drawn)
        return max(self._to_settle(votes, self.samples - len(drawn)) for votes in counts)

    def _to_settle(self, votes: Counter[str], left: int) -> int:
        first, second = _lead(votes)
        return next(
            more
            for more in range(left + 1)
            if _confidence(first + more, second) >= self.confidence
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
                    if (verdict := last_verdict(ctx.trajectory(sample).path)) and verdict.verified:
                        return ctx.report(sample, samples=drawn)
        return best_so_far(ctx.thoughts(), ctx.lineage) or problem

    async def _sample(self, ctx: Context, problem: Thought, variant: int) -> Thought:
        kinds = names_in(self.of)
        rounds, turn = divmod(variant + ctx.job.variant * self.samples, len(kinds))
        return await nested(ctx, kinds[turn])(ctx.with_job(variant=rounds, sample=True), problem)


def _ballots(ctx: Context, samples: list[Thought]) -> dict[str, str]:
    """Return, by id, the vote of each sample with a short answer. Similar texts never merge."""
    answers = {s.id: ctx.answer(s) for s in samples if is_answer(s)}
    if ctx.job.requirements.output_schema:
        typed = {key: text for key, answer in answers.items() if (text := json_in(answer.text))}
        values = {key: _without_prose(json.loads(text)) for key, text in typed.items()}
        if values:
            return {key: json.dumps(value, sort_keys=True) for key, value in values.items()}
    short = {key: answer.short for key, answer in answers.items()}
    counts_as = grouped(filter(None, short.values()))
    return {key: counts_as[answer] for key, answer in short.items() if answer}


def _without_prose(value: object) -> object:
    """Blank the sentences in a typed answer, such as its reasons, which no two samples share."""
    if isinstance(value, dict):
        return {key: _without_prose(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_prose, value))
    return "..." if isinstance(value, str) and len(value.split()) > _FEW_WORDS else value


def _sound(ballots: dict[str, str], samples: list[Thought]) -> Counter[str]:
    """Count the votes that nothing has marked down. They break a tie, and overrule no majority."""
    return Counter(ballots[s.id] for s in samples if s.id in ballots and not _is_doubted(s))


def _is_doubted(sample: Thought) -> bool:
    return sample.score is not None and sample.score < _SOUND


def _lead(votes: Counter[str]) -> tuple[int, int]:
    first, second, *_ = *sorted(votes.values(), reverse=True), 0, 0
    return first, second


def _confidence(first: int, second: int) -> float:
    """Return the chance that the leader is the likelier of the two, under a Beta distribution."""
    trials = first + second + 1
    return float(sum(comb(trials, k) for k in range(first + 1)) / 2**trials)
