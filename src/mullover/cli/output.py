"""The answer to stdout, all else to stderr, and the exit status."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mullover.core.errors import ConfigError, MulloverError
from mullover.core.event import Event
from mullover.core.result import Failure, Result
from mullover.core.text import printable
from mullover.report import plain

if TYPE_CHECKING:
    from mullover.api.diagnosis import Diagnosis

ANSWERED, UNANSWERED, WRONG_USAGE, FAILED, INTERRUPTED = 0, 1, 2, 3, 130
_BY_KIND = {"conflict": UNANSWERED, "config": WRONG_USAGE, "store": WRONG_USAGE}


class Output:
    def __init__(self, *, json: bool, quiet: bool = False) -> None:
        self.json, self.quiet = json, quiet
        self.run_id: str | None = None
        self._warned: set[str] = set()

    def event(self, event: Event) -> None:
        self.run_id = event.run_id
        if event.kind == "warning":
            self._warn(event.text)
        elif line := plain.event(event):
            self._note(line)

    def result(self, result: Result) -> int:
        for warning in result.warnings:
            self._warn(warning)
        if self.json:
            print(result.to_json())
        elif text := plain.answer(result):
            self._note("")
            print(text, flush=True)
        if result.usage.calls or not result.error:
            self._note(f"\nSpent: {plain.cost(result.usage)}")
        if result.run_id and (step := plain.next_step(result)):
            self._note(step)
        unsolved = result.verification == "failed" or result.details.get("unsolved")
        return ANSWERED if result.answer and not unsolved else UNANSWERED

    def error(self, error: MulloverError, so_far: Result | None = None) -> int:
        _to_stderr(f"Error: {error}")
        ending = {"stop_reason": "error", "error": Failure.of(error)}
        self.result((so_far or Result(stop_reason="error")).model_copy(update=ending))
        return _BY_KIND.get(error.kind, FAILED)

    def usage_error(self, error: typer.TyperException) -> int:
        message = error.format_message().rstrip(".")
        return self.error(ConfigError(f"{message}{'.' * message[-1].isalnum()} See --help."))

    def applied(self, run_id: str, files: list[Path], *, dry_run: bool) -> int:
        if self.json:
            print(
                json.dumps({"run_id": run_id, "files": list(map(str, files)), "dry_run": dry_run})
            )
        elif not self.quiet:
            verb = "Would change" if dry_run else "Changed"
            lines = [f"{verb} {os.path.relpath(file)}" for file in files]
            print(printable("\n".join(lines) or "The patch is in place already."))
        return ANSWERED

    def diagnosis(self, found: "Diagnosis") -> int:
        for warning in found.warnings:
            self._warn(warning)
        lines = [f"{'ok' if f.ok else '--'}  {f.name:<21} {f.detail}" for f in found.setup]
        if found.check:
            lines += [found.check.log.rstrip(), "", plain.check_run(found.check)]
            lines += [f"Target: {test}" for test in found.targets]
            lines += [f"Already failing: {test}" for test in found.already_failing]
        text = printable("\n".join(lines))
        print(json.dumps(found.model_dump(mode="json"), indent=2) if self.json else text)
        return ANSWERED

    def _note(self, line: str) -> None:
        if not self.quiet:
            _to_stderr(line)

    def _warn(self, text: str) -> None:
        if text not in self._warned and not (self.quiet and self.json):
            self._warned.add(text)
            _to_stderr(f"Warning: {text}")


def _to_stderr(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
