"""Policies choose the nodes to expand. They are pure: no model, no clock, no shared generator."""

from mullover.search.policies.base import Policy
from mullover.search.policies.beam import Beam
from mullover.search.policies.best_first import BestFirst
from mullover.search.policies.depth_first import DepthFirst
from mullover.search.policies.mcts import Mcts

POLICIES: dict[str, type[Policy]] = {
    "beam": Beam,
    "dfs": DepthFirst,
    "best-first": BestFirst,
    "mcts": Mcts,
}
