"""Cutting a check's output down to what explains the failure."""

import re
from itertools import groupby

from mullover.core.check import Baseline
from mullover.core.text import headline, shorten, without_colour
from mullover.verification.results import file_of

MAX_REPORTS = 3
_REPORT_CHARACTERS = 3_000
_LINE_CHARACTERS = 240
_MOST_OTHERS = 4
_ERROR_CHARACTERS = 160
_HEADING = "FAILED "
_GAP = "\n[...]"

_NOISE = re.compile(
    r"\s*(?:(?:at|❯) .*(?:node_modules|node:|<anonymous>\)$|\b(?:java|jdk|org\.junit)[./])"  # noqa: RUF001
    r"|E?[\W_]*$|✓|✔|ok \d|--- PASS|=== RUN|.*(?: PASSED|\.\.\. ok$)|[.sxFE]+ +\[ *\d+%\]"
    r"|(?:E +)?Use -v to|E +\+ {6,}(?:where|and) |node:internal|Start at |Duration )"
)
_FAILURE_WORD = re.compile(
    r"error|fail|assert|expect|exception|panic|traceback|^E |\w:\d+", re.IGNORECASE
)
_ERROR = re.compile(r"^E {3}|(?:[Ee]rror|Exception)(?: ?\[\w+\])?(?::|$)|\bpanic|Assertion failed")
_PYTEST_PLACE = re.compile(r"\S.*:\d+:(?: in \S+| \w*)?$")
_PYTEST_ERROR = re.compile(r"^E {3}", re.MULTILINE)
_PYTEST_LAST_ERROR = re.compile(r"^(?!E ).*\nE +(.+)", re.MULTILINE)
_ASIDES = re.compile(r"^E +(?:\+ {3,}(?:where|and) |Omitting \d+ identical).*\n?", re.MULTILINE)
_LIBRARY_FRAMES = re.compile(
    r"^(?:(?:/|\S{0,200}site-packages/)(?:\S{0,200}/)??(?P<file>[^/\s]{1,80}/[^/\s]{1,80})"
    r"(?P<rest>:\d+: in .*\n(?:    .*\n)*))+",
    re.MULTILINE,
)
_PYTEST_FAILING_STATEMENT = re.compile(r"^[> ] .*\n(?:[ ^~]+\n)?(?:E .*\n?){1,4}", re.MULTILINE)


def reports(baseline: Baseline) -> dict[str, str]:
    """Return each failing test's report, distinct ones first; or else the log, under ''."""
    own = {name: baseline.failures.get(name, "") for name in baseline.failing_tests}
    if not any(text.strip() for text in own.values()):
        return {"": without_colour(baseline.run.log)}
    return {name: without_colour(own[name]) for name in distinct_first(own)}


def distinct_first(by_test: dict[str, str]) -> list[str]:
    """Order the tests so that each kind of failure comes once before any comes again."""
    distinct: dict[str, str] = {}
    for name, text in by_test.items():
        distinct.setdefault(_failure_key(name, text), name)
    return list(dict.fromkeys([*distinct.values(), *by_test]))


def explain(by_test: dict[str, str]) -> str:
    """Return a few distinct reports, each without its noise."""
    distinct: dict[str, str] = {}
    for name, text in by_test.items():
        if len(distinct) < MAX_REPORTS and (key := _failure_key(name, text)) not in distinct:
            heading = f"{_HEADING}{name[:_LINE_CHARACTERS]}\n" if name else ""
            distinct[key] = heading + _condense(text)
    return "\n\n".join(distinct.values())


def digest(baseline: Baseline, limit: int) -> str:
    """Return about `limit` characters: the first report, and a line for each of the next tests."""
    (name, report), *others = reports(baseline).items()
    lines, seen = [], _error(report)
    for other, text in others[:_MOST_OTHERS]:
        error = _error(text)
        is_news = error != seen and "..." not in error  # pytest may have cut out what differs
        error = f": {error}" if is_news else ""
        lines.append(f"{_HEADING}{_clip(other.removeprefix(f'{file_of(name)}::'))}{error}")
    if len(others) > _MOST_OTHERS:
        lines.append(f"And {len(others) - _MOST_OTHERS} more.")
    first = explain({name: _without_library_frames(_ASIDES.sub("", report))})
    return "\n".join([abridge(first, max(limit - sum(map(len, lines)), limit // 2)), *lines])


def abridge(explanation: str, limit: int) -> str:
    """Shorten to `limit` characters. Later reports are dropped before the first is cut."""
    while len(explanation) > limit and f"\n\n{_HEADING}" in explanation:
        explanation = explanation.rpartition(f"\n\n{_HEADING}")[0]
    if len(explanation) <= limit:
        return explanation
    # The error comes last in some languages and first in others, so cut on both sides of it.
    heading, *lines = explanation.split("\n")
    error = next((at for at, line in enumerate(lines) if _ERROR.search(line)), len(lines))
    kept, budget = [], limit - len(heading) - 2 * len(_GAP)
    for at in sorted(range(len(lines)), key=lambda at: abs(at - error)):
        if (budget := budget - len(lines[at]) - 1) < 0:
            break
        kept.append(at)
    if not kept:
        return shorten(explanation, limit)
    first, end = min(kept), max(kept) + 1
    middle = "\n".join(lines[first:end])
    return f"{heading}{_GAP if first else ''}\n{middle}{_GAP if end < len(lines) else ''}"


def crux(explanation: str, limit: int) -> str:
    """Return the failing statement and error of pytest's first report; or else abridge."""
    found = _PYTEST_FAILING_STATEMENT.search(explanation)
    text = re.sub(r"(?m)^[>E ] +", "", found[0]) if found else abridge(explanation, limit)
    return shorten(re.sub(r"<function (\S+) at 0x[\w.]+>", r"\1", text).strip(), limit)


def _failure_key(name: str, report: str) -> str:
    """Return a key shared by the cases of a parametrised test, or by failures at one line."""
    places: list[str] = re.findall(r"[\w-]\.\w+:\d+", report)
    if not places:
        return name.partition("[")[0]
    return places[-1] if ".py:" in places[-1] else places[0]


def _error(report: str) -> str:
    """Return the line that says what went wrong."""
    lines = report.strip().split("\n")
    if found := _PYTEST_LAST_ERROR.findall(report):
        lines = [found[-1]]
    return headline(next(filter(_ERROR.search, lines), lines[0]), _ERROR_CHARACTERS)


def _without_library_frames(report: str) -> str:
    """Of each run of pytest's frames outside the repository, keep only the last."""
    return _LIBRARY_FRAMES.sub(r".../\g<file>\g<rest>", report)


def _condense(report: str) -> str:
    lines = report.split("\n")
    if _PYTEST_ERROR.search(report):
        lines = _without_listings(lines)
    lines = [_clip(line.rstrip()) for line in lines if not _NOISE.match(line[:_LINE_CHARACTERS])]
    lines = [line for line, _ in groupby(lines)]
    if sum(map(len, lines)) > _REPORT_CHARACTERS:
        hits = (at for at, line in enumerate(lines) if _FAILURE_WORD.search(line))
        near = {at + step for at in hits for step in range(-1, 4)}
        lines = [line for at, line in enumerate(lines) if at in near] or lines
    return shorten("\n".join(lines), _REPORT_CHARACTERS)


def _without_listings(lines: list[str]) -> list[str]:
    """Remove the source listings from pytest's traceback. Suspects are shown separately."""
    return [
        line
        for previous, line in zip(["", *lines], lines, strict=False)
        if not line.startswith("    ") or (_PYTEST_PLACE.match(previous) and " in " in previous)
    ]


def _clip(line: str) -> str:
    if len(line) <= _LINE_CHARACTERS:
        return line
    return f"{line[: _LINE_CHARACTERS - 65]} ... {line[-60:]}"
