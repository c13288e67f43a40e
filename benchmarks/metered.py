"""mullover's command line, which also writes down its own processor time and its checks' time.

metered.py FILE ARGUMENT...
"""

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from mullover.cli import main
from mullover.sandbox import process


class Meter:
    def __init__(self) -> None:
        self.checks: list[float] = []
        """The seconds of each command in the sandbox."""
        self.children: list[float] = []
        """The processor's seconds for each other child, such as git."""
        self._execute, self._thread = process.execute, threading.local()

    def execute(self, *arguments: Any, **keywords: Any) -> Any:
        self._thread.is_checking = True
        try:
            outcome = self._execute(*arguments, **keywords)
        finally:
            self._thread.is_checking = False
        self.checks.append(outcome.seconds)
        return outcome

    def waitpid(self, pid: int, options: int) -> tuple[int, int]:
        pid, status, usage = os.wait4(pid, options)
        if pid and not getattr(self._thread, "is_checking", False):
            self.children.append(usage.ru_utime + usage.ru_stime)
        return pid, status


def run() -> None:
    (file, *arguments), meter = sys.argv[1:], Meter()
    # Before the command imports the modules that use them.
    with patch.object(process, "execute", meter.execute), patch("os.waitpid", meter.waitpid):
        try:
            main(arguments)
        finally:
            times = {"python": time.process_time(), "children": sum(meter.children)}
            Path(file).write_text(json.dumps(times | {"checks": meter.checks}))


if __name__ == "__main__":
    run()
