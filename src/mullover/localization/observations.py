"""Choosing the traced calls that say most about each suspect, and writing them in a line each."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mullover.core.excerpt import Excerpt, Observed
from mullover.localization.spectrum import FileStep
from mullover.localization.trace import Trace, TracedCall
from mullover.verification.reports import normalize_output

_SUSPECTS = 12
_CALLS = 2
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
                best = sorted(reversed(calls), key=weight, reverse=True)[:_CALLS]
                lines = {_line(call, root): call for call in calls if call in best}
                for text, call in lines.items():
                    yield Observed(path=call.path, line=call.line, test=test.test, text=text)
                return

    return tuple(observed for suspect in suspects[:_SUSPECTS] for observed in of(suspect))


def _line(call: TracedCall, root: Path) -> str:
    def shown(value: str, limit: int) -> str:
        # Only here is a value cut short, after the sandbox's runner has masked its secrets.
        value = normalize_output(value, root)
        return value if len(value) <= limit else f"{value[: limit - 3]}..."

    arguments = [(name, value) for name, value in call.arguments if _says_something(name, value)]
    limit = _LONGEST_VALUE
    while limit > _SHORTEST_VALUE and sum(min(len(v), limit) for _, v in arguments) > _ARGUMENTS:
        limit -= 8
    taken = ", ".join(f"{name}={shown(value, limit)}" for name, value in arguments)
    return f"{call.name}({taken}) {shown(call.outcome, _LONGEST_VALUE)}".rstrip()


def _says_something(name: str, value: str) -> bool:
    return not (name in ("args", "kwargs") and value in ("()", "{}"))
