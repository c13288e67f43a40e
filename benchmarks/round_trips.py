"""Wall time of a five-step beam search, in round trips to a server with a fixed delay.

python -m benchmarks.round_trips [--delay 1] [--width 2 --width 5]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import mullover
from tests.support.scripted import obliging
from tests.support.stub_server import ChatStub
from tests.support.terminal import served

TASK = "name: five\nsteps:\n" + "".join(f"  - {{name: s{n}, prompt: Go on.}}\n" for n in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--delay", type=float, default=1, help="seconds for each reply")
    parser.add_argument("--width", type=int, action="append", help="both -n and -s")
    arguments = parser.parse_args()

    def slowly(request: mullover.ModelRequest) -> object:
        time.sleep(arguments.delay)
        return obliging(request)

    print("| `-n` and `-s` | Calls | Round trips |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as home, ChatStub(served(slowly)) as stub:
        os.environ["MULLOVER_HOME"] = home
        (task := Path(home, "five.yaml")).write_text(TASK)
        mullover.solve_sync("Load the client's modules.", models=stub.spec, technique="direct")
        for width in arguments.width or (2, 5, 8):
            began = time.monotonic()
            result = mullover.solve_sync(
                "Think it through.",
                models=stub.spec,
                task=task,
                method_generate="sample",
                n_generate=width,
                n_select=width,
                n_evaluate=1,
                concurrency=width * width,
                budget=mullover.Budget(max_calls=10**5, max_tokens=10**9),
            )
            trips = (time.monotonic() - began) / arguments.delay
            print(f"| {width} | {result.usage.calls} | {trips:.1f} |", flush=True)


if __name__ == "__main__":
    main()
