"""Word problems for a model that does better when shown than when told."""

from mullover.context import Context
from mullover.core.thought import Thought
from mullover.domains.math import arithmetic, word_problems
from mullover.models.profile import ModelProfile

MAX_TOKENS = 320
"""A model that needs more for a word problem is repeating itself."""
_DOUBTFUL = 0.4


def needs_guidance(ctx: Context, problem: Thought) -> bool:
    guided = ctx.job.lead.profile.is_guided and not ctx.job.wants_patch
    return guided and word_problems.is_word_problem(ctx.trajectory(problem).problem)


def corrections(problem: str, working: str, profile: ModelProfile) -> list[str]:
    """Return what a calculator has against a model's working.

    A strong model is not recomputed: an equation of its that looks wrong mostly has a reason.
    """
    wrong = arithmetic.mistakes(working, problem) if profile.is_guided else []
    return [mistake.correction for mistake in wrong]


def vetted(ctx: Context, answer: Thought, working: str) -> Thought:
    """Return the answer, marked down if code sees reason to doubt it."""
    doubts = word_problems.doubts(ctx.trajectory(answer).problem, working, ctx.answer(answer).short)
    return ctx.assess(answer, _DOUBTFUL, "check", "; ".join(doubts)) if doubts else answer
