"""Wall time of a beam search on a stub with a fixed delay: beside its critical path, and the peers.

python benchmarks/wall_time.py [--delay 1] [--width 5] [--repeat 5] [--contenders mullover,dspy]

A step is a call to write a thought and then one to judge it, so the critical path is two round
trips a step at any width. `optillm-mcts` runs only if it is named: it takes a round trip a call.
"""

import argparse
import asyncio
import sys
from pathlib import Path

from peers.seal import PEERS_PYTHON, require_peers, run_sealed
from timing import with_interval

STEPS = 5
CONTENDERS = ("mullover", "dspy", "treequest", "optillm", "optillm-mcts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--delay", type=float, default=1, help="seconds for each reply")
    parser.add_argument("--width", type=int, action="append", help="both -n and -s; by default 5")
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--contenders", default=",".join(CONTENDERS[:-1]))
    arguments = parser.parse_args()

    names, path = arguments.contenders.split(","), 2 * STEPS * arguments.delay
    if not set(names) <= set(CONTENDERS):
        parser.error(f"the contenders are {', '.join(CONTENDERS)}")
    if names != ["mullover"]:
        require_peers()
    print("| Width | Contender | Calls | Runs | Seconds (95%) | Times the critical path |")
    print("|---|---|---|---|---|---|")
    for width in arguments.width or [5]:
        settings = {"steps": STEPS, "width": width}
        settings |= {"delay": arguments.delay, "repeat": arguments.repeat}
        for name in names:
            python = Path(sys.executable) if name == "mullover" else PEERS_PYTHON
            runs = asyncio.run(run_sealed("race.py", settings | {"contender": name}, python=python))
            calls = " or ".join(map(str, sorted({run["calls"] for run in runs})))
            seconds = [run["seconds"] for run in runs]
            times = with_interval(seconds), with_interval([run / path for run in seconds], 3)
            print(f"| {width} | {name} | {calls} | {len(runs)} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
