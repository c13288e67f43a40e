"""`doctor`: what is set up and what is missing. No model is called, and no key is shown."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from mullover.api import configuration, preparation
from mullover.api.options import Options
from mullover.api.sandboxes import SandboxManager
from mullover.config import user_file
from mullover.core.check import CheckRun
from mullover.core.frozen import Frozen
from mullover.models import local
from mullover.models.agents import AGENTS
from mullover.models.spec import KEY_VARIABLES, default_specs
from mullover.runtime.runs import RunFolder, home
from mullover.sandbox import probe_tiers
from mullover.verification import Checker
from mullover.workspace.snapshot import capture


class SetupItem(Frozen):
    name: str
    ok: bool
    detail: str


class Diagnosis(Frozen):
    setup: tuple[SetupItem, ...] = ()
    check: CheckRun | None = None
    targets: tuple[str, ...] = ()
    already_failing: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


async def diagnose(options: Options) -> Diagnosis:
    """Run the check on the unchanged code or, without a check, inspect this machine."""
    settings, config_warnings = configuration.settings_for(options)
    if not (check := preparation.check_spec(options, settings)):
        models = settings.model or default_specs()
        return Diagnosis(setup=tuple(_setup(models, await probe_tiers())), warnings=config_warnings)

    where = configuration.working_folder(options.get("repo"))
    warnings, env = list(config_warnings), configuration.environment(settings.env)
    with tempfile.TemporaryDirectory(prefix="mullover-") as scratch:
        folder = RunFolder(Path(scratch))
        snapshot = capture(where, folder.store(), home=home())
        sandboxes = SandboxManager(
            folder, snapshot, preparation.sandbox_config(settings), env, warnings.append
        )
        try:
            baseline = await Checker(await sandboxes.runner(), check, snapshot.tree).baseline("")
        finally:
            sandboxes.close()
    return Diagnosis(
        check=baseline.run,
        targets=baseline.failing_tests,
        already_failing=baseline.already_failing,
        warnings=(*warnings, *baseline.warnings),
    )


def _setup(models: Sequence[str], tiers: Mapping[str, str | None]) -> list[SetupItem]:
    git, ready = shutil.which("git"), local.status()
    has_local = ready.startswith("Runs on")
    rows = [
        ("git", bool(git), git or "Not on PATH. Install it to work on code."),
        ("runs", True, str(home())),
        ("configuration", user_file().is_file(), str(user_file())),
        *((f"sandbox {tier}", not why, why or "Passed its probe.") for tier, why in tiers.items()),
        ("local", has_local, ready),
    ]
    for name, agent in AGENTS.items():
        obstacle = agent.obstacle()
        rows.append((name, not obstacle, obstacle or f"{agent.binary()} is logged in."))
    for provider, variables in KEY_VARIABLES.items():
        found = next(filter(os.environ.get, variables), None)
        rows.append(
            (provider, bool(found), f"{found} is set." if found else f"Set {variables[0]}.")
        )
    for extra, module in (("embeddings", "fastembed"), ("monty", "pydantic_monty")):
        found = "Installed." if find_spec(module) else None
        rows.append((extra, bool(found), found or f"Optional: pip install 'mullover[{extra}]'"))
    needs_local = any(spec.partition(":")[0] == "local" for spec in models)
    rows.append(("default model", has_local or not needs_local, ", ".join(models)))
    return [SetupItem(name=name, ok=ok, detail=detail) for name, ok, detail in rows]
