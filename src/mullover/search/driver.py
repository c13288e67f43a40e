"""The one loop that runs any policy."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count

from mullover.context import Context
from mullover.core.thought import Link, Thought
from mullover.search.expander import Child, Expander
from mullover.search.policies.base import Expand, Policy, Status, Trial
from mullover.search.proposers.request import ExpansionRequest


async def search(
    ctx: Context,
    expander: Expander,
    policy: Policy,
    root: Thought,
    max_depth: int,
    tried: Sequence[Thought] = (),
) -> Thought | None:
    """Return the first thought that reaches the goal, or else the policy's best answer."""
    if not max_depth:
        return None
    thoughts = {root.id: root}
    children: dict[str, list[Thought]] = defaultdict(list, {root.id: list(tried)})
    serials = count()
    # The order in which states were reached, so that a branch sees only those known at its start.
    reached_at: dict[str, int] = {}

    def known(state: str, by: int) -> bool:
        return reached_at.get(state, by) < by

    def request_for(trial: Expand) -> ExpansionRequest:
        return ExpansionRequest(
            parent=thoughts[trial.node.id],
            depth=trial.node.depth + 1,
            levels_left=max_depth - trial.node.depth,
            serial=next(serials),
            model=trial.model,
            judged=trial.judged,
            tried=tuple(children[trial.node.id]),
            known=partial(known, by=len(reached_at)),
        )

    async def expand(scope: Context, request: ExpansionRequest) -> list[Child]:
        with scope.busy_with(request.parent):
            return await expander.expand(scope, request)

    async with ctx.branches() as branches:

        def launch(trial: Trial) -> None:
            if isinstance(trial, Expand):
                work = partial(expand, request=request_for(trial))
            else:
                work = partial(
                    expander.review, group=[Child(thoughts[n.id], n) for n in trial.nodes]
                )

            async def run(scope: Context) -> tuple[Trial, list[Child]]:
                return trial, await work(scope)

            branches.start(run)

        for trial in policy.ask():
            launch(trial)
        async for ended, results in branches:
            for thought, node in results:
                if node.status is Status.GOAL:
                    return thoughts.setdefault(thought.id, thought)
                thoughts[thought.id] = thought
                reached_at.setdefault(node.state, len(reached_at))
            if isinstance(ended, Expand):
                children[ended.node.id] += [thought for thought, _ in results]
            policy.tell(ended, [node for _, node in results])
            if isinstance(ended, Expand) and ended.node.depth and _refutes(results, ended.node.id):
                policy.prune(ended.node)
            for trial in () if branches.halted else policy.ask():
                launch(trial)
    return thoughts[policy.best.id] if policy.best else None


def _refutes(results: list[Child], target: str) -> bool:
    return any(Link(relation="refutes", target=target) in thought.links for thought, _ in results)
