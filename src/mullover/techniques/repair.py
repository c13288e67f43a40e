"""The repair workflow as a technique. `repair/workflow.py` tells it."""

from pydantic import Field

from mullover.context import Context
from mullover.core.thought import PROBLEM_KINDS, Thought
from mullover.repair.attempt import AttemptLimits
from mullover.repair.workflow import RepairSettings, repair
from mullover.search.tree import TreeSearch
from mullover.techniques.base import Builtin
from mullover.techniques.tree import Tree


class Repair(Builtin):
    checks: int = Field(3, ge=1, le=100)
    """The failed checks that end an attempt."""
    turns: int = Field(15, ge=1, le=200)
    """The most turns of an attempt."""
    causes: int = Field(3, ge=1, le=100)
    """The most causes to probe once the attempts have failed, unless -n says."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        tree = ctx.job.techniques["tree"]
        assert isinstance(tree, Tree)
        if not (ctx.job.on_code and ctx.job.definition.patch_step):  # as in `debug,design`
            return await tree.run(ctx, problem)
        root = problem if problem.kind in PROBLEM_KINDS else ctx.restate(problem)
        settings = RepairSettings(
            AttemptLimits(self.checks, self.turns),
            causes=tree.n_generate or self.causes,
            search=TreeSearch(tree, tree.threshold, tree.policy),
            max_mutations=tree.slips,
        )
        return await repair(ctx, root, settings) or problem
