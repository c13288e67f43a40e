"""Timing one contender's search, against the slow stub in a process of its own."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import inside
from contenders import CONTENDERS, Workload


def main() -> None:
    settings, runs = inside.read_settings(), []
    search = CONTENDERS[settings["contender"]]
    command = [sys.executable, Path(__file__).with_name("slow_stub.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as stub:
        try:
            url = f"http://127.0.0.1:{int(stub.stdout.readline())}"
            workload = Workload(f"{url}/v1", settings["steps"], settings["width"])
            asyncio.run(search(workload))  # without delay and off the clock, to load every module
            for _ in range(settings["repeat"]):
                _reset(url, settings["delay"])
                began = time.monotonic()
                asyncio.run(search(workload))
                runs.append({"seconds": time.monotonic() - began, "calls": _reset(url, 0)})
        finally:
            stub.kill()
    inside.report(runs)


def _reset(url: str, delay: float) -> int:
    with urlopen(f"{url}/reset", json.dumps({"delay": delay}).encode()) as response:
        return json.load(response)


if __name__ == "__main__":
    main()
