"""Running a command once, and collecting the results of its tests."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from shlex import quote

from mullover.core.check import CheckRun
from mullover.core.errors import ConfigError
from mullover.core.text import shorten, storable, without_colour
from mullover.verification.file_roles import is_test
from mullover.verification.reports import FAILURE_LIMIT, normalize_output, read_events, read_junit
from mullover.verification.results import CaseResult, SuiteResults, function_of
from mullover.workspace.runner import Runner

PLUGIN = "mullover_pytest_plugin"
LOG_LIMIT = 20_000

_WITH_PLUGIN = f"""\
export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$MULLOVER_IO"
export PYTEST_PLUGINS="${{PYTEST_PLUGINS:+$PYTEST_PLUGINS,}}{PLUGIN}"
"""
_WITH_EXTRA_PLUGIN = """\
export PYTEST_PLUGINS="$PYTEST_PLUGINS,{extra.module}"
export PYTEST_ADDOPTS="$PYTEST_ADDOPTS {extra.options}"
"""
_WITHOUT_PLUGIN = """\
export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --junitxml='$MULLOVER_IO/report.xml' --tb=short"
export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --continue-on-collection-errors"
"""
_FOR_EACH_REPORT = """\
for report in {path} {path}/*.xml; do
  if grep -qs '<testsuite' "$report"; then {action}; fi
done
"""


@dataclass(frozen=True)
class ExtraPlugin:
    """A further pytest plugin for one run."""

    module: str
    files: Mapping[str, bytes]
    """Its code and settings, by their paths in `$MULLOVER_IO`."""
    options: str
    """For pytest's command line."""
    seconds: float
    """How much it may add to the run's time."""


@dataclass(frozen=True)
class SuiteRun:
    run: CheckRun
    limit: str | None
    """The limit that ended the run, if any: time, memory or output."""
    results: SuiteResults | None
    """Each test's result, or None where only the exit status is known."""
    tail: str
    """The end of the output, as a model should read it."""
    set_up: bool
    plugin: bool
    outputs: Mapping[str, bytes]
    """The files that the run left in `$MULLOVER_IO`."""

    @property
    def failing(self) -> list[str]:
        return self.results.having("failed") if self.results else []

    @property
    def succeeded(self) -> bool:
        """Whether the run finished with exit status 0 and no failing test."""
        unfinished = self.results is not None and not self.results.complete
        return self.set_up and self.run.exit_status == 0 and not self.failing and not unfinished


@dataclass(frozen=True)
class Launcher:
    runner: Runner
    command: str
    setup: str | None = None
    junit: str | None = None

    async def run(
        self,
        tree: str,
        timeout: float,
        *,
        plugin: bool = True,
        only: Sequence[str] = (),
        fresh: bool = False,
        extra: ExtraPlugin | None = None,
    ) -> SuiteRun:
        inputs = {f"{PLUGIN}.py": (resources.files(__package__) / "pytest_plugin.py").read_bytes()}
        if only:
            inputs["only.json"] = json.dumps([function_of(test) for test in only]).encode()
        if extra:
            inputs |= extra.files
            timeout += extra.seconds
        result = await self.runner.run(
            tree, self._script(plugin, extra), timeout=timeout, inputs=inputs, fresh=fresh
        )
        if plugin and re.search(f"No module named '?{PLUGIN}", result.output):
            return await self.run(tree, timeout, plugin=False, fresh=fresh)

        root = self.runner.snapshot.root
        results = read_events(result.outputs, root) or self._reported(tree, result.outputs)
        run = CheckRun(
            command=self.command,
            exit_status=result.exit_status,
            passed=len(results.having("passed")) if results else None,
            failed=len(results.having("failed")) if results else None,
            skipped=len(results.having("skipped")) if results else None,
            seconds=result.seconds,
            sandbox=self.runner.sandbox.tier,
            log=shorten(storable(without_colour(result.output)), LOG_LIMIT),
        )
        tail = shorten(normalize_output(run.log, root), FAILURE_LIMIT)
        set_up = self.setup is None or "set-up" in result.outputs
        return SuiteRun(run, result.limit, results, tail, set_up, plugin, result.outputs)

    def _reported(self, tree: str, outputs: Mapping[str, bytes]) -> SuiteResults | None:
        reports = (outputs[name] for name in sorted(outputs) if name.endswith(".xml"))
        results = read_junit(reports, self.runner.snapshot.root)
        if results:
            # Node reports a file as one passing test if the process exits before its real ones.
            files = filter(is_test, results.having("passed"))
            for path, source in self.runner.store.read_many(tree, files).items():
                if b"node:test" in source:
                    results.add(path, CaseResult("skipped"))
        return results

    def _script(self, plugin: bool, extra: ExtraPlugin | None) -> str:
        script = ""
        if self.setup is not None:
            # In this shell, so that what it exports or activates holds for the command.
            script = (
                f'mullover_start=$PWD\neval {quote(self.setup)} || exit\ncd "$mullover_start"\n'
            )
            script += ': > "$MULLOVER_IO/set-up"\n'
        if self.junit is not None:
            return script + self._with_report(self.junit)
        if not plugin:
            return f"{script}{_WITHOUT_PLUGIN}eval {quote(self.command)}"
        command = re.sub(r"(?<![\w$])PYTHONPATH=", "PYTHONPATH=$MULLOVER_IO:", self.command)
        script += _WITH_PLUGIN + (_WITH_EXTRA_PLUGIN.format(extra=extra) if extra else "")
        return f"{script}eval {quote(command)}"

    def _with_report(self, junit: str) -> str:
        """Remove the reports that are there, run the command, and collect the new ones."""
        snapshot = self.runner.snapshot
        inside = posixpath.relpath(snapshot.root / snapshot.subfolder / junit, snapshot.root)
        if inside.partition("/")[0] == "..":
            raise ConfigError(
                f"--junit {junit} is outside the project. Write the report inside it."
            )
        path = f'"$MULLOVER_ROOT"/{quote(inside)}'
        keep = 'cp "$report" "$MULLOVER_IO/report-${report##*/}.xml"'
        return (
            _FOR_EACH_REPORT.format(path=path, action='rm "$report" || exit')
            + f"(eval {quote(self.command)})\nstatus=$?\n"
            + _FOR_EACH_REPORT.format(path=path, action=keep)
            + "exit $status"
        )
