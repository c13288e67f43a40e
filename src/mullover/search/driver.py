"""The one loop that runs any policy."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count

from mullover.core.thought import Thought
from mullover.runtime.context import Branches, Context
from mullover.search.grower import Grower, Grown
from mullover.search.policies.base import Expand, Policy, Status, Trial
from mullover.search.proposers.order import Order


async def search(
    ctx: Context, grower: Grower, policy: Policy, root: Thought, tried: Sequence[Thought] = ()
) -> Thought | None:
    """The first thought that reaches the goal; else the policy's best answer, if it has one."""
    thoughts = {root.id: root}
    children: dict[str, list[Thought]] = defaultdict(list, {root.id: list(tried)})
    serials, rounds = count(), defaultdict[str, count](count)
    # When each state was first told, so that a branch can tell what was known as it began.
    told_at: dict[str, int] = {}

    def known(state: str, by: int) -> bool:
        return told_at.get(state, by) < by

    async def run(scope: Context, trial: Trial, order: Order) -> tuple[Trial, list[Grown]]:
        if isinstance(trial, Expand):
            return trial, await grower.expand(scope, order)
        return trial, [await grower.review(scope, order.parent, trial.node)]

    async with Branches[tuple[Trial, list[Grown]]](ctx) as branches:

        def launch() -> None:
            for trial in policy.ask():
                order = Order(
                    parent=thoughts[trial.node.id],
                    depth=trial.node.depth + 1,
                    serial=next(serials) if isinstance(trial, Expand) else 0,
                    round=next(rounds[trial.node.id]) if isinstance(trial, Expand) else 0,
                    tried=tuple(children[trial.node.id]),
                    known=partial(known, by=len(told_at)),
                )
                branches.start(partial(run, trial=trial, order=order))

        launch()
        async for trial, grown in branches:
            for thought, node in grown:
                if node.status is Status.GOAL:
                    return thought
                thoughts[thought.id] = thought
                told_at.setdefault(node.state, len(told_at))
            if isinstance(trial, Expand):
                children[trial.node.id] += [thought for thought, _ in grown]
            policy.tell(trial, [node for _, node in grown])
            if not branches.halted:
                launch()
    return thoughts[policy.best.id] if policy.best else None
