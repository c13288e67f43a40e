"""Accuracy against tokens for each arm, from the rows that the comparisons have left.

python benchmarks/plot.py [gsm8k humanevalfix-python] [--output docs/accuracy.svg]
"""

import argparse
from pathlib import Path
from statistics import fmean

from arms import rows

from mullover.evaluation.plot import Point, draw
from mullover.evaluation.statistics import wilson

_OUTPUT = Path(__file__).resolve().parent.parent / "docs" / "accuracy.svg"
_TITLES = {"gsm8k": "GSM8K", "humanevalfix-python": "HumanEvalFix"}


def point(label: str, done: list[rows.Row]) -> Point:
    n, right = len(done), sum(row.right for row in done)
    tokens = fmean(row.tokens for row in done)
    return Point(f"{label} (n = {n})", tokens, right / n, *wilson(right, n))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("benchmarks", nargs="*", default=list(_TITLES))
    parser.add_argument("--results", type=Path, default=rows.RESULTS)
    parser.add_argument("--output", type=Path, default=_OUTPUT)
    arguments = parser.parse_args()

    titles = {name: _TITLES.get(name, name) for name in arguments.benchmarks}
    points = [
        point(f"{title}: {arm}" if len(titles) > 1 else arm, done)
        for name, title in titles.items()
        for arm, done in rows.read_all(arguments.results / name).items()
        if done
    ]
    if not points:
        parser.error(f"{arguments.results} has no rows for {', '.join(titles)}")
    draw(points, arguments.output, " and ".join(titles.values()))


if __name__ == "__main__":
    main()
