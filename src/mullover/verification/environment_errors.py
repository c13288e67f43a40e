"""Recognizing failures that no patch can fix: of the command, the machine or the sandbox."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from mullover.core.text import headline
from mullover.verification.launch import SuiteRun

_NO_PROGRAM = re.compile(
    r"^(?P<reporter>[^\s:]+): (?:eval: )?(?:line \d+: |\d+: )?[^\s:]+: "
    r"(?:command not found|not found|No such file or directory|Permission denied"
    r"|cannot execute.*|.*bad interpreter.*)$",
    re.MULTILINE,
)
_NOTHING_TO_RUN = re.compile(
    r"^\S*python[\d.]*: (No module named|can't open file) .*"
    r"|^make: \*\*\* No (rule to make target '[^']*'|targets specified.*)\.  Stop"
    r"|^npm (error|ERR!) Missing script.*|^Could not find '.*'$"
    r"|^Error: Cannot find module .*(?=[\s\S]*requireStack: \[\])"
    r"|^ERROR: file or directory not found.*|^.+: error: unrecognized arguments.*(?=\n +inifile)"
    r"|^error: Failed to spawn.*|^.*(: eval: |: -c: )line \d+: (syntax error|unexpected EOF).*",
    re.MULTILINE,
)
_NO_NETWORK = re.compile(
    "Network is unreachable|Temporary failure in name resolution|Could not resolve host"
    "|ENETUNREACH|EAI_AGAIN"
)
_READ_ONLY = re.compile("Read-only file system|EROFS")
_NOT_SPAWNED = re.compile(r"subprocess\.py[\s\S]*No such file or directory: '([^']+)'")
_DENIED = re.compile(r"Permission denied: '(/[^']+)'")


def startup_error(outcome: SuiteRun, is_editable: Callable[[str], bool]) -> str | None:
    """Return the line of output which says that the command could not start, if there is one."""
    if outcome.run.exit_status in {0, None} or outcome.failing:
        return None
    if line := _NOTHING_TO_RUN.search(outcome.tail):
        return headline(line[0], 200)
    if outcome.run.exit_status in {126, 127} or re.search(r"\] Error 12[67]$", outcome.tail):
        lines = list(_NO_PROGRAM.finditer(outcome.tail))
        # A misspelt command in a script that a patch may change is a bug like any other.
        if lines and not is_editable(posixpath.normpath(lines[-1]["reporter"])):
            return re.sub(r"^\S*bash: (eval: )?line \d+: ", "", headline(lines[-1][0], 200))
    return None


def sandbox_error_message(failure: str, is_expected: Callable[[str], bool]) -> str | None:
    """Return cause and cure, if the sandbox clearly caused this failure.

    `is_expected` says whether a message is part of the problem, as when a test simulates it.
    """
    if (found := _NO_NETWORK.search(failure)) and not is_expected(found[0]):
        return f"it has no network ({found[0]}). Pass --allow-network"
    writing = "Have the check write under $TMPDIR or the project, or pass --sandbox none"
    if (found := _READ_ONLY.search(failure)) and not is_expected(found[0]):
        return f"the file system outside the project is read-only. {writing}"
    if (found := _NOT_SPAWNED.search(failure)) and (program := shutil.which(found[1])):
        return f"{program} is not visible there. Pass --mount {Path(program).parent}"
    if (found := _DENIED.search(failure)) and not is_expected(found[1]):
        path = Path(found[1])
        if os.access(path, os.R_OK) or os.access(path.parent, os.W_OK):
            return f"{path} is not accessible. To read it, pass --mount {path}. {writing}"
    return None
