"""Tree of Thoughts (Yao et al., 2023), with checks ahead of judges."""

from dataclasses import replace
from functools import partial

from mullover.context import Context
from mullover.core.thought import PROBLEM_KINDS, Thought
from mullover.domains.math.word_problems import is_word_problem
from mullover.repair import by_steps
from mullover.repair.suite import with_suite
from mullover.search.expander import StepExpander
from mullover.search.policies.base import Policy
from mullover.search.proposers.request import ProposalStrategy
from mullover.search.proposers.stepwise import Stepwise
from mullover.search.proposers.writer import StepWriter
from mullover.search.settings import TreeFlags
from mullover.search.tree import OPEN_ENDED_DEPTH, TreeSearch
from mullover.tasks import dimensions
from mullover.tasks.moves import Moves
from mullover.techniques.base import Builtin, nested
from mullover.techniques.tree import design, early_answers
from mullover.techniques.tree.actions import Actions
from mullover.techniques.tree.options import TreeOptions
from mullover.techniques.tree.templates import Templates, library_for


class Tree(Builtin, TreeFlags, TreeOptions):
    policy: type[Policy] | None = None
    """A policy of your own, in place of `algorithm`."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        root = problem if problem.kind in PROBLEM_KINDS else ctx.restate(problem)
        search = TreeSearch(
            self,
            self.threshold,
            self.policy,
            step_technique=nested(ctx, self.expand) if self.expand else None,
            preface=self._in_moves if self._structure else None,
        )
        if ctx.job.on_code:
            ctx = await with_suite(ctx)
            return await by_steps.repair(ctx, root, search, max_mutations=self.slips) or problem
        if self._structure and ctx.job.definition.planned:
            found = await self._in_moves(ctx, root)
            return problem if found is root else found
        if design.applies(ctx.job):
            return await design.design(ctx, root, search)

        search, early = search.sized(ctx.job, root), early_answers.applies(ctx.job)
        writer = partial(
            early_answers.Writer if early else StepWriter, numeric=is_word_problem(root.text)
        )
        expander = early_answers.Expander if early else StepExpander
        steps = Stepwise(writer, search.size.generate, self.step_method, search.step_technique)
        ctx, root = await search.prepare(ctx, root)
        return await search.solve(ctx, root, steps, writer, expander) or problem

    @property
    def _structure(self) -> str | None:
        """`templates` or `actions`, if that is the method. A library or actions imply theirs."""
        implied = "templates" if self.library else "actions" if self.actions else None
        return None if self.step_method else self.method_generate or implied

    async def _in_moves(self, ctx: Context, problem: Thought) -> Thought:
        """Reason in small structured moves (STATe, arXiv 2602.14265), not in the task's steps."""
        search = TreeSearch(self, self.threshold, self.policy).sized(ctx.job, problem)
        count, depth = search.size.generate, self.max_depth or OPEN_ENDED_DEPTH
        moves: ProposalStrategy = Actions(self.actions or dimensions.load(), count)
        if self._structure == "templates":
            library = self.library or library_for(problem.text)
            moves, depth = Templates(library, count, self.choose), max(depth, library.shortest)
        search = replace(search, flags=self.model_copy(update={"max_depth": depth}))
        ctx = ctx.for_subproblem(task=Moves.within(ctx.job.definition))
        root = ctx.pose(problem, problem.text)
        return await search.solve(ctx, root, moves, StepWriter) or problem
