"""`debug` on HumanEvalFix, with each claimed fix checked again apart from mullover.

python benchmarks/humanevalfix.py TASKS.jsonl [--skip 0] [--first 20] [-m local] [--max-calls 16]

The second check runs a model's code without a sandbox, once it has passed in one.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import mullover

CHECK_SECONDS = 10  # some faults loop for ever
_STRICT = "console.assert = (holds) => { if (!holds) throw new Error('Assertion failed') }\n"


@dataclass(frozen=True)
class Project:
    """A task as a user would have it: the code in one file, and its test in another."""

    source: str
    files: dict[str, str]
    check: str
    interpreter: str
    prelude: str = ""

    @classmethod
    def of(cls, task: dict[str, str]) -> "Project":
        code, name = (task["prompt"] + task["buggy_solution"]).lstrip(), task["entry_point"]
        if task["task_id"].startswith("Python"):
            checks = task["test"].strip().removesuffix(f"check({name})")
            test = f"from solution import *\n\n{checks}\ndef test_it():\n    check({name})\n"
            files = {"solution.py": code, "test_solution.py": test}
            check = f"{sys.executable} -m pytest -q --disable-plugin-autoload"
            return cls("solution.py", files, check, sys.executable)
        files = {
            "solution.js": f"{code}\nmodule.exports = {{ {name} }}\n",
            "solution.test.js": f"const {{ {name} }} = require('./solution')\n{_STRICT}"
            + task["test"],
        }
        return cls("solution.js", files, "node solution.test.js", "node", _STRICT)


@dataclass(frozen=True)
class Row:
    task: str
    claimed: bool
    confirmed: bool
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    run_id: str | None


def attempt(task: dict[str, str], **options: object) -> Row:
    project = Project.of(task)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name, text in project.files.items():
            (root / name).write_text(text, encoding="utf-8")
        began = time.monotonic()
        result = mullover.solve_sync(
            f"{task['entry_point']} fails its test.",
            repo=root,
            check=project.check,
            check_timeout=CHECK_SECONDS,
            **options,
        )
        seconds, claimed = time.monotonic() - began, result.verification == "verified"
        confirmed = claimed and passes(project, root, result.patch, task["test"])
    usage = result.usage
    spent = (usage.calls, usage.input_tokens, usage.output_tokens, round(seconds, 1))
    return Row(task["task_id"], claimed, confirmed, *spent, result.run_id)


def passes(project: Project, root: Path, patch: str, test: str) -> bool:
    """Whether the patched code, followed by the task's own test, runs to its end."""
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=root, check=True)
    code = (root / project.source).read_text(encoding="utf-8")
    last = "print('reached')" if project.source.endswith(".py") else "console.log('reached')"
    program = "\n".join([project.prelude, code, test, last]).encode()
    try:
        ran = subprocess.run(
            [project.interpreter, "-"],
            input=program,
            cwd=root,
            capture_output=True,
            timeout=CHECK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False
    return ran.returncode == 0 and ran.stdout.endswith(b"reached\n")


def summary(rows: list[Row]) -> str:
    fixed = sum(row.confirmed for row in rows)
    return (
        f"{fixed} of {len(rows)} fixed, {sum(row.claimed for row in rows) - fixed} false claims, "
        f"{sum(row.calls for row in rows)} calls, {sum(row.input_tokens for row in rows):,} tokens "
        f"in and {sum(row.output_tokens for row in rows):,} out, "
        f"{sum(row.seconds for row in rows):.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", type=Path, help="HumanEvalFix as JSON lines")
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--first", type=int, default=20)
    parser.add_argument("-m", "--model", default="local")
    parser.add_argument("--technique", default="tree")
    parser.add_argument("--max-calls", type=int, default=16, help="for each task")
    arguments = parser.parse_args()

    lines = arguments.tasks.read_text(encoding="utf-8").splitlines()
    budget, rows = mullover.Budget(max_calls=arguments.max_calls), []
    for task in map(json.loads, lines[arguments.skip :][: arguments.first]):
        row = attempt(task, models=arguments.model, technique=arguments.technique, budget=budget)
        print(json.dumps(asdict(row)), flush=True)
        rows.append(row)
    print(summary(rows))


if __name__ == "__main__":
    main()
