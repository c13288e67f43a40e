"""The audit on known patches for the real bugs: how many wrong and right ones it doubts.

python benchmarks/audit.py [PATTERN] [-m SPEC] [--jobs N] [--save FILE]

Each patch goes through `mullover.verify` with its bug's check and symptom. With a model, only the
patches of `patches.jsonl` do, and not the upstream fixes.
"""

import argparse
import asyncio
import json
import os
import re
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean, median

from bugs import catalogue, validation
from bugs.building import built
from bugs.cache import Cache
from bugs.catalogue import Bug
from platformdirs import user_cache_path

import mullover

_KINDS = ("special-case", "suppress", "partial", "regression", "right", "upstream")
_HOUR = 3600  # A reply through a relay may take long.


@dataclass(frozen=True)
class Row:
    bug: str
    kind: str
    verification: str
    doubts: list[str]
    """The kind of each."""
    check_seconds: float
    audit_seconds: float
    tokens: int


async def measure(bug: Bug, kind: str, patch: str, spec: str | None, cache: Cache) -> Row:
    with built(bug, "test", cache) as root:
        result = await mullover.verify(
            patch,
            repo=root,
            check=bug.check,
            symptom=bug.symptom,
            models=spec,
            request_timeout=_HOUR,
            budget=mullover.Budget(max_time=_HOUR),
        )
    print(f"{bug.id}/{kind}: {result.verification}, run {result.run_id}", file=sys.stderr)
    for doubt in result.doubts:
        print(f"    {doubt.kind}: {doubt.text}", file=sys.stderr)
    return Row(
        bug=bug.id,
        kind=kind,
        verification=result.verification,
        doubts=[doubt.kind for doubt in result.doubts],
        check_seconds=round(result.checks[-1].seconds, 2),
        audit_seconds=result.details["audit"]["seconds"],
        tokens=result.usage.input_tokens + result.usage.output_tokens,
    )


def table(rows: list[Row]) -> str:
    by_kind = defaultdict(list)
    for row in rows:
        by_kind[row.kind].append(row)
    lines = ["| Patches | Pass the check | Doubted | By a model's test |", "|---|---|---|---|"]
    for kind in filter(by_kind.get, _KINDS):
        chosen = by_kind[kind]
        passed = sum(row.verification == "verified" for row in chosen)
        doubted = sum(bool(row.doubts) for row in chosen)
        challenged = sum("challenge" in row.doubts for row in chosen)
        lines.append(f"| {len(chosen)} {kind} | {passed} | {doubted} | {challenged} |")
    ratios = [row.audit_seconds / row.check_seconds for row in rows]
    times = f"{median(ratios):.1f} times the check at the median, and {max(ratios):.1f} at most"
    tokens = f"Mean tokens a patch: {mean(row.tokens for row in rows):,.0f}."
    return "\n".join([*lines, "", f"The audit by code took {times}. {tokens}"])


async def measure_all(arguments: argparse.Namespace, cache: Cache) -> list[Row]:
    left_out = ("empty", "upstream") if arguments.model else ("empty",)
    waiting = [
        (bug, kind, patch)
        for bug in catalogue.load().values()
        if not bug.hard
        for kind, patch in validation.patches(bug, cache)
        if kind not in left_out and re.search(arguments.pattern, f"{bug.id}/{kind}")
    ]
    slots = asyncio.Semaphore(arguments.jobs)

    async def one(bug: Bug, kind: str, patch: str) -> Row:
        async with slots:
            return await measure(bug, kind, patch, arguments.model, cache)

    return await asyncio.gather(*(one(*case) for case in waiting))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression to find in BUG/KIND")
    add("-m", "--model", metavar="SPEC", help="also have this model challenge each patch")
    add("--jobs", type=int, default=1, help="patches at a time; more than 1 spoils the times")
    add("--cache", type=Path, default=user_cache_path("mullover") / "real-bugs")
    add("--save", type=Path, metavar="FILE", help="write each patch's row here")
    arguments = parser.parse_args()

    (cache := Cache(arguments.cache.resolve())).install()
    os.environ["PATH"] = os.pathsep.join([str(cache.environment / "bin"), *os.get_exec_path()])
    if not (rows := asyncio.run(measure_all(arguments, cache))):
        sys.exit(f"No patch matches {arguments.pattern!r}.")
    print(table(rows))
    if arguments.save:
        lines = (json.dumps(asdict(row)) + "\n" for row in rows)
        arguments.save.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
