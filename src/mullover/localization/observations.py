"""Choosing the traced calls that say most about each suspect, and writing them in a line each."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mullover.core.excerpt import Excerpt, Observed
from mullover.core.text import headline
from mullover.localization.spectrum import FileStep
from mullover.localization.trace import Trace, TracedCall
from mullover.verification.reports import normalize_output

_SUSPECTS = 10
_CALLS = 2
_MOST_ARGUMENTS = 10
_ARGUMENTS = 240
_SHORTEST_VALUE, _LONGEST_VALUE = 24, 120
"""In characters, like `_ARGUMENTS`."""


def observations(
    trace: Trace, suspicion: Mapping[FileStep, float], suspects: Sequence[Excerpt], root: Path
) -> tuple[Observed, ...]:
    """Return, for each of the top suspects, the calls that took its most suspicious steps."""

    def weight(call: TracedCall) -> float:
        return max((suspicion.get((call.path, *step), 0) for step in call.steps), default=0)

    def of(suspect: Excerpt) -> Iterator[Observed]:
        for test in trace.failing:
            if calls := [call for call in test.calls if suspect.holds(call.path, call.line)]:
                # Of equally suspicious calls, the last is the nearest to the failure.
                best = sorted(calls, key=weight)[::-1][:_CALLS]
                telling = [call for call in best if weight(call) >= weight(best[0]) / 2]
                lines = {_line(call, root): call for call in calls if call in telling}
                where = "" if test is trace.failing[0] else f" (in {_title(test.test)})"
                for text in filter(None, lines):
                    yield Observed(path=suspect.path, line=lines[text].line, text=text + where)
                return

    return tuple(observed for suspect in suspects[:_SUSPECTS] for observed in of(suspect))


def _line(call: TracedCall, root: Path) -> str:
    def shown(value: str, limit: int) -> str:
        # Only here is a value cut short, after the sandbox's runner has masked its secrets.
        value = normalize_output(value, root)
        return value if len(value) <= limit else f"{value[: limit - 3]}..."

    arguments = [(name, value) for name, value in call.arguments if _is_telling(name, value)]
    outcome = "" if (call.name, call.outcome) == ("__init__", "returned None") else call.outcome
    if not arguments and outcome in ("", "returned None"):
        return ""
    limit = _LONGEST_VALUE
    while limit > _SHORTEST_VALUE and sum(min(len(v), limit) for _, v in arguments) > _ARGUMENTS:
        limit -= 8
    taken = ", ".join(
        f"{name}={shown(value, limit)}" for name, value in arguments[:_MOST_ARGUMENTS]
    )
    more = ", ..." * (len(arguments) > _MOST_ARGUMENTS)
    return f"{call.name}({taken}{more}) {shown(outcome, _LONGEST_VALUE)}".rstrip()


def _is_telling(name: str, value: str) -> bool:
    if name in ("self", "cls"):
        return not value.startswith("<")
    return not (name in ("args", "kwargs") and value in ("()", "{}"))


def _title(test: str) -> str:
    return headline(test.partition("::")[2], 80)
