"""The same work in each library: so many steps, in each of which thoughts are written and judged.

Each imports its library itself, since they are not all in one environment.
"""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from dspy_model import language_model

_PROBLEM = "Think it through."


class Workload(NamedTuple):
    url: str
    steps: int
    width: int
    """Both the thoughts for each parent, and the parents that are kept."""

    @property
    def levels(self) -> list[int]:
        return [self.width] + [self.width**2] * (self.steps - 1)

    @property
    def calls(self) -> int:
        return 2 * sum(self.levels)


async def mullover_beam(workload: Workload) -> None:
    import mullover

    steps = "".join(f"  - {{name: s{n}, prompt: Go on.}}\n" for n in range(workload.steps))
    (task := Path.home() / "task.yaml").write_text(f"name: steps\nsteps:\n{steps}")
    await mullover.solve(
        _PROBLEM,
        models=f"compat:stub@{workload.url}",
        task=task,
        technique="tree",
        algorithm="beam",
        method_generate="sample",
        n_generate=workload.width,
        n_select=workload.width,
        n_evaluate=1,
        concurrency=workload.width**2,
        budget=mullover.Budget(max_calls=10**5, max_tokens=10**9),
    )


async def dspy_beam(workload: Workload) -> None:
    """dspy has no search, so this is the same beam, written over its async modules."""
    import dspy

    write = dspy.Predict("problem, steps: list[str] -> next_step")
    judge = dspy.Predict("problem, steps: list[str] -> score: float")

    async def grow(steps: list[str]) -> tuple[float, list[str]]:
        steps = [*steps, (await write.acall(problem=_PROBLEM, steps=steps)).next_step]
        return (await judge.acall(problem=_PROBLEM, steps=steps)).score, steps

    beam: list[list[str]] = [[]]
    model = language_model(workload.url)
    with dspy.context(lm=model, adapter=dspy.ChatAdapter(), disable_history=True):
        for _ in range(workload.steps):
            level = await asyncio.gather(*map(grow, beam * workload.width))
            beam = [steps for _, steps in sorted(level, reverse=True)[: workload.width]]
    await model.aclose()


async def treequest_beam(workload: Workload) -> None:
    """Its breadth-first Tree of Thoughts, a level a batch. It has no client, so gets openai's."""
    import openai
    import treequest

    async def ask(*lines: str) -> str:
        messages = [{"role": "user", "content": "\n".join([_PROBLEM, *lines])}]
        reply = await client.chat.completions.create(model="stub", messages=messages)
        return reply.choices[0].message.content

    async def grow(trial: Any) -> tuple[list[str], float]:
        steps = trial.parent_state or []
        steps = [*steps, await ask(*steps, "Go on.")]
        return steps, float(await ask(*steps, "Score this from 0 to 1."))

    search = treequest.TreeOfThoughtsBFSAlgo(
        breadth_limit=workload.width, size_limit=workload.width
    )
    tree = search.init_tree()
    async with openai.AsyncOpenAI(base_url=workload.url, api_key="none") as client:
        for size in workload.levels:
            tree, trials = search.ask_batch(tree, size, ["go on"])
            for trial, grown in zip(trials, await asyncio.gather(*map(grow, trials)), strict=True):
                tree = search.tell(tree, trial.trial_id, grown)


async def optillm_parallel(workload: Workload) -> None:
    """`bon|bon|...`: chains as long as the beam's critical path, which never wait for each other.

    optillm has no beam. This is the fastest that it can make as many calls.
    """
    import optillm

    chains = round(workload.calls / (2 * workload.steps))
    optillm.server_config["best_of_n"] = 2 * workload.steps - 1  # a call for all, then one for each
    # Its proxy would run only a few at a time, on asyncio's default threads.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(chains))
    with _optillm_client(workload) as client:
        await optillm.execute_parallel_approaches(["bon"] * chains, "", _PROBLEM, client, "stub")


async def optillm_mcts(workload: Workload) -> None:
    """Its own tree search, which makes seven calls a simulation, one after another."""
    import optillm

    settings = {"mcts_simulations": round(workload.calls / 7), "mcts_depth": 1}
    with _optillm_client(workload) as client:
        optillm.execute_single_approach("mcts", "", _PROBLEM, client, "stub", settings)


def _optillm_client(workload: Workload) -> Any:
    import openai

    logging.disable(logging.INFO)  # it logs every call
    return openai.OpenAI(base_url=workload.url, api_key="none")


CONTENDERS = {
    "mullover": mullover_beam,
    "dspy": dspy_beam,
    "treequest": treequest_beam,
    "optillm": optillm_parallel,
    "optillm-mcts": optillm_mcts,
}
