"""For those who write techniques or policies of their own. docs/extending.md shows each name."""

from mullover.context import Context
from mullover.search.policies.base import Expand, Policy
from mullover.techniques.cot import Cot
from mullover.techniques.debate import Debate
from mullover.techniques.delegate import Delegate
from mullover.techniques.direct import Direct
from mullover.techniques.pal import Pal
from mullover.techniques.react import React
from mullover.techniques.refine import Refine
from mullover.techniques.think import Think
from mullover.techniques.tree import Tree
from mullover.techniques.vote import Vote

__all__ = [
    "Context", "Cot", "Debate", "Delegate", "Direct", "Expand", "Pal", "Policy", "React", "Refine",
    "Think", "Tree", "Vote",
]  # fmt: skip
