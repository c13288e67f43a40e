"""Real, historical bugs: how well mullover localises them and, given a model, how many it fixes.

python benchmarks/real_bugs.py [ID ...] [--setting test|symptom] [--split tune|report] [--first N]
    [-m SPEC] [--max-tokens N] [-- FLAGS OF DEBUG]

After `--`, `{check}` stands for the bug's check. Whatever mullover claims, the bug's own tests
and the package's whole suite judge each patch.
"""

import argparse
import asyncio
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from arms import rows
from arms.running import run
from arms.table import table
from bugs import catalogue, localization, validation
from bugs.building import build
from bugs.cache import Cache
from bugs.catalogue import Bug, Setting
from bugs.fixing import by_debug
from bugs.localization import Measurement
from platformdirs import user_cache_path

_LIMITS = ("--max-calls", "--max-tokens", "--max-cost", "--max-time", "--request-timeout")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("ids", nargs="*", metavar="ID", help="by default every bug")
    add("--setting", action="append", choices=get_args(Setting), help="by default both")
    add("--split", choices=("tune", "report"))
    add("--first", type=int, metavar="N", help="of those chosen")
    add("--cache", type=Path, default=user_cache_path("mullover") / "real-bugs")
    add("--save", type=Path, metavar="FILE", help="write each bug's rank, size and times here")
    add("--since", type=Path, metavar="FILE", help="list the ranks that differ from those saved")
    add("--validate", action="store_true", help="only test the judge, on known patches")
    add("--build", type=Path, metavar="FOLDER", help="only build the faulty trees, in this folder")

    add = parser.add_argument_group("with a model").add_argument
    add("-m", "--model", metavar="SPEC")
    for flag in _LIMITS:
        add(flag, dest=flag, metavar="VALUE", help="for each bug, as `debug` takes it")
    add("--name", help="of the arm and its file of rows; by default from the spec")
    add("--against", default="", metavar="NAME", help="the arm that the others are paired with")
    add("--jobs", type=int, default=1, help="bugs at a time")
    add("--results", type=Path, default=rows.RESULTS, help="where the rows are kept")

    split = [*sys.argv, "--"].index("--")
    arguments = parser.parse_args(sys.argv[1:split])
    limits = [f"{flag}={value}" for flag in _LIMITS if (value := getattr(arguments, flag))]
    arguments.flags = [*limits, *sys.argv[split + 1 :]]
    if arguments.flags and not arguments.model:
        parser.error(f"{arguments.flags[0]} needs a model. Add -m SPEC.")
    return arguments


def chosen(arguments: argparse.Namespace) -> list[Bug]:
    known = catalogue.load()
    if unknown := [name for name in arguments.ids if name not in known]:
        sys.exit(f"There is no bug {unknown[0]!r}. There are {', '.join(known)}.")
    bugs = (known[name] for name in arguments.ids or known)
    return [bug for bug in bugs if arguments.split in (None, bug.split)][: arguments.first]


def report_localization(
    arguments: argparse.Namespace, bugs: Sequence[Bug], settings: Sequence[Setting], cache: Cache
) -> None:
    """Measure afresh each time, since stored rows would hide a change to the code."""
    saved = arguments.since.read_text(encoding="utf-8").splitlines() if arguments.since else []
    by_setting: dict[Setting, list[Measurement]] = {setting: [] for setting in settings}
    for setting, measurements in by_setting.items():
        for bug in bugs:
            measurements.append(measurement := localization.measure(bug, setting, cache))
            print(setting, measurement, file=sys.stderr)
    every = [one for measurements in by_setting.values() for one in measurements]
    changes = localization.changes([Measurement(**json.loads(line)) for line in saved], every)
    print(localization.table(by_setting), *changes, sep="\n", flush=True)
    if arguments.save:
        lines = (json.dumps(asdict(one)) + "\n" for one in every)
        arguments.save.write_text("".join(lines), encoding="utf-8")


def report_fixes(
    arguments: argparse.Namespace, bugs: Sequence[Bug], setting: Setting, cache: Cache
) -> int:
    """Returns how many attempts broke, and left no row."""
    name = arguments.name or re.sub(r"[^\w.]+", "-", arguments.model.partition("@")[0])
    folder, by_id = arguments.results / f"real-bugs-{setting}", {bug.id: bug for bug in bugs}
    arm, file = by_debug(setting, arguments.flags, cache), folder / f"{name}.jsonl"
    broken = asyncio.run(run(arm, arguments.model, by_id, file, arguments.jobs))
    print(f"\nSetting: {setting}\n\n{table(rows.read_all(folder, by_id), arguments.against)}")
    return broken


def main() -> None:
    arguments = parse()
    settings: Sequence[Setting] = arguments.setting or get_args(Setting)
    if not (bugs := chosen(arguments)):
        sys.exit("No bug is left. Widen --split or --first.")
    (cache := Cache(arguments.cache.resolve())).install()
    if arguments.build:
        print(f"The checks need {cache.environment / 'bin'} first on PATH.", file=sys.stderr)
        for setting in settings:
            for bug in bugs:
                build(bug, setting, cache, root := arguments.build / setting / bug.id)
                facts = {"repo": str(root), "problem": bug.problem(setting), "check": bug.check}
                print(json.dumps(facts))
    elif arguments.validate:
        print(*(validation.table(bugs, setting, cache) for setting in settings), sep="\n\n")
    else:
        report_localization(arguments, bugs, settings, cache)
        asked = settings if arguments.model else ()
        if broken := sum(report_fixes(arguments, bugs, setting, cache) for setting in asked):
            sys.exit(f"{broken} attempts broke, and are not in the table. Run this again.")


if __name__ == "__main__":
    main()
