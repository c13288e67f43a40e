"""Word problems for a small model, which does better when shown than when told."""

from mullover.context import Context
from mullover.core.thought import Thought
from mullover.tasks import quantities

ROOM = 320
"""Tokens. A small model that needs more is going round in circles."""
_DOUBTFUL = 0.4


def suits(ctx: Context, problem: Thought) -> bool:
    abilities = ctx.job.lead.abilities
    on_its_own = abilities.small and not ctx.job.checked
    return on_its_own and quantities.is_word_problem(ctx.trajectory(problem).problem)


def vetted(ctx: Context, answer: Thought, working: str) -> Thought:
    """The answer, marked down if code sees reason to doubt it."""
    doubts = quantities.doubts(ctx.trajectory(answer).problem, working, ctx.answer(answer).short)
    return ctx.assess(answer, _DOUBTFUL, "check", "; ".join(doubts)) if doubts else answer
