"""Where the seconds of an arm's runs went: to a model, or to checks and mullover's own work.

python benchmarks/run_times.py ROWS

ROWS is an arm's file. Its runs are read from mullover's store, so they must have been made here.
"""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from statistics import fmean

from arms import rows
from timing import covered

from mullover import MulloverError
from mullover.runtime.runs import RunFolder


def measure(run_id: str) -> dict[str, float]:
    with closing(RunFolder.find(run_id).journal(write=False)) as journal:
        seconds, calls = journal.fact("elapsed"), journal.attempts()
    waiting = covered((call.started, call.ended or seconds) for call in calls)
    charges = [call.charge for call in calls]
    return {
        "Seconds": seconds,
        "With a request in flight": waiting,
        "With none": seconds - waiting,
        "Prompt tokens": sum(charge.input_tokens for charge in charges),
        "Of those, cached": sum(charge.cached_tokens for charge in charges),
        "Tokens written": sum(charge.output_tokens for charge in charges),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=Path, metavar="ROWS")
    file = parser.parse_args().rows
    try:
        runs = [measure(row.run_id) for row in rows.read(file) if row.run_id]
    except MulloverError as error:
        sys.exit(f"{error}\nRun the arm here first, with other --results.")
    if not runs:
        sys.exit(f"{file} names no run of mullover's. Give an arm's file in benchmarks/results.")
    print(f"Means of {len(runs)} runs")
    for name in runs[0]:
        print(f"{name}: {fmean(run[name] for run in runs):,.0f}")


if __name__ == "__main__":
    main()
