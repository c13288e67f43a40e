"""HumanEvalFix: `debug` beside plain sampling and mini-swe-agent, all under one cap on tokens.

python benchmarks/humanevalfix.py TASKS.jsonl [--lines 1-41] [--max-tokens 6000]
    [--arms debug,no-audit,loop,one-attempt,best-of-n,mini-swe-agent] [--shown N]

Whatever an arm claims, its code is judged by the task's own test, apart from mullover.
"""

import asyncio
import subprocess
from functools import partial
from pathlib import Path

from arms import command, engine
from arms.rows import ArmResult
from arms.running import Arm, Problem
from confinement import for_untrusted_code
from peers.gateway import Gateway, peers_server
from repair.project import CHECK_SECONDS, Project
from repair.sampling import REPLY_TOKENS, best_of
from serving import Server

import mullover


def by_mullover(recipe: str, cap: int, shown: int | None, *, infill: bool = True) -> Arm[Problem]:
    keywords = engine.keywords(recipe, {"max_tokens": cap})

    async def attempt(model: mullover.Model, task: Problem) -> ArmResult:
        if not infill:  # Without prefill, a small model's profile gives it the tool loop.
            model.abilities = model.abilities.model_copy(update={"prefill": False})
        project = Project.of(task, shown)
        with project.laid_out() as root:
            result = await mullover.solve(
                f"{project.function} fails its test.",
                models=model,
                repo=root,
                check=project.check,
                check_timeout=CHECK_SECONDS,
                **keywords,
            )
            if not (result.verification == "verified" and result.patch):
                return engine.arm_result(result, right=False, final=None)
            subprocess.run(["git", "apply"], input=result.patch.encode(), cwd=root, check=True)
            code = project.code_in(root)
        right = await project.is_fixed_by(code)
        return engine.arm_result(result, right=right, final=project.change(code))

    return Arm(f"{recipe} cap={cap}", engine.shared_model, attempt)


def by_sampling(cap: int, most: int | None = None) -> Arm[Problem]:
    async def attempt(model: mullover.Model, task: Problem) -> ArmResult:
        return await best_of(model, Project.of(task), cap, most)

    return Arm(f"cap={cap}", engine.shared_model, attempt)


def by_agent(cap: int) -> Arm[Problem]:
    async def attempt(server: Server, task: Problem) -> ArmResult:
        project, gateway = Project.of(task), Gateway(server, cap)
        with project.laid_out() as root:
            submitted = await gateway.run("swe_agent.py", _briefing(project, root), root)
            code = project.code_in(root)
        # A fix counts even if the tokens ran out before the agent could hand it in.
        right = code != project.code and await project.is_fixed_by(code)
        return ArmResult(
            right=right, claimed=submitted, final=project.change(code), **gateway.spent
        )

    return Arm(f"cap={cap}", peers_server, attempt)


def _briefing(project: Project, root: Path) -> dict[str, object]:
    """The code is in it, so that the agent need not spend a step on finding that."""
    task = (
        f"{project.function} in {project.source} fails its test, which `{project.check}` runs. "
        f"Fix the bug in {project.source}. The file now holds:\n\n{project.code}"
    )
    return {
        "task": task,
        "folder": str(root),
        "confinement": for_untrusted_code(root),
        "command_seconds": CHECK_SECONDS,
        "reply_tokens": REPLY_TOKENS,
    }


async def _passes_unfixed(task: Problem, shown: int) -> bool:
    project = Project.of(task, shown)
    return await project.passes_check(project.code)


def main() -> None:
    parser = command.parser_for(__doc__, lines="1-41", against="best-of-n")
    parser.add_argument("--max-tokens", type=int, default=6000, help="in and out, for each task")
    parser.add_argument(
        "--shown", type=int, metavar="N", help="give mullover's arms only the first N assertions"
    )
    arguments = parser.parse_args()

    cap, tasks = arguments.max_tokens, command.chosen_lines(arguments).values()
    if len(languages := {Project.of(task).language for task in tasks}) != 1:
        parser.error("choose lines that hold tasks, all in one language")
    if shown := arguments.shown:  # A fault that those assertions miss cannot be debugged.
        tasks = [task for task in tasks if not asyncio.run(_passes_unfixed(task, shown))]
    arms = {
        "debug": by_mullover("tree", cap, shown),
        "no-audit": by_mullover("tree,no_audit=true", cap, shown),
        "loop": by_mullover("repair", cap, shown, infill=False),
        "one-attempt": by_sampling(cap, most=1),
        "best-of-n": by_sampling(cap),
        "mini-swe-agent": by_agent(cap),
    }
    benchmark = f"humanevalfix-{languages.pop()}" + f"-{shown}-shown" * bool(shown)
    named = {task["task_id"]: task for task in tasks}
    command.compare(arguments, benchmark, named, arms, partial(by_mullover, cap=cap, shown=shown))


if __name__ == "__main__":
    main()
