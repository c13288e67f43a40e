"""Telling a test or probe that died of its own mistake from one that shows the project's."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

_MISTAKE = re.compile(
    r"^(?:E +|\W*(?:error: ')?)(NameError|UnboundLocalError|SyntaxError|IndentationError"
    r"|ImportError|ModuleNotFoundError|ReferenceError|Error(?=: Cannot find (?:module|package))"
    r"|Error(?= \[ERR_MODULE_NOT_FOUND)|fixture(?= '\w+' not found))\b",
    re.M,
)
_NOT_RUN = re.compile(r"^\S*bash: .*(command not found|syntax error)", re.M)
_COMPILER = re.compile(r"^(\S+?):\d+:(?:\d+:)? (?:fatal )?error\b", re.M)
_PLACE = re.compile(r"""([^\s"'()]+\.\w+)(?::\d+|", line \d+)""")


def own_error(output: str, path: str | None, project: Collection[str]) -> str | None:
    """Return the kind of mistake, such as a typo or a wrong import, if it is the script's own.

    `path` is the script's file, if it has one, and `project` holds the other files.
    """

    def is_projects(place: str) -> bool:
        if path and PurePosixPath(place).name == PurePosixPath(path).name:
            return False
        return any(f"/{place}".endswith(f"/{other}") for other in project)

    if _NOT_RUN.search(output):
        return "shell error"
    if (compiled := _COMPILER.search(output)) and not is_projects(compiled[1]):
        return "compile error"
    if not (mistakes := list(_MISTAKE.finditer(output))):
        return None
    # Python names the innermost frame last, and JavaScript first.
    places = _PLACE.findall(output)
    innermost = places[-1:] if any(place.endswith(".py") for place in places) else places[:1]
    kind = {"Error": "import error", "fixture": "unknown fixture"}.get(mistakes[-1][1])
    return None if any(map(is_projects, innermost)) else kind or mistakes[-1][1]
