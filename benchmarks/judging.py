"""Whether a model, as a judge, can tell a right solution from one that stops a step early.

python benchmarks/judging.py gsm8k.jsonl [--first 20] [-m local]

Both come from GSM8K's own working. A scripted writer hands them to a tree, and the judge is real.
"""

import argparse
import asyncio
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from arms.engine import shared_model
from serving import MODEL

import mullover
from mullover.evaluation.statistics import wilson

_TASK = "name: sums\nsteps:\n  - {name: solution, prompt: Solve the problem.}\n"
_NOTE = re.compile(r"<<[^=>]*=([^>]*)>>")


class Writer(mullover.Model):
    name = "writer"

    def __init__(self, texts: list[str]) -> None:
        self._texts = iter(texts)

    async def complete(self, request: mullover.ModelRequest) -> mullover.ModelReply:
        return mullover.ModelReply(text=next(self._texts))


def solutions(answer: str) -> list[str] | None:
    """The right one and the short one, unless the working is too short to have both."""
    working, _, right = answer.rpartition("\n#### ")
    short = working.rpartition("\n")[0]
    if not (values := _NOTE.findall(short)) or values[-1] == right:
        return None
    endings = ((working, right), (short, values[-1]))
    return [f"{_NOTE.sub('', steps)}\nThe answer is {value}." for steps, value in endings]


async def preference(judge: mullover.Model, task: Path, question: str, texts: list[str]) -> str:
    result = await mullover.solve(
        question,
        models=Writer(texts),
        judge=judge,
        task=task,
        method_generate="sample",
        n_generate=2,
        n_evaluate=1,
    )
    scores = {thought.text: thought.score or 0 for thought in result.thoughts}
    right, short = (scores[text] for text in texts)
    return "the right one" if right > short else "the short one" if short > right else "neither"


async def measure(arguments: argparse.Namespace, task: Path) -> Counter[str]:
    problems = map(json.loads, arguments.data.read_text(encoding="utf-8").rstrip().split("\n"))
    pairs = [(p["question"], texts) for p in problems if (texts := solutions(p["answer"]))]
    async with shared_model(arguments.model) as judge:
        return Counter([await preference(judge, task, *pair) for pair in pairs[: arguments.first]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="GSM8K, as JSON lines")
    parser.add_argument("--first", type=int, default=20)
    parser.add_argument("-m", "--model", default=MODEL)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        (task := Path(scratch, "sums.yaml")).write_text(_TASK)
        counts = asyncio.run(measure(arguments, task))
    print("| It prefers | Problems | Share (95%) |\n|---|---|---|")
    for name in ("the right one", "neither", "the short one"):
        low, high = wilson(counts[name], counts.total())
        print(f"| {name} | {counts[name]} of {counts.total()} | {low:.0%} to {high:.0%} |")


if __name__ == "__main__":
    main()
