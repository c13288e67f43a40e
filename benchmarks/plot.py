"""Accuracy against tokens for each arm, from the rows that the comparisons have left.

python benchmarks/plot.py [--output docs]
"""

import argparse
from pathlib import Path
from statistics import fmean

from arms import rows

from mullover.evaluation.plot import Point, draw
from mullover.evaluation.statistics import wilson

_DOCS = Path(__file__).resolve().parent.parent / "docs"
_TITLES = {"gsm8k": "GSM8K", "humanevalfix-python": "HumanEvalFix"}


def point(label: str, done: list[rows.Row]) -> Point:
    n, right = len(done), sum(row.right for row in done)
    tokens = fmean(row.tokens for row in done)
    return Point(f"{label} (n = {n})", tokens, right / n, *wilson(right, n))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--results", type=Path, default=rows.RESULTS)
    parser.add_argument("--output", type=Path, default=_DOCS, help="a folder")
    arguments = parser.parse_args()

    for name, title in _TITLES.items():
        arms = rows.read_all(arguments.results / name)
        if points := [point(arm, done) for arm, done in arms.items()]:
            draw(points, arguments.output / f"{title.lower()}.svg", title)


if __name__ == "__main__":
    main()
