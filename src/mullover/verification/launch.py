"""Running a command once, and collecting the results of its tests."""

import asyncio
import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote

from mullover.core.check import CheckRun, CheckSpec
from mullover.core.errors import ConfigError
from mullover.core.text import shorten, storable, without_colour
from mullover.verification.file_roles import is_test
from mullover.verification.reports import FAILURE_LIMIT, normalize_output, read_events, read_junit
from mullover.verification.results import CaseResult, SuiteResults, function_of
from mullover.verification.runners import hooks
from mullover.verification.runners.cargo import read_cargo
from mullover.verification.runners.go import read_go
from mullover.verification.runners.sources import Sources
from mullover.workspace.runner import Runner

_LOG_LIMIT = 20_000

_WITH_PLUGIN = f"""\
export PYTEST_PLUGINS="${{PYTEST_PLUGINS:+$PYTEST_PLUGINS,}}{hooks.PLUGIN}"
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
(shopt -s globstar 2>/dev/null; number=100000
for found in {paths}; do for report in "$found" "$found"/*.xml; do
  number=$((number + 1))
  if grep -qs '<testsuite' "$report"; then {action}; fi
done; done; true) || exit
"""
_LOG_READERS = {".gotest": read_go, ".cargotest": read_cargo}
_UNITTEST_SUMMARY = re.compile(r"^-{70}\nRan \d+ tests? in ", re.MULTILINE)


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
    def failures(self) -> dict[str, str]:
        """Each failing test's report."""
        tests = self.results.tests if self.results else {}
        return {test: tests[test].text for test in self.failing}

    @property
    def succeeded(self) -> bool:
        """Whether the run finished with exit status 0 and no failing test."""
        unfinished = self.results is not None and not self.results.complete
        return self.set_up and self.run.exit_status == 0 and not self.failing and not unfinished

    def aligned(self, known: Iterable[str]) -> SuiteResults:
        """Return the results under the `known` ids. With only an exit status, they are empty."""
        return (self.results or SuiteResults()).aligned(known)


@dataclass(frozen=True)
class Launcher:
    runner: Runner
    command: str
    setup: str | None = None
    junit: str | None = None
    offline: bool = False

    @classmethod
    def of(cls, runner: Runner, spec: CheckSpec) -> "Launcher":
        return cls(runner, spec.command, spec.setup, spec.junit)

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
        inputs = dict(hooks.files())
        if only:
            inputs["only.json"] = json.dumps([function_of(test) for test in only]).encode()
        if extra:
            inputs |= extra.files
            timeout += extra.seconds
        script = self._script(plugin, extra)
        result = await self.runner.run(
            tree, script, timeout=timeout, inputs=inputs, fresh=fresh, offline=self.offline
        )
        root = self.runner.snapshot.root
        results = await asyncio.to_thread(self._results, tree, result.outputs)
        unheard = not (results or self.junit) and _UNITTEST_SUMMARY.search(result.output)
        if plugin and (unheard or re.search(f"No module named '?{hooks.PLUGIN}", result.output)):
            return await self.run(tree, timeout, plugin=False, fresh=fresh)

        # A run that ended before its first test, as when a build fails, has counted nothing.
        counted = results if results and (results.tests or results.complete) else None
        run = CheckRun(
            command=self.command,
            exit_status=result.exit_status,
            passed=len(counted.having("passed")) if counted else None,
            failed=len(counted.having("failed")) if counted else None,
            skipped=len(counted.having("skipped")) if counted else None,
            seconds=result.seconds,
            sandbox=self.runner.sandbox.tier,
            log=shorten(storable(without_colour(result.output)), _LOG_LIMIT),
        )
        tail = shorten(normalize_output(run.log, root), FAILURE_LIMIT)
        set_up = self.setup is None or "set-up" in result.outputs
        return SuiteRun(run, result.limit, results, tail, set_up, plugin, result.outputs)

    def _results(self, tree: str, outputs: Mapping[str, bytes]) -> SuiteResults | None:
        """Return the results of all the runners that the command started."""
        root, sources = self.runner.snapshot.root, Sources(self.runner.store, tree)
        parts = [read_events(outputs, root), self._reported(tree, outputs)]
        for name in sorted(outputs):
            if read := _LOG_READERS.get(posixpath.splitext(name)[1]):
                parts.append(read(storable(outputs[name].decode(errors="replace")), sources, root))
        results = SuiteResults()
        for part in filter(None, parts):
            results.merge(part)
        return results if any(parts) else None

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
        script += hooks.script(shim_python=not plugin)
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
        # As it is written, and as a glob: all is quoted but the wildcards.
        pieces = re.split(r"([*?]+|\[[!\w-]+\])", inside)
        glob = "".join(piece if n % 2 else quote(piece) for n, piece in enumerate(pieces))
        paths = " ".join(
            f'"$MULLOVER_ROOT"/{form}' for form in dict.fromkeys([quote(inside), glob])
        )
        # Only once, though a report may match in several ways.
        keep = 'cp "$report" "$MULLOVER_IO/report-$number.xml" && rm "$report"'
        return (
            _FOR_EACH_REPORT.format(paths=paths, action='rm "$report" || exit')
            + f"(eval {quote(self.command)})\nstatus=$?\n"
            + _FOR_EACH_REPORT.format(paths=paths, action=keep)
            + "exit $status"
        )
