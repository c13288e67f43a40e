"""A report's title. A symptom is often a pasted log, whose first line would be a poor one."""

import re
import textwrap

from mullover.core.result import Result
from mullover.core.text import count, printable
from mullover.localization.ci_log import without_ci_noise
from mullover.report import plain

_LONGEST = 100
_TIMESTAMP = re.compile(r"^\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]? +", re.M)
_LOG = re.compile(r"Traceback \(|[$>+=_\[-]|[A-Z]{4,}\b")
_ERROR = re.compile(r"\b(?:[\w.]{0,80}(?:Error|Exception)|error|panic): .+")
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"'`]{2}[.?!]) (?=[A-Z])")


def title(problem: str, result: Result) -> str:
    """Return the user's own opening words or, for a log, what failed in it."""
    files = plain.changed_files(result.patch or "")
    if result.task == "verify" and files:
        return _fitted(f"Review of a patch to {_first_of(files, 'file')}")
    lines = _TIMESTAMP.sub("", without_ci_noise(problem)).strip().splitlines() or [""]
    opening = " ".join(lines[0].split())
    if len(opening) > _LONGEST:
        opening = _SENTENCE_END.split(opening, maxsplit=1)[0]
    is_pasted = not problem.lstrip().startswith(lines[0]) or _LOG.match(opening)
    if len(opening) <= _LONGEST and not (is_pasted and len(lines) > 1):
        return printable(opening)
    if tests := result.details.get("targets"):
        names = list(dict.fromkeys(test.partition("[")[0].rpartition("::")[2] for test in tests))
        return _fitted(f"Failure of {_first_of(names, 'test')}")
    errors = [found[0] for line in lines if (found := _ERROR.search(line[:500]))]
    return _fitted(errors[-1] if errors else opening)


def _first_of(names: list[str], noun: str) -> str:
    return names[0] + f" and {count(len(names) - 1, f'other {noun}')}" * (len(names) > 1)


def _fitted(text: str) -> str:
    """Cut at the end of a word, if there is one."""
    short = textwrap.shorten(text[: 2 * _LONGEST], _LONGEST, placeholder="…")
    return printable(text[: _LONGEST - 1] + "…" if short == "…" else short)
