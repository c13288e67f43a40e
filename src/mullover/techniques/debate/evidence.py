"""What code can tell of an argument's evidence, and the base score that follows from it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from mullover.core.thought import Evidence
from mullover.domains.math import arithmetic
from mullover.techniques.debate.wording import share_a_term

_BARE, _UNCHECKED, _CHECKED, _FALSE = 0.3, 0.4, 0.8, 0.05
"""An argument's base score, by what is known of its evidence."""
_SHORTEST_QUOTE = 12
_ROUNDING = Fraction(2, 100)


@dataclass(frozen=True)
class Grounds:
    given: str
    """The evidence as the advocate wrote it."""
    confirmed: tuple[Evidence, ...] = ()
    """A quote that is in a source, or right calculations with a source's numbers."""
    corrections: tuple[str, ...] = ()
    relevant: bool = False
    """Whether the evidence bears on the claim: by shared terms, until a judge has said."""
    weight: float = 1
    """How much the judge thinks that the claim matters."""

    @property
    def counted(self) -> tuple[Evidence, ...]:
        return self.confirmed if self.relevant else ()

    @property
    def base(self) -> float:
        if self.corrections or not self.weight:
            return _FALSE
        unchecked = _UNCHECKED if self.given and not self.confirmed else _BARE
        return min(self.weight * (_CHECKED if self.counted else unchecked), 1)


def check(claim: str, given: str, sources: Mapping[str, str]) -> Grounds:
    if wrong := corrections(f"{claim}\n{given}", sources.get("the problem", "")):
        return Grounds(given, corrections=wrong)
    confirmed = _calculations(given, sources) or _citations(given, sources)
    return Grounds(given, confirmed, relevant=share_a_term(claim, given))


def corrections(text: str, problem: str) -> tuple[str, ...]:
    wrong = arithmetic.mistakes(text, problem)
    return tuple(equation.correction for equation in wrong if not _is_rounded(equation))


def _is_rounded(equation: arithmetic.Equation) -> bool:
    """Whether a result that is no whole number was only rounded, as in `100 / 3 = 33`."""
    value, claimed = equation.value, arithmetic.evaluate(equation.text.rpartition("=")[2]) or 0
    return value.denominator > 1 and abs(value - claimed) <= _ROUNDING * abs(value)


def _calculations(given: str, sources: Mapping[str, str]) -> tuple[Evidence, ...]:
    known = set(arithmetic.numbers(" ".join(sources.values())))
    return tuple(
        Evidence(kind="probe", source=equation.text, text="holds")
        for equation in arithmetic.equations(given)
        if known.intersection(arithmetic.numbers(equation.text))
    )


def _citations(given: str, sources: Mapping[str, str]) -> tuple[Evidence, ...]:
    quote = _flat(given.strip("\"'`“” ."))
    for source, whole in sources.items():
        if len(quote) >= _SHORTEST_QUOTE and quote.casefold() in _flat(whole).casefold():
            return (Evidence(kind="citation", source=source, text=quote),)
    return ()


def _flat(text: str) -> str:
    return re.sub(r"\s+", " ", text)
