"""Each policy on the Game of 24, with GPT-4's recorded replies in place of a model.

python benchmarks/game24.py LOG.json [--first 100] [--run "best-first 1"]
"""

import argparse
import json
import os
import re
import tempfile
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import mullover

RUNS = ("beam 5", "beam 3", "dfs 1", "best-first 1", "best-first 3", "mcts 3")
"""A policy, and its `--n-select`."""

State = tuple[float, ...]


def state_of(numbers: str) -> State | None:
    try:
        return tuple(sorted(round(float(Fraction(word)), 2) for word in numbers.split()))
    except (ValueError, ZeroDivisionError):
        return None


class Recording(mullover.Model):
    """Gives the log's first reply for the numbers that are left, and else an empty one."""

    name = "gpt-4 (recorded)"

    def __init__(self, puzzles: list[dict]) -> None:
        self._moves: dict[State | None, list[str]] = {}
        self._votes: dict[State | None, float] = {}
        for step in (step for puzzle in puzzles for step in puzzle["steps"][:3]):
            proposed = defaultdict(list)
            for path, votes in zip(step["new_ys"], step["values"], strict=True):
                earlier, _, move = path.strip().rpartition("\n")
                proposed[_left(earlier) if earlier else state_of(step["x"])].append(move)
                self._votes.setdefault(_left(move), votes)
            self._moves = {**proposed, **self._moves}

    async def complete(self, request: mullover.ModelRequest) -> mullover.ModelReply:
        question = "\n".join(message.content for message in request.messages)
        state, text = state_of(re.findall(r"Numbers left: (.*)", question)[-1]), ""
        if '"verdict"' not in question:
            text = json.dumps({"thoughts": self._moves[state]}) if state in self._moves else ""
        elif state in self._votes:
            # The log sums three votes, at 20 for sure and 1 for likely. This is their mean.
            sure, likely = divmod(int(self._votes[state]), 20)
            text = f"Score: {(10 * sure + 5 * likely) / 3:.2f}"
        return mullover.ModelReply(text=text)


def _left(path: str) -> State | None:
    found = re.search(r"left: ([^)]*)\)\s*$", path)
    return state_of(found[1]) if found else None


def solves(expression: str | None, puzzle: str) -> bool:
    """Checked here afresh: each number once, and exactly 24."""
    if not expression or not re.fullmatch(r"[-+*/() \d]+", expression):
        return False
    exact = re.sub(r"\d+", r"F(\g<0>)", expression)
    same_numbers = sorted(re.findall(r"\d+", expression)) == sorted(puzzle.split())
    return same_numbers and eval(exact, {"F": Fraction}) == 24


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("log", type=Path, help="GPT-4's run, from the Tree of Thoughts repository")
    parser.add_argument("--first", type=int, default=100)
    parser.add_argument("--run", action="append", help=f"by default each of {', '.join(RUNS)}")
    arguments = parser.parse_args()

    log = json.loads(arguments.log.read_text(encoding="utf-8"))
    model, puzzles = Recording(log), [entry["steps"][0]["x"] for entry in log[: arguments.first]]
    print("| Policy | `-s` | Solved | Requests a puzzle |\n|---|---|---|---|")
    for algorithm, width in map(str.split, arguments.run or RUNS):
        # One request gives all of a state's proposals, or all three of its votes.
        config = {"algorithm": algorithm, "n_select": width, "n_generate": 50, "n_evaluate": 1}
        with tempfile.TemporaryDirectory() as os.environ["MULLOVER_HOME"]:
            results = [
                mullover.solve_sync(p, models=model, task="game24", **config) for p in puzzles
            ]
        solved = sum(map(solves, (result.final for result in results), puzzles))
        requests = sum(result.usage.calls for result in results) / len(puzzles)
        print(f"| {algorithm} | {width} | {solved} | {requests:.1f} |", flush=True)


if __name__ == "__main__":
    main()
