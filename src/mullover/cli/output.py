"""A command's output: the answer on stdout, all else on stderr, and the exit status."""

import json
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import typer

from mullover.cli.screen import Screen, is_interactive, write
from mullover.core.errors import ConfigError
from mullover.core.event import Event
from mullover.core.result import Failure, Result
from mullover.core.text import printable
from mullover.report import plain, terminal
from mullover.report.findings import Findings
from mullover.report.next_steps import next_steps
from mullover.report.tracebacks import record_failure

if TYPE_CHECKING:
    from mullover.api.diagnosis import Diagnosis

ANSWERED, UNANSWERED, WRONG_USAGE, FAILED, INTERRUPTED = 0, 1, 2, 3, 130
_BY_KIND = {"conflict": UNANSWERED, "config": WRONG_USAGE, "store": WRONG_USAGE}
_ON_STDERR = ("warnings", "cost", "next")


def status_of(failure: Failure) -> int:
    return _BY_KIND.get(failure.kind, FAILED)


def _describe(error: Exception, run_id: str | None) -> Failure:
    if isinstance(error, typer.TyperException):
        text = error.format_message().rstrip(".")
        return Failure.of(ConfigError(f"{text}{'.' * text[-1].isalnum()} See --help."))
    return record_failure(error, run_id)


class Output:
    def __init__(self, *, json: bool, quiet: bool = False) -> None:
        self.json, self.quiet = json, quiet
        self.run_id: str | None = None
        self._warned: set[str] = set()
        self._screen = Screen() if is_interactive(sys.stderr) and not quiet else None

    def event(self, event: Event) -> None:
        self.run_id = event.run_id
        if self._screen:
            self._screen.event(event)
        if event.kind == "warning":
            self.warn(event.text)
        elif not (self._screen and event.thought) and (line := plain.event(event)):
            self.note(line)

    def paused(self) -> AbstractContextManager[None]:
        """Return a context in which nothing is redrawn."""
        return self._screen.paused() if self._screen else nullcontext()

    def close(self) -> None:
        if self._screen:
            self._screen.clear()

    def result(self, result: Result) -> int:
        self._end_screen(result)
        for warning in result.warnings:
            self.warn(warning)
        # Before any printing, so that a crash in them cannot lead to a second JSON object.
        findings = Findings(result)
        cost, steps = plain.cost(result.usage), next_steps(findings)
        if self.json:
            print(result.to_json())
        elif text := terminal.report(findings, leave_out=_ON_STDERR):
            self.note("")
            if self.quiet:
                print(text.plain, flush=True)
            else:
                write(sys.stdout, text)
            if others := plain.runners_up(findings.tree):
                self.note(f"\n{others}")
        if result.usage.calls or not (result.error or findings.is_review):
            self.note(f"\nSpent: {cost}")
        for step in steps:
            self.note(str(step))
        is_doubted = result.doubts and result.details.get("strict")
        return UNANSWERED if not result.answer or findings.is_rejected or is_doubted else ANSWERED

    def error(self, error: Exception, so_far: Result | None = None) -> int:
        """Report any error without a traceback, and return the exit status."""
        result = so_far or Result(stop_reason="error")
        failure = _describe(error, result.run_id)
        result = result.model_copy(update={"stop_reason": "error", "error": failure})
        self._end_screen(result)
        self.print_error(failure.message)
        self.result(result)
        return status_of(failure)

    def diagnosis(self, report: "Diagnosis") -> int:
        for warning in report.warnings:
            self.warn(warning)
        lines = [f"{'ok' if f.ok else '--'}  {f.name:<21} {f.detail}" for f in report.setup]
        if report.check:
            lines += [report.check.log.rstrip(), "", plain.check_run(report.check)]
            lines += [f"To fix: {test}" for test in report.targets]
            lines += [f"Already failing: {test}" for test in report.already_failing]
        text = printable("\n".join(lines))
        print(json.dumps(report.model_dump(mode="json"), indent=2) if self.json else text)
        return ANSWERED

    def note(self, line: str) -> None:
        if not self.quiet:
            self._to_stderr(line)

    def print_error(self, text: str) -> None:
        self._to_stderr(f"Error: {text}")

    def warn(self, text: str) -> None:
        if text not in self._warned and not (self.quiet and self.json):
            self._warned.add(text)
            self._to_stderr(f"Warning: {text}")

    def _end_screen(self, result: Result) -> None:
        screen, self._screen = self._screen, None
        if screen and self.run_id:
            screen.end(result)

    def _to_stderr(self, line: str) -> None:
        if self._screen:
            self._screen.print(printable(line))
        else:
            print(printable(line), file=sys.stderr, flush=True)
