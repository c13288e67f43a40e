"""The Game of 24, as the worked example of a task with exact checks.

Code tells whether a move is legal and whether the last one makes 24. It looks no further ahead.
"""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from mullover.core.errors import ConfigError
from mullover.core.thought import Thought
from mullover.domains.math.arithmetic import evaluate
from mullover.tasks.task import Task

_NUMBER = r"\(?(-?\d{1,9}(?:\.\d{1,20})?(?:/[1-9]\d{0,9})?)\)?"
_MOVE = re.compile(rf"{_NUMBER} *([-+*/x\u00d7÷]) *{_NUMBER} *[=≈] *{_NUMBER}")
_SIGNS = {"x": "*", "\u00d7": "*", "÷": "/"}
_ROUNDING = Fraction(1, 50)


class _Term(NamedTuple):
    value: Fraction
    expression: str


class Game24(Task):
    source = "game24"

    def state(self, problem: str, path: Sequence[Thought]) -> str:
        return " ".join(str(term.value) for term in _left(problem, path))

    def check(self, problem: str, path: Sequence[Thought]) -> float | None:
        return float(self.is_goal(problem, path)) if len(_left(problem, path)) < 2 else None

    def is_goal(self, problem: str, path: Sequence[Thought]) -> bool:
        return [term.value for term in _left(problem, path)] == [24]

    def format(self, problem: str, path: Sequence[Thought]) -> str:
        final = self.final(problem, path)
        return "\n".join([*(move.text for move in path), *([f"{final} = 24"] if final else [])])

    def final(self, problem: str, path: Sequence[Thought]) -> str | None:
        return _left(problem, path)[0].expression[1:-1] if self.is_goal(problem, path) else None


def _left(problem: str, path: Sequence[Thought]) -> list[_Term]:
    """Return what is left after these moves, in rising order. Nothing, if one is illegal."""
    terms = [_Term(Fraction(number), number) for number in _given(problem)]
    for move in path:
        terms = _after(terms, move.text)
    return sorted(terms)


def _given(problem: str) -> list[str]:
    numbers = re.findall(r"\b[1-9]\d{0,8}\b", problem.split("\n")[0])
    if len(numbers) == 5 and "24" in numbers:
        numbers.remove("24")
    if len(numbers) != 4:
        raise ConfigError('game24 needs four whole numbers, such as "4 5 6 10".')
    return numbers


def _after(terms: list[_Term], text: str) -> list[_Term]:
    if not (move := _MOVE.search(text)):
        return []
    rest, taken = list(terms), []
    for written in (move[1], move[3]):
        if not (term := next((term for term in rest if _means(written, term.value)), None)):
            return []
        rest.remove(term)
        taken.append(term)
    (a, b), sign = taken, _SIGNS.get(move[2], move[2])
    value = evaluate(f"({a.value}) {sign} ({b.value})")
    if value is None or not _means(move[4], value):
        return []
    return [*rest, _Term(value, f"({a.expression} {sign} {b.expression})")]


def _means(written: str, value: Fraction) -> bool:
    """Whether the text stands for this value. A fraction may be written as a rounded decimal."""
    number = evaluate(written)
    rounded = "." in written and value.denominator > 1
    return number is not None and abs(number - value) <= _ROUNDING * rounded
