"""The arms that give a bug to `mullover debug`, as a user would, and have its patch judged."""

import asyncio
import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from arms.rows import ArmResult
from arms.running import Arm

import mullover
from bugs.building import built
from bugs.cache import Cache
from bugs.catalogue import Bug, Setting
from bugs.judge import rejection

_NOT_MULLOVERS_FAULT = ("provider", "sandbox")
_FIRST_PATCH = Path(__file__).with_name("first_patch.py")


def by_debug(setting: Setting, flags: Sequence[str], cache: Cache) -> Arm[Bug]:
    async def attempt(spec: str, bug: Bug) -> ArmResult:
        words = ["-m", "mullover", "debug", bug.problem(setting), "-m", spec, "--json"]
        words += ["--check", bug.check] if setting == "test" else []
        words += [flag.replace("{check}", bug.check) for flag in flags]
        with built(bug, setting, cache) as root:
            result = read_run(*await _python([*words, "--repo", str(root)], cache))
        return await judged(result, bug, setting, cache)

    return Arm(shlex.join(flags), nullcontext, attempt)


def by_one_attempt(
    setting: Setting, budget: mullover.Budget, request_timeout: float | None, cache: Cache
) -> Arm[Bug]:
    """`debug` up to its first patch, so with no feedback, audit, mutation or escalation."""
    limits = {"budget": budget.model_dump(), "request_timeout": request_timeout}

    async def attempt(spec: str, bug: Bug) -> ArmResult:
        keywords = {"problem": bug.problem(setting), "models": spec, **limits}
        keywords |= {"check": bug.check} if setting == "test" else {}
        with built(bug, setting, cache) as root:
            words = ["-P", str(_FIRST_PATCH), json.dumps(keywords | {"repo": str(root)})]
            result = read_run(*await _python(words, cache))
        return await judged(result, bug, setting, cache)

    return Arm(f"one-attempt, {budget}", nullcontext, attempt)


async def judged(result: ArmResult, bug: Bug, setting: Setting, cache: Cache) -> ArmResult:
    if result.final is None:
        return result
    why = await asyncio.to_thread(rejection, bug, setting, result.final, cache)
    return replace(result, right=why is None, note=why and f"the patch {why}")


async def _python(words: Sequence[str], cache: Cache) -> tuple[int, str, str]:
    """Run mullover in a process of its own, so that a crash costs one bug only."""
    # A model's spec may need the user's keys, configuration and programs.
    path = os.pathsep.join([str(cache.environment / "bin"), *os.get_exec_path()])
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, *words),
        env=os.environ | {"PATH": path, "VIRTUAL_ENV": str(cache.environment)},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        output, log = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
    return await process.wait(), output.decode(), log.decode(errors="replace")


def read_run(status: int, output: str, log: str) -> ArmResult:
    """What the command came to, not yet judged. Raises if the bug should be tried again."""
    try:
        report = json.loads(output)
    except ValueError:
        report = _report_of_crash(status, log)
    error = report["error"] or {}
    if error.get("kind") == "config" and not report["run_id"]:
        sys.exit(error["message"])  # a wrong spec or flag, so every bug would end alike
    if error.get("kind") in _NOT_MULLOVERS_FAULT or report["stop_reason"] == "cancelled":
        raise RuntimeError(error.get("message", "The run was interrupted."))
    crashed = bool(error) and error["kind"] != "config"
    patch = None if error else report["patch"]
    return ArmResult(
        right=False,
        claimed=not error and report["verification"] == "verified" and not report["doubts"],
        doubts=[doubt["kind"] for doubt in report["doubts"]],
        crashed=crashed,
        final=patch,
        note=None if patch else error.get("message", f"no patch ({report['stop_reason']})"),
        run_id=report["run_id"],
        by_model={
            model.partition("@")[0]: usage["input_tokens"] + usage["output_tokens"]
            for model, usage in report["usage"]["by_model"].items()
        },
        **{key: report["usage"][key] for key in ("calls", "input_tokens", "output_tokens")},
    )


def _report_of_crash(status: int, log: str) -> dict[str, Any]:
    """Stand in for the JSON that was not printed. The stored run knows what was spent."""
    started = re.search(r"^Run (\S+):", log, re.MULTILINE)
    stored = mullover.load(started[1]) if started else mullover.Result(stop_reason="error")
    message = f"exit {status}: " + log.strip().rpartition("\n")[2]
    error = {"kind": "internal", "message": message}
    return json.loads(stored.to_json()) | {"stop_reason": "error", "error": error}
