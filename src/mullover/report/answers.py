"""An answer's text as a reader gets it: without filler, and in its parts."""

import re

from mullover.core.result import Result

FILLER = re.compile(r"A change to (?P<places>the files|.+:\d+)\.")
"""What stands in for a patch's description when the model gave none."""

_FILLED_STEP = re.compile(rf"(?:^## .+\n\n)?^{FILLER.pattern}$\n*", re.M)
_HEADING_OR_FENCE = re.compile(
    r"^## +(?P<title>.+)$|^(?P<fence>`{3,})(?!`)(?s:.*?)(?:^(?P=fence)$|\Z)", re.M
)


def readable(result: Result) -> str:
    text = result.answer or ""
    return _FILLED_STEP.sub("", text).rstrip() if result.patch else text


def parts(text: str) -> list[tuple[str, str]]:
    """Split an answer at its steps' headings, into titles and bodies. There is always one."""
    if text.startswith("# "):  # a chain of tasks, whose parts belong under their task
        return [("", text)]
    found, title, start = [], "", 0
    for match in _HEADING_OR_FENCE.finditer(text):
        if match["title"]:
            found.append((title, text[start : match.start()]))
            title, start = match["title"], match.end()
    found.append((title, text[start:]))
    return [(title, body.strip("\n")) for title, body in found if body.strip()] or [("", text)]
