"""The command line of a comparison."""

import argparse
import asyncio
import json
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from serving import MODEL

from arms import rows
from arms.running import Arm, Problem, run
from arms.table import table


def parser_for(description: str, *, lines: str, against: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="the problems, as JSON lines")
    add("--lines", type=_lines, default=lines, help=f"which of them; by default {lines}")
    add("--arms", default="", help="to run, with commas between; with none, only print the table")
    add(
        "--arm",
        action="append",
        default=[],
        type=_recipe,
        metavar="NAME=TECHNIQUE[,KEY=VALUE...]",
        help="also run mullover so; a key is a keyword of solve, a limit, or one of -o",
    )
    add("--against", default=against, help="the arm that the others are paired with")
    add("--jobs", type=int, default=4, help="problems at a time")
    add("--results", type=Path, default=rows.RESULTS, help="where the rows are kept")
    add("-m", "--model", default=MODEL)
    return parser


def chosen_lines(arguments: argparse.Namespace) -> dict[int, Problem]:
    lines = enumerate(arguments.data.read_text(encoding="utf-8").rstrip().split("\n"), 1)
    return {number: json.loads(line) for number, line in lines if number in arguments.lines}


def compare(
    arguments: argparse.Namespace,
    benchmark: str,
    problems: Mapping[str, Problem],
    known: Mapping[str, Arm[Problem]],
    from_recipe: Callable[[str], Arm[Problem]],
) -> None:
    names = list(filter(None, arguments.arms.split(",")))
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"There is no arm {unknown[0]!r}. There are {', '.join(known)}.")
    wanted = {name: known[name] for name in names}
    wanted |= {name: from_recipe(recipe) for name, recipe in arguments.arm}

    folder, broken = arguments.results / benchmark, 0
    for name, arm in wanted.items():
        file = folder / f"{name}.jsonl"
        broken += asyncio.run(run(arm, arguments.model, problems, file, arguments.jobs))
    print(table(rows.read_all(folder, problems), arguments.against))
    if broken:
        sys.exit(f"{broken} attempts broke, and are not in the table. Run this again.")


def _lines(text: str) -> set[int]:
    lines: set[int] = set()
    for span in text.split(","):
        if not (found := re.fullmatch(r"(\d+)(?:-(\d+))?", span)):
            raise argparse.ArgumentTypeError("write it as 1-10, or as 2,5,7-9")
        lines.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return lines


def _recipe(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([\w-]+)=(\w+(?:,[\w.]+=[^,]*)*)", text)):
        raise argparse.ArgumentTypeError("write it as NAME=TECHNIQUE[,KEY=VALUE...]")
    return found[1], found[2]
