"""Seconds to write a large run as HTML, and for a browser to make it usable.

python -m benchmarks.views [--thoughts 5000] [--repeat 5]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from mullover.api import archive
from mullover.report import html
from tests.support.sample_runs import chromium, sprawl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--thoughts", type=int, default=5000)
    parser.add_argument("--repeat", type=int, default=5)
    arguments = parser.parse_args()

    def measure(name: str, work: Callable[[], object]) -> None:
        times = []
        for _ in range(arguments.repeat):
            began = time.monotonic()
            work()
            times.append(time.monotonic() - began)
        print(f"| {name} | {median(times):.2f} | {max(times):.2f} |", flush=True)

    with tempfile.TemporaryDirectory() as home:
        os.environ["MULLOVER_HOME"] = home
        run, file = sprawl(arguments.thoughts).run_id, Path(home, "report.html")
        command = [sys.executable, "-m", "mullover", "show", run, "--html", file]
        print("| Work | Median, s | Slowest, s |\n|---|---|---|")
        measure("Read the run and make the page", lambda: html.page(archive.run_view(run)))
        whole = partial(subprocess.run, command, check=True, capture_output=True)
        measure("The whole command, with Python's start", whole)
        with chromium() as browser:
            page = browser.new_page()
            measure("Open the page, and click a thought", partial(_open, page, file))
            measure("Unfold all, search, and reach the match", partial(_search, page))
        print(f"\nThe file has {file.stat().st_size / 1e6:.1f} MB.")


def _open(page: Any, file: Path) -> None:
    page.goto(file.as_uri())
    page.click(".card.on-path[aria-selected=false] >> nth=-1")
    page.wait_for_selector("#detail h3:has-text('step')")


def _search(page: Any) -> None:
    page.click("#unfold")
    for words in ("everything", "needle"):
        page.fill("#search", words)
        page.wait_for_selector(f"#detail .words:has-text('{words}')")


if __name__ == "__main__":
    main()
