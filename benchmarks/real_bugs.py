"""Real, historical bugs: how well mullover localises them or, given a model, how many it fixes.

python benchmarks/real_bugs.py [ID ...] [--setting test|symptom] [--split tune|report] [--hard]
    [--first N] [-m SPEC] [--arms debug,one-attempt,mini-swe-agent] [--max-tokens N]
    [-- FLAGS OF DEBUG]

The flags after `--` are for the arm `debug`, and `{check}` stands for the bug's check. Whatever an
arm claims, the bug's own tests and the package's whole suite judge each patch.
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
from arms.running import Arm, run
from arms.table import table
from bugs import catalogue, localization, validation
from bugs.building import build
from bugs.cache import Cache
from bugs.catalogue import Bug, Setting
from bugs.fixing import by_debug, by_one_attempt
from bugs.localization import Measurement
from bugs.plain_agent import by_agent
from platformdirs import user_cache_path

from mullover import ConfigError
from mullover.config import configure

_LIMITS = ("--max-calls", "--max-tokens", "--max-cost", "--max-time", "--request-timeout")
_ARMS = ("debug", "one-attempt", "mini-swe-agent")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("ids", nargs="*", metavar="ID", help="by default every ordinary bug")
    add("--setting", action="append", choices=get_args(Setting), help="by default both")
    add("--split", choices=("tune", "report"))
    add("--hard", action="store_true", help="the hard bugs, in place of the ordinary ones")
    add("--first", type=int, metavar="N", help="of those chosen")
    add("--cache", type=Path, default=user_cache_path("mullover") / "real-bugs")
    add("--save", type=Path, metavar="FILE", help="write each bug's rank, size and times here")
    add("--since", type=Path, metavar="FILE", help="list the ranks that differ from those saved")
    add("--validate", action="store_true", help="only test the judge, on known patches")
    add("--build", type=Path, metavar="FOLDER", help="only build the faulty trees, in this folder")

    add = parser.add_argument_group("with a model").add_argument
    add("-m", "--model", metavar="SPEC")
    add("--arms", type=_arms, default="debug", help=f"of {','.join(_ARMS)}; by default debug")
    for flag in _LIMITS:
        add(flag, dest=flag, metavar="VALUE", help="for each bug, as `debug` takes it")
    add("--name", help="of debug's rows, and NAME-ARM of the others; by default from the spec")
    add("--against", default="", metavar="NAME", help="the arm that the others are paired with")
    add("--jobs", type=int, default=1, help="bugs at a time")
    add("--results", type=Path, default=rows.RESULTS, help="where the rows are kept")

    split = [*sys.argv, "--"].index("--")
    arguments = parser.parse_args(sys.argv[1:split])
    limits = {flag: value for flag in _LIMITS if (value := getattr(arguments, flag))}
    arguments.flags = [*map("=".join, limits.items()), *sys.argv[split + 1 :]]
    if not arguments.model and (arguments.flags or arguments.arms != ["debug"]):
        parser.error(f"{[*arguments.flags, '--arms'][0]} needs a model. Add -m SPEC.")
    if arguments.model and (arguments.save or arguments.since):
        parser.error("--save and --since are for localisation, which runs without -m.")
    if arguments.jobs > 1 and starts_a_model_for_each_bug(arguments):
        parser.error("Each bug's run would start a local model of its own. Drop --jobs.")
    try:
        keys = {flag[2:].replace("-", "_"): value for flag, value in limits.items()}
        arguments.limits = configure(keys).settings
    except ConfigError as error:
        parser.error(str(error))
    return arguments


def _arms(text: str) -> list[str]:
    if unknown := [name for name in text.split(",") if name not in _ARMS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(_ARMS)}")
    return text.split(",")


def starts_a_model_for_each_bug(arguments: argparse.Namespace) -> bool:
    """mini-swe-agent's runs share one server, but each of mullover's is a process of its own."""
    words = [arguments.model or "", *(flag.rpartition("=")[2] for flag in arguments.flags)]
    return any(map(_is_local, words)) and arguments.arms != ["mini-swe-agent"]


def _is_local(spec: str) -> bool:
    return spec.partition(":")[0] == "local"


def chosen(arguments: argparse.Namespace) -> list[Bug]:
    known = catalogue.load()
    if unknown := [name for name in arguments.ids if name not in known]:
        sys.exit(f"There is no bug {unknown[0]!r}. There are {', '.join(known)}.")
    named = [known[name] for name in arguments.ids]
    bugs = named or [bug for bug in known.values() if bug.hard == arguments.hard]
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
    arms, broken = _arms_for(arguments, setting, cache), 0
    for arm in arguments.arms:
        file = folder / (f"{name}.jsonl" if arm == "debug" else f"{name}-{arm}.jsonl")
        broken += asyncio.run(run(arms[arm], arguments.model, by_id, file, arguments.jobs))
    print(f"\nSetting: {setting}\n\n{table(rows.read_all(folder, by_id), arguments.against)}")
    return broken


def _arms_for(arguments: argparse.Namespace, setting: Setting, cache: Cache) -> dict[str, Arm[Bug]]:
    budget, timeout = arguments.limits.budget, arguments.limits.request_timeout
    return {
        "debug": by_debug(setting, arguments.flags, cache),
        "one-attempt": by_one_attempt(setting, budget, timeout, cache),
        "mini-swe-agent": by_agent(setting, budget, cache, small=_is_local(arguments.model)),
    }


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
    elif not arguments.model:
        report_localization(arguments, bugs, settings, cache)
    elif broken := sum(report_fixes(arguments, bugs, setting, cache) for setting in settings):
        sys.exit(f"{broken} attempts broke, and are not in the table. Run this again.")


if __name__ == "__main__":
    main()
