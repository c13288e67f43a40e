"""`debug` on real projects with a planted fault: a right patch, a wrong one, and a real model.

python benchmarks/real_projects.py WORK [--seed 2-0] [--project click] [-m local] [--max-calls 16]
"""

import argparse
import json
import time
from pathlib import Path

from projects import NAMES, Fault, Project, plant, prepare

import mullover

SYMPTOM = "Some tests fail."
"""It gives nothing away, so all that is found comes from the check."""
_CONTEXT_LINES = 12


class Scripted(mullover.Model):
    """Has the local model's context and share of code, and writes the line it is given."""

    name = "scripted"
    abilities = mullover.Abilities(context=8192, json_schema=True, small=True)

    def __init__(self, project: Project, fault: Fault, line: str) -> None:
        lines = (project.root / fault.path).read_text(encoding="utf-8").split("\n")
        before = lines[max(fault.line - _CONTEXT_LINES, 0) : fault.line - 1]
        search, replace = ("\n".join([*before, last]) for last in (fault.faulty, line))
        self._edit = {"path": fault.path, "search": search, "replace": replace}
        self.prompt = ""

    async def complete(self, request: mullover.ModelRequest) -> mullover.ModelReply:
        self.prompt = "\n".join(message.content for message in request.messages)
        return mullover.ModelReply(text=json.dumps({"change": "One line.", "edits": [self._edit]}))


def debug(project: Project, model: str | mullover.Model, **options: object) -> mullover.Result:
    return mullover.solve_sync(
        SYMPTOM,
        repo=project.root,
        check=project.check,
        junit=project.junit,
        models=model,
        **options,
    )


def trial(project: Project, fault: Fault, model: str, calls: int) -> list[object]:
    # Tests that fail without the fault are set aside, as a user would with --target.
    targets = sorted({test.rpartition("::")[2] for test in fault.failing})
    options = {"targets": targets if fault.already_failing else None}
    remark = "  # fixed" if fault.path.endswith(".py") else " // fixed"
    right = Scripted(project, fault, fault.original)
    wrong = Scripted(project, fault, fault.faulty + remark)
    verdicts = [debug(project, m, technique="direct", **options) for m in (right, wrong)]

    began = time.monotonic()
    real = debug(project, model, budget=mullover.Budget(max_calls=calls), **options)
    print(real.run_id, real.patch, sep="\n", flush=True)
    usage = real.usage
    return [
        f"{project.name}: `{fault.function}`",
        f"{len(right.prompt):,}",
        "yes" if fault.faulty in right.prompt else "no",
        *(result.verification for result in verdicts),
        f"{real.verification}: {usage.calls} calls, "
        f"{usage.input_tokens + usage.output_tokens:,} tokens, {time.monotonic() - began:.0f} s",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path, help="where the projects are set up, and kept")
    parser.add_argument("--seed", default="2-0")
    parser.add_argument("--project", action="append", choices=NAMES)
    parser.add_argument("-m", "--model", default="local:HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--max-calls", type=int, default=16)
    arguments = parser.parse_args()

    rows = [["Fault", "Prompt, characters", "Holds the line", "Right", "Wrong", "Real model"]]
    rows.append(["---"] * len(rows[0]))
    for name in arguments.project or NAMES:
        project = prepare(name, arguments.work)
        with plant(project, arguments.seed) as fault:
            print(f"{fault.path}:{fault.line}\n-{fault.original}\n+{fault.faulty}", flush=True)
            rows.append(trial(project, fault, arguments.model, arguments.max_calls))
            print(rows[-1], flush=True)
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in rows))


if __name__ == "__main__":
    main()
