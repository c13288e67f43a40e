"""Word problems from GSM8K: mullover's techniques beside one call, and dspy's majority of five.

python benchmarks/gsm8k.py gsm8k.jsonl [--lines 1-100]
    [--arms one-chain,cot,cot-vote,cot-pal,auto,reasoning-N,dspy,templates,free-form] [-m SPEC]

`reasoning-N` is one call in which the model may think for N tokens. Choose N to match the tokens
of another arm.
"""

import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from arms import command, engine
from arms.rows import ArmResult
from arms.running import Arm, Problem
from peers.gateway import Gateway, peers_server
from serving import MODEL, Server

import mullover
from mullover.domains.math.word_problems import result_of
from mullover.evaluation.grading import matches
from mullover.models.local.generation import KEPT_FOR_ANSWER

RECIPES = {
    "auto": "auto",
    "cot": "cot",
    "cot-vote": "vote,vote.of=cot,vote.samples=3",
    "cot-pal": "vote,vote.of=cot+pal,vote.samples=3,vote.confidence=0.85,pal.repairs=0",
    "templates": "tree,method_generate=templates",
    "free-form": "tree",
}
_CHAIN = 'Think step by step, and end with a line that reads "Answer:" and then the number.'
REPLY_TOKENS = 600  # what mullover allows a small model


def is_right(final: str | None, problem: Problem) -> bool:
    return matches(final, problem["answer"].rpartition("####")[2].strip())


def by_mullover(recipe: str) -> Arm[Problem]:
    keywords = engine.keywords(recipe)

    async def attempt(model: mullover.Model, problem: Problem) -> ArmResult:
        result = await mullover.solve(problem["question"], models=model, **keywords)
        final = result.final or result_of(result.answer or "")  # as for one chain
        return engine.arm_result(result, right=is_right(final, problem), final=final)

    return Arm(recipe, engine.shared_model, attempt)


def by_one_call(thinking: int = 0) -> Arm[Problem]:
    """The plain way: one greedy reply, of which the marked or else the last number counts."""
    limits = {"max_tokens": REPLY_TOKENS}
    if thinking:
        # The local model keeps this much of the limit for its answer, and may think in the rest.
        limits = {"max_tokens": thinking + min(thinking, KEPT_FOR_ANSWER), "reasoning": "high"}

    async def attempt(model: mullover.Model, problem: Problem) -> ArmResult:
        question = mullover.Message(role="user", content=f"{problem['question']}\n\n{_CHAIN}")
        request = mullover.ModelRequest(messages=(question,), temperature=0, seed=0, **limits)
        reply = await model.complete(request)
        final = result_of(reply.text)
        spent = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        return ArmResult(
            right=is_right(final, problem), claimed=False, final=final, calls=1, **spent
        )

    if thinking:
        return Arm(f"thinking={thinking}", _local_thinker, attempt)
    return Arm("greedy", engine.shared_model, attempt)


@asynccontextmanager
async def _local_thinker(spec: str) -> AsyncIterator[mullover.Model]:
    async with engine.shared_model(spec) as model:
        if not (spec.startswith("local") and model.abilities.thinks):
            sys.exit("reasoning-N needs a local model that thinks, such as SmolLM3. Name it in -m.")
        yield model


def by_dspy(adapter: str) -> Arm[Problem]:
    settings = {"adapter": adapter, "samples": 5, "reply_tokens": REPLY_TOKENS}

    async def attempt(server: Server, problem: Problem) -> ArmResult:
        gateway = Gateway(server)
        final = await gateway.run("dspy_majority.py", settings | {"question": problem["question"]})
        return ArmResult(
            right=is_right(final, problem), claimed=False, final=final, **gateway.spent
        )

    return Arm(",".join(f"{k}={v}" for k, v in settings.items()), peers_server, attempt)


def main() -> None:
    arguments = command.parser_for(__doc__, lines="1-100", against="one-chain").parse_args()
    problems = {str(line): problem for line, problem in command.chosen_lines(arguments).items()}
    arms = {name: by_mullover(recipe) for name, recipe in RECIPES.items()}
    arms |= {"one-chain": by_one_call(), "dspy": by_dspy("json")}
    for name in arguments.arms.split(","):
        if found := re.fullmatch(r"reasoning-([1-9]\d*)", name):
            arms[name] = by_one_call(int(found[1]))
    model = re.split("[:/]", arguments.model.partition("@")[0])[-1].lower()
    benchmark = "gsm8k" if arguments.model == MODEL else f"gsm8k-{model}"
    command.compare(arguments, benchmark, problems, arms, by_mullover)


if __name__ == "__main__":
    main()
