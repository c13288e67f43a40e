"""Tree of Thoughts (Yao et al., 2023), with checks ahead of judges."""

from collections.abc import Sequence

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.selection import best_so_far, is_alive, is_verified
from mullover.core.thought import PROBLEM_KINDS, Thought
from mullover.search import ends, judges
from mullover.search.candidates import patch
from mullover.search.driver import search
from mullover.search.grower import Grower
from mullover.search.policies import POLICIES
from mullover.search.policies.base import Node, Policy, SearchConfig, Status
from mullover.search.proposers import slips
from mullover.search.proposers.actions import Actions
from mullover.search.proposers.order import ProposalStrategy
from mullover.search.proposers.stepwise import Stepwise
from mullover.search.proposers.templates import Templates
from mullover.tasks import dimensions, libraries
from mullover.tasks.complexity import complexity
from mullover.tasks.definition import Size
from mullover.tasks.moves import Moves
from mullover.tasks.task import replaces
from mullover.techniques.base import Builtin, nested
from mullover.techniques.tree_settings import TreeFlags, TreeOptions

_REVISIONS = 2  # levels beyond a task's own steps, for revising patches that failed
_MOVES = 8  # levels, where a step may come any number of times


class Tree(Builtin, TreeFlags, TreeOptions):
    policy: type[Policy] | None = None
    """A policy of your own, in place of `algorithm`."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        task, has_check = ctx.job.definition, ctx.job.checked
        root = problem if problem.kind in PROBLEM_KINDS else _restated(ctx, problem)
        mends_code = task.patch_step and ctx.job.proof(task.patch_step) and task.baseline == "fails"
        if mends_code and not has_check:
            ctx, root = await ends.reproduce(ctx, root)

        tried = []
        if ctx.job.checked:
            if is_verified(quick := await patch(ctx, root)):
                return await ends.finish(ctx, quick)
            ctx.progress("The first try did not pass.")
            # A strong model's next try is the better bet, and a model's own test is too easily met.
            by_code = mends_code and has_check and all(map(ctx.job.narrowly, ctx.job.workers))
            if by_code and (undone := await slips.undo(ctx.scope(), root, self.slips)):
                return await ends.finish(ctx, undone)
            tried = [quick] if quick.score else []

        size = Size() if ctx.job.checked else task.size(complexity(root.text))
        if self._goes_unjudged(ctx.job):
            size = size.model_copy(update={"generate": 1})
        if self._structure and task.planned and not ctx.job.checked:
            return await self._in_moves(ctx, root, size) or problem
        if self._structure:
            with ctx.until_spent():
                reasoned = await self._in_moves(
                    ctx.scope(reserve_calls=len(task.steps)), root, size
                )
                root = _restated(ctx, reasoned) if reasoned else root
        elif task.planned:
            ctx, root = await ends.plan(ctx, root)

        by = nested(ctx, self.expand) if self.expand else None
        steps = Stepwise(self.n_generate or size.generate, self._plainly, by)
        return await self._search(ctx, root, steps, size, tried) or problem

    @property
    def _structure(self) -> str | None:
        """A library, or files of actions, ask for their method."""
        implied = "templates" if self.library else "actions" if self.actions else None
        return None if self._plainly else self.method_generate or implied

    @property
    def _plainly(self) -> str | None:
        return self.method_generate if self.method_generate in ("propose", "sample") else None

    def _goes_unjudged(self, job: Job) -> bool:
        """A small judge picks no better than a coin, so unless told to branch, follow one line."""
        told = (self.n_generate or 1) > 1 or self.n_evaluate or self.algorithm != "beam"
        by_code = job.case.check or replaces(job.task, "check") or replaces(job.task, "is_goal")
        is_small = job.judge.abilities.small if job.judge else job.small
        return is_small and not (told or by_code or self.policy)

    async def _in_moves(self, ctx: Context, problem: Thought, size: Size) -> Thought | None:
        count, levels = self.n_generate or size.generate, self.max_depth or _MOVES
        deal: ProposalStrategy = Actions(self.actions or dimensions.load(), count)
        if self._structure == "templates":
            library = self.library or libraries.suited_to(problem.text)
            deal, levels = Templates(library, count, self.choose), max(levels, library.shortest)
        ctx = ctx.about(task=Moves.within(ctx.job.definition), aside=True)
        deep = self.model_copy(update={"max_depth": levels})
        return await deep._search(ctx, ctx.pose(problem, problem.text), deal, size)

    async def _search(
        self,
        ctx: Context,
        root: Thought,
        deal: ProposalStrategy,
        size: Size,
        tried: Sequence[Thought] = (),
    ) -> Thought | None:
        job, (depth, levels) = ctx.job, self._depths(ctx.job, size)
        by_vote = self.method_evaluate == "vote"
        if by_vote and self.algorithm == "mcts" and (job.small or self._plainly == "sample"):
            ctx.warn("Here mcts makes one thought at a time, so each is valued and not voted on.")
            by_vote = False
        shape = SearchConfig(
            keep=self.n_select,
            depth=depth,
            models=len(job.writers),
            sampled=self.method_select == "sample",
            threshold=self.threshold,
            samples=self.n_evaluate or size.evaluate,
            doubt=judges.VOTE_DOUBT if by_vote else SearchConfig.doubt,
            # A small model's patches are cheap and mostly wrong, so the budget is what ends them.
            max_backtracks=30 if job.small and job.checked else SearchConfig.max_backtracks,
        )
        start = Node(root.id, 0, Status.OPEN, "")
        policy = (self.policy or POLICIES[self.algorithm])(start, shape, ctx.random())

        # Where code decides what is right, an unfinished line is no answer. Elsewhere the best
        # one is written to its end, whatever stopped the search, so room is kept for that.
        exact = job.checked or replaces(job.task, "is_goal")
        winner, growing = None, ctx.scope(reserve_calls=0 if exact else len(job.definition.steps))
        grower = Grower(deal, levels, by_vote, judged=not self._goes_unjudged(job))
        with ctx.until_spent():
            if levels:
                winner = await search(growing, grower, policy, root, tried)
        if not (winner or exact):
            winner = best_so_far(growing.thoughts(), ctx.lineage) or root
        winner = winner and await ends.finish(ctx.scope(), winner)
        return winner if winner and is_alive(winner) else None

    def _depths(self, job: Job, size: Size) -> tuple[int, int]:
        """The levels that an answer is expected to take, and the most that it may."""
        steps = job.definition.steps
        if job.checked and (patching := job.definition.patch_step):
            depth = steps.index(patching) + 1  # whatever else is said, the patch must be reached
            return depth, max(depth, self.max_depth or depth + _REVISIONS)
        branching = next((n for n, step in enumerate(steps) if not step.branch), len(steps))
        own = _MOVES if replaces(job.task, "current_step") else size.depth or branching
        return (depth := (self.max_depth or own) if branching else 0), depth


def _restated(ctx: Context, thought: Thought) -> Thought:
    """The problem, with what this finished thought says as work done on it."""
    problem, work = ctx.trajectory(thought).problem, ctx.answer(thought).text
    return ctx.pose(thought, ctx.prompt("so_far", problem=problem, work=work, instruction=""))
