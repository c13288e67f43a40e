"""The one loop that runs any policy."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count

from mullover.context import Context
from mullover.core.thought import Link, Thought
from mullover.search.grower import Grower, Grown
from mullover.search.policies.base import Expand, Policy, Status, Trial
from mullover.search.proposers.order import ExpansionRequest


async def search(
    ctx: Context, grower: Grower, policy: Policy, root: Thought, tried: Sequence[Thought] = ()
) -> Thought | None:
    """The first thought that reaches the goal; else the policy's best answer, if it has one."""
    thoughts = {root.id: root}
    children: dict[str, list[Thought]] = defaultdict(list, {root.id: list(tried)})
    serials = count()
    # When each state was first told, so that a branch can tell what was known as it began.
    told_at: dict[str, int] = {}

    def known(state: str, by: int) -> bool:
        return told_at.get(state, by) < by

    def order_for(trial: Expand) -> ExpansionRequest:
        return ExpansionRequest(
            parent=thoughts[trial.node.id],
            depth=trial.node.depth + 1,
            levels_left=grower.levels - trial.node.depth,
            serial=next(serials),
            model=trial.model,
            judged=trial.judged,
            tried=tuple(children[trial.node.id]),
            known=partial(known, by=len(told_at)),
        )

    async def expand(scope: Context, order: ExpansionRequest) -> list[Grown]:
        with scope.busy_with(order.parent):
            return await grower.expand(scope, order)

    async with ctx.branches() as branches:

        def launch(trial: Trial) -> None:
            if isinstance(trial, Expand):
                work = partial(expand, order=order_for(trial))
            else:
                work = partial(grower.review, group=[Grown(thoughts[n.id], n) for n in trial.nodes])

            async def run(scope: Context) -> tuple[Trial, list[Grown]]:
                return trial, await work(scope)

            branches.start(run)

        for trial in policy.ask():
            launch(trial)
        async for ended, grown in branches:
            for thought, node in grown:
                if node.status is Status.GOAL:
                    return thoughts.setdefault(thought.id, thought)
                thoughts[thought.id] = thought
                told_at.setdefault(node.state, len(told_at))
            if isinstance(ended, Expand):
                children[ended.node.id] += [thought for thought, _ in grown]
            policy.tell(ended, [node for _, node in grown])
            if isinstance(ended, Expand) and ended.node.depth and _refutes(grown, ended.node.id):
                policy.prune(ended.node)
            for trial in () if branches.halted else policy.ask():
                launch(trial)
    return thoughts[policy.best.id] if policy.best else None


def _refutes(grown: list[Grown], target: str) -> bool:
    return any(Link(relation="refutes", target=target) in thought.links for thought, _ in grown)
