"""A large `eval` against a stub, killed half-way: its memory, and what it pays for twice.

python -m benchmarks.evaluation [--problems 10000]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.stub_server import ChatStub


def run_session(command: list[str], folder: Path, asked: Counter[int], kill_at: int | None) -> str:
    """Print the memory in use as the problems go by, and return what the command printed."""
    env = os.environ | {"MULLOVER_HOME": str(folder / "home")}
    with (folder / "out").open("w+") as out:
        process, shown, peak = psutil.Popen(command, env=env, stdout=out), len(asked) // 1000, 0
        began = time.monotonic()
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, resident := process.memory_info().rss)
            if len(asked) // 1000 > shown:
                shown = len(asked) // 1000
                print(f"{shown * 1000:>6,} problems: {resident / 2**20:.0f} MiB", flush=True)
            if kill_at and len(asked) >= kill_at:
                process.kill()
            time.sleep(0.1)
        seconds = time.monotonic() - began
        print(f"Exit {process.returncode} after {seconds:.0f} s; at most {peak / 2**20:.0f} MiB")
        out.seek(0)
        return out.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--problems", type=int, default=10_000)
    size, asked = parser.parse_args().problems, Counter[int]()

    def reply(body: dict) -> str:
        asked[n := int(re.search(r"(\d+) plus", str(body["messages"]))[1])] += 1
        return f"Answer: {2 * n}"

    with tempfile.TemporaryDirectory() as scratch, ChatStub(reply) as stub:
        folder = Path(scratch)
        rows = "".join(f"What is {n} plus {n}?,{2 * n}\n" for n in range(size))
        (folder / "sums.csv").write_text(f"question,answer\n{rows}")
        command = [sys.executable, "-m", "mullover", "eval", str(folder / "sums.csv")]
        command += ["--technique", "direct", "-m", stub.spec, "--json", "--quiet"]
        run_session(command, folder, asked, kill_at=size // 2)
        report = json.loads(run_session(command, folder, asked, kill_at=None))
        disk = subprocess.run(["du", "-sh", scratch], capture_output=True, text=True).stdout
    print(
        f"{report['arms'][0]['right']:,} of {size:,} right; {asked.total() - size} calls were in "
        f"flight at the kill and made again; {report['usage']['calls']:,} charged; "
        f"{disk.split()[0]} on disk"
    )


if __name__ == "__main__":
    main()
