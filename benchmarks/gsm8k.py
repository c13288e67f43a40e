"""Word problems from GSM8K: mullover's techniques beside dspy's majority of five.

python benchmarks/gsm8k.py gsm8k.jsonl [--lines 1-100]
    [--arms one-chain,cot,auto,dspy,templates,free-form]
"""

from arms import command, engine
from arms.rows import ArmResult
from arms.running import Arm, Problem
from peers.gateway import Gateway, peers_server
from serving import Server

import mullover
from mullover.domains.math.word_problems import result_of
from mullover.evaluation.grading import matches

RECIPES = {
    "auto": "auto",
    "cot": "cot",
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


def by_one_chain() -> Arm[Problem]:
    """The plain way: one greedy reply, of which the marked or else the last number counts."""

    async def attempt(model: mullover.Model, problem: Problem) -> ArmResult:
        question = mullover.Message(role="user", content=f"{problem['question']}\n\n{_CHAIN}")
        request = mullover.ModelRequest(
            messages=(question,), max_tokens=REPLY_TOKENS, temperature=0
        )
        reply = await model.complete(request)
        final = result_of(reply.text)
        spent = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        return ArmResult(
            right=is_right(final, problem), claimed=False, final=final, calls=1, **spent
        )

    return Arm("greedy", engine.shared_model, attempt)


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
    arms |= {"one-chain": by_one_chain(), "dspy": by_dspy("json")}
    command.compare(arguments, "gsm8k", problems, arms, by_mullover)


if __name__ == "__main__":
    main()
