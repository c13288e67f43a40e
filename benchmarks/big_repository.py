"""What a repository's size costs: once at the start of a run, and for each further candidate.

python -m benchmarks.big_repository [--files 500 5000 50000] [--repeat 3] [--sandbox auto]
"""

import argparse
import asyncio
import random
import resource
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

from mullover import localization
from mullover.context.repository import Repository
from mullover.core.check import CheckSpec
from mullover.sandbox import Sandbox, choose_sandbox
from mullover.verification import Checker
from mullover.workspace.edits import Edit
from mullover.workspace.git import git
from mullover.workspace.runner import Runner
from mullover.workspace.secrets import without_secrets
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore

WORDS = (
    *("account", "basket", "charge", "coupon", "customer", "invoice", "ledger", "order"),
    *("parcel", "payment", "price", "refund", "region", "report", "stock", "tariff"),
)
FUNCTION = '''

def {name}({one}, {other}):
    """The {one} for each {other}, up to the limit."""
    total = sum(item.{other} * {number} for item in {one})
    return min(total, LIMIT) if {other} else total
'''
SYMPTOM = "rounded_total in shop/totals.py drops the cents"
# It leaves litter and spoils a tracked file, as real checks do, so each reset has work to do.
CHECK = """\
mkdir -p shop/__pycache__ && echo litter > shop/__pycache__/totals.pyc
echo spoilt >> README.md
grep -q 'round(' shop/totals.py || { grep -Hn . shop/totals.py; exit 1; }
"""


def module(number: int) -> str:
    """Ten files a folder, four folders deep."""
    return f"packages/p{number // 1000}/m{number // 100 % 10}/s{number // 10 % 10}/f{number}.py"


def generate(root: Path, files: int) -> None:
    """Distinct Python modules of 0.2 to 2.5 kB, a bug, a check, and a tracked key."""
    dice = random.Random(files)
    texts = {
        "README.md": "A shop.\n",
        "check.sh": CHECK,
        "certs/test.key": "not a real key\n",
        "shop/totals.py": "def rounded_total(prices):\n    return int(sum(prices))\n",
    }
    for number in range(files - len(texts)):
        text = f"LIMIT = {number}\n"
        for part in range(dice.randint(1, 10)):
            one, other = dice.sample(WORDS, 2)
            name = f"{one}_by_{other}_{number}_{part}"
            text += FUNCTION.format(name=name, one=one, other=other, number=dice.randrange(999))
        texts[module(number)] = text
    for path, text in texts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


class Times:
    def __init__(self) -> None:
        self._rows: dict[str, dict[int, list[tuple[float, float]]]] = defaultdict(dict)

    @contextmanager
    def of(self, size: int, name: str) -> Iterator[None]:
        wall, cpu = time.monotonic(), _cpu()
        yield
        wall, cpu = time.monotonic() - wall, _cpu() - cpu
        self._rows[name].setdefault(size, []).append((wall, cpu))
        print(f"{size:,} files. {name}: {wall:.3f} ({cpu:.3f})", file=sys.stderr)

    def show(self, sizes: list[int]) -> None:
        print(f"| Seconds (of CPU) | {' | '.join(f'{size:,} files' for size in sizes)} |")
        print("|---" * (len(sizes) + 1) + "|")
        for name, row in self._rows.items():
            cells = (map(median, zip(*row[size], strict=True)) for size in sizes)
            print(f"| {name} | {' | '.join(f'{wall:.3f} ({cpu:.3f})' for wall, cpu in cells)} |")


def _cpu() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def measure(
    root: Path, home: Path, size: int, sandbox: Sandbox, repeat: int, times: Times
) -> None:
    timed = partial(times.of, size)
    shutil.rmtree(root / ".git", ignore_errors=True)
    git("init", "--quiet", cwd=root)
    with timed("`git add -A`"):
        git("add", "-A", cwd=root, env={"GIT_CONFIG_GLOBAL": "/dev/null"})
    with timed("First snapshot"):
        store = ObjectStore(home / "snapshots")
        snapshot = capture(root, store, home=home)

    base, spec = snapshot.tree, CheckSpec(command="bash check.sh")
    with closing(Runner(store, snapshot, sandbox, home / "scratch")) as runner:
        checker = Checker(runner, spec, base)
        with timed("First copy, and the check on the base"):
            baseline = await checker.baseline(SYMPTOM)
        with timed("Localisation, up to the first model call"):
            protected = partial(checker.protected, baseline=baseline)
            localized = await localization.localize(
                runner, base, SYMPTOM, spec=spec, baseline=baseline, protected=protected
            )
            await checker.require_live(baseline, sorted({s.path for s in localized.suspects}))
        assert localized.suspects[0].name == "rounded_total"

        code, dice = Repository(store, snapshot, mock.AsyncMock()), random.Random(0)

        async def candidate(name: str, edits: list[Edit]) -> tuple[str, bool]:
            with timed(name):
                tree = code.edit(base, edits)
                code.cite_changes(base, tree)
                verdict = await checker.assess(baseline, tree)
                store.diff(base, tree)
            assert verdict.runs, verdict.reason
            return tree, verdict.verified

        def idle_edits(files: int) -> list[Edit]:
            chosen = dice.sample(range(size - 4), files)
            return [Edit(module(n), "LIMIT = ", f"LIMIT = {dice.random()} + ") for n in chosen]

        for files in (100, 10, 1):
            for _ in range(repeat):
                tree, _ = await candidate(f"A candidate that edits {files}", idle_edits(files))
        for _ in range(repeat):
            with timed("A model's probe or program"):
                ran = await runner.run(without_secrets(store, base, tree), "ls certs", timeout=60)
            assert "test.key" not in ran.output
        fix = Edit("shop/totals.py", "int(sum(prices))", "round(sum(prices), 2)")
        _, verified = await candidate("The winner, with its copy built from nothing", [fix])
        assert verified


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--files", type=int, nargs="+", default=[500, 5000, 50000])
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--sandbox", default="auto")
    parser.add_argument("--keep", type=Path, help="a folder to keep the repositories in, for reuse")
    parser.add_argument("--unwatched", action="store_true", help="as on a system without inotify")
    arguments = parser.parse_args()
    if arguments.unwatched:
        mock.patch("mullover.workspace.runner.spare_watches", return_value=0).start()

    sandbox, times = await choose_sandbox(arguments.sandbox), Times()
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.files:
            root = Path(arguments.keep or scratch).resolve() / f"repository-{size}"
            if not root.exists():
                generate(root, size)
            home = Path(scratch, f"home-{size}")
            await measure(root, home, size, sandbox, arguments.repeat, times)
    times.show(arguments.files)
    print(f"\nSandbox: {sandbox.tier}. {git('version').decode().strip()}.")


if __name__ == "__main__":
    asyncio.run(main())
