"""What each command does: call the API, and present the result."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Unpack

from mullover import api, config
from mullover.api.diagnosis import diagnose
from mullover.api.options import Options
from mullover.cli import questions
from mullover.cli.output import INTERRUPTED, Output
from mullover.core.errors import ConfigError
from mullover.core.result import Result, StopReason
from mullover.mcp.install import install
from mullover.workspace import documents


def perform(name: str, flags: dict[str, Any]) -> int:
    """Run a command, and return its exit status."""
    output = Output(json=flags.pop("json"), quiet=flags.pop("quiet", False))
    if output.quiet:
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    given = {flag: value for flag, value in flags.items() if value not in (None, (), [])}

    async def until_terminated() -> int:
        if task := asyncio.current_task():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                    asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        action = _ACTIONS.get(name) or resolve_name(_IN_MODULES[name])
        return await action(output, **given)

    try:
        if given.get("problem") == "-":
            raw = sys.stdin.buffer.read(documents.MAX_BYTES + 1)
            given["problem"] = documents.decode(raw, "Standard input")
        return asyncio.run(until_terminated())
    except Exception as error:
        run_id = getattr(error, "run_id", None) or output.run_id
        if isinstance(error, BrokenPipeError) and not run_id:
            raise  # as under `| head`, which Typer ends quietly
        return output.error(error, _stored(run_id, "error"))
    except (KeyboardInterrupt, asyncio.CancelledError):
        output.result(_stored(output.run_id, "cancelled"))
        return INTERRUPTED
    finally:
        output.close()


def _stored(run_id: str | None, reason: StopReason) -> Result:
    """Return the run's result so far, or an empty one if there is none that can be read."""
    if run_id:
        with suppress(Exception):  # what ended the run may break reading it too
            return api.load(run_id)
    return Result(run_id=run_id, stop_reason=reason)


async def _solve(output: Output, command: str, problem: str, **flags: Any) -> int:
    if command != "solve" and flags.setdefault("task", command) != command:
        raise ConfigError(f"`{command}` is a task already. Use `solve` to give --task.")
    for flag, spec in (("claude", "claude-code"), ("codex", "codex")):
        if flags.pop(flag, False):
            flags["models"] = [*flags.get("models", ()), spec]
    budget = config.take_budget(flags)
    flags |= {"on_event": output.event, "on_question": questions.question_handler(output.paused)}
    return output.result(await api.solve(problem, budget=budget, **flags))


async def _verify(output: Output, patch: str | None = None, **flags: Any) -> int:
    diff = sys.stdin.buffer.read() if patch == "-" else patch and Path(patch)
    budget = config.take_budget(flags)
    return output.result(await api.verify(diff, budget=budget, on_event=output.event, **flags))


async def _resume(output: Output, run: str | None = None, **flags: Any) -> int:
    budget = config.take_budget(flags)
    flags |= {"on_event": output.event, "on_question": questions.question_handler(output.paused)}
    return output.result(await api.resume(run or api.latest(), budget=budget, **flags))


async def _replay(output: Output, run: str | None = None) -> int:
    return output.result(await api.replay(run or api.latest()))


async def _doctor(output: Output, **flags: Unpack[Options]) -> int:
    return output.diagnosis(await diagnose(flags))


async def _setup(output: Output, agent: str) -> int:
    print(install(agent))
    return 0


_ACTIONS: dict[str, Callable[..., Awaitable[int]]] = {
    "solve": _solve,
    "verify": _verify,
    "resume": _resume,
    "replay": _replay,
    "doctor": _doctor,
    "setup": _setup,
}
# Imported on demand, so that a run does not wait for the web server, the reports or evaluation.
_IN_MODULES = {
    "eval": "mullover.cli.evaluation:evaluate",
    "runs": "mullover.cli.views:runs",
    "show": "mullover.cli.views:show",
    "apply": "mullover.cli.applying:apply",
    "serve": "mullover.cli.serving:serve",
}
