"""`--since`: finding the commit that broke the check."""

from mullover.context import Context
from mullover.core.thought import Thought


async def culprit(ctx: Context, problem: Thought) -> str:
    """Return what the briefing says of the first bad commit, or nothing without `--since`."""
    return ""
