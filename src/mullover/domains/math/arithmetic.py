"""Arithmetic as people write it, done exactly."""

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise
from typing import Any

from mullover.core.parsing import parse_python
from mullover.domains.math.conventions import conversions, has_other_rules

_MOST_BITS = 4096
_LONGEST = 300
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_SPELLINGS = (
    (r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\^\{([^{}]*)\}", r"^(\1)"),
    (r"\\left|\\right|\\[()\[\]]|\\?[$€£₩¥]", ""),
    (r"\\times|\\cdot|[\u00d7·]|(?<=[\d)] )x(?= [\d(])", "*"),
    (r"\\div|÷", "/"),
    (r"\\approx", "≈"),
    (r"\\%", "%"),
    (r"[\u2212\u2013]", "-"),
    (r"(?<=\d),(?=\d{3}(?!\d))", ""),
    (r"(?<=\d)% of (?=\d)", "% * "),
)
_CALCULATION = re.compile(r"(?<![-(])[-(]*\.?\d(?:[-+*/^%()\d =≈]|\.(?=\d))*")
_HAS_OPERATOR = re.compile(r"[\d)%] *[-+*/^%] *[-*/(.\d]")
_QUALIFIER = re.compile(r":\d|mod\b|[kKMB]\b|thousand|[mb]illion|trillion|[십백천만억조]")
# Not "3-1" or "2024-03-05", which are no calculations.
_QUANTITY = re.compile(
    r"(?:\w ?= ?)?(?P<number>-?[\d(.](?:[+*/^().\d ]| - )*?)%? ?(?P<rest>[^\d\W]\D*)?"
)
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_NO_UNIT = re.compile(r"\b(?:in (?:all|total)|total|left|each|dollars?)\b|입니다|이다|이?에요|예요")


def _plain(text: str) -> str:
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text


def evaluate(expression: str) -> Fraction | None:
    """Return the value, or None if this is no arithmetic or has no value of a sensible size."""
    if len(text := _plain(expression).strip()) > _LONGEST:
        return None
    text = re.sub(r"([\d.]+)%(?! *[\d(])", r"(\1/100)", text)
    text = re.sub(r"(?<![\d.])0+(?=\d)", "", text).replace("^", "**")
    if not re.fullmatch(r"[-+*/%().\d ]+", text, re.ASCII):
        return None
    try:
        # A bracket after a value multiplies, where Python would call.
        match parse_python(re.sub(r"([\d)]) *\(", r"\1*(", text)):
            case ast.Module([ast.Expr(value)]):
                return _value(value)
        return None
    except (ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return None


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(int() | float() as number):
            return Fraction(str(number))
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -_value(operand) if isinstance(sign, ast.USub) else _value(operand)
        case ast.BinOp(left, op, right):
            a, b = _value(left), _value(right)
            bits = max(a.numerator.bit_length(), a.denominator.bit_length())
            if isinstance(op, ast.Pow) and bits * abs(b) > _MOST_BITS:
                return Fraction(float(a) ** float(b))
            value = Fraction(_OPERATORS[type(op)](a, b))
            if max(abs(value.numerator), value.denominator).bit_length() <= 2 * _MOST_BITS:
                return value
    raise ValueError(node)


def written(value: Fraction) -> str:
    """Return a whole number in full, and any other to twelve digits."""
    if value.denominator == 1:
        return str(value)
    with localcontext(prec=12):
        return f"{(Decimal(value.numerator) / value.denominator).normalize():f}"


@dataclass(frozen=True)
class Equation:
    text: str
    value: Fraction
    """What its left side really comes to."""
    holds: bool

    @property
    def correction(self) -> str:
        return f"{self.text} is wrong: it is {written(self.value)}"


def equations(text: str) -> list[Equation]:
    """Return each claim that a calculation has a value, but for algebra and changes of unit."""
    found: list[Equation] = []
    for line in _plain(re.sub(r"(?<![\d) ])\*\*|\*\*(?![-\d( ])", "", text)).split("\n"):
        for run in _CALCULATION.finditer(line):
            start, end = run.span()
            before, after = line[max(start - 20, 0) : start], line[end : end + 20]
            sides = [_balanced(side.strip()) for side in re.split("[=≈]", run[0])]
            # A side that joins on to a letter or an operator is only a part of the real one.
            if re.search(r"(?:\w|\d:|\S *[-+*/^_√] *|\bof )$", before):
                sides[0] = ""
            if re.match(r"[a-zA-Z_!√π]", after) and not run[0].endswith((" ", "(")):
                sides[-1] = ""
            if _QUALIFIER.match(after):
                sides[-1] = ""
            roughly = "≈" in run[0] or bool(re.match(r"R\d*\b|remainder|with|rounded", after))
            for number, pair in enumerate(pairwise(sides), 2):
                unit = after if number == len(sides) else ""
                found += filter(None, [_equation(*pair, roughly, unit)])
    return found


def _balanced(side: str) -> str:
    """Remove a bracket that belongs to the sentence around it."""
    side = side.rstrip("( ")
    extra = side.count("(") - side.count(")")
    return side.removeprefix("(") if extra > 0 else side.removesuffix(")") if extra else side


def _equation(left: str, right: str, roughly: bool, unit: str) -> Equation | None:
    # "2 + 3 = 5 * 4 = 20" is sloppy, not wrong, so only a plain value counts as a claim.
    if not _HAS_OPERATOR.search(left) or _HAS_OPERATOR.search(right):
        return None
    value, claimed = evaluate(left), evaluate(right)
    if value is None or claimed is None:
        return None
    places = len(right.rstrip("%").partition(".")[2])
    slack = Fraction(1, 10**places) if places or roughly or "%" in right else 0
    readings = [(value * 100, claimed * 100), (value, claimed * 100)] if "%" in right else []
    holds = any(a == b or abs(a - b) < slack for a, b in readings or [(value, claimed)])
    near = min(slack, abs(claimed) / 20)  # a wide margin would fit one factor or another
    if not holds and any(abs(other - claimed) <= near for other in conversions(value, unit)):
        return None
    return Equation(f"{left} = {right}", value, holds)


def mistakes(text: str, problem: str = "") -> list[Equation]:
    """Return the wrong calculations, or none if the text or its problem is not plain arithmetic."""
    if has_other_rules(problem) or has_other_rules(text):
        return []
    return [equation for equation in equations(text) if not equation.holds]


def up_to_first_mistake(text: str) -> str | None:
    """Return the text as far as its first wrong result, which is put right. None if it has none."""
    for equals in re.finditer(r"(?<=[=≈]) ?[$€£]?(-?\d[\d,]*(?:\.\d+)?)(?![\d%/])", text):
        start = text.rfind("\n", 0, equals.start()) + 1
        line = text[start:].partition("\n")[0]
        if mistakes(text[start : equals.end()]) and (wrong := mistakes(line)):
            return text[: equals.start(1)] + written(round(wrong[0].value, 4))
    return None


def canonical(answer: str) -> str:
    """Return one spelling for equal answers: `1,000`, `1000.0` and `$1000 in all` are the same."""
    text = re.sub(r"\\text\{([^{}]*)\}", r" \1", answer).strip(" \n.!*`\"'").casefold()
    quantity = _QUANTITY.fullmatch(_plain(text))
    if not quantity or (value := evaluate(quantity["number"])) is None:
        return re.sub(r"^(?:the|an?) (?=\w)", "", " ".join(text.split()))
    unit = _NO_UNIT.sub("", quantity["rest"] or "").split()
    if unit and unit[0] in _SCALES:
        value *= _SCALES[unit.pop(0)]
    return " ".join([written(value), *unit])


def value_of(answer: str) -> Fraction | None:
    """Return the number that an answer gives, without its unit."""
    return evaluate(canonical(answer).partition(" ")[0])


def numbers(text: str) -> list[str]:
    """Return the numbers that the text mentions, in order, each in its one spelling."""
    return list(map(canonical, re.findall(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?", text)))


def grouped(answers: Iterable[str]) -> dict[str, str]:
    """Map each answer to the one that it counts as. A unit matters only if another differs."""
    spelt = {answer: canonical(answer) for answer in answers}
    units: dict[str, set[str]] = {}
    for number, _, unit in (key.partition(" ") for key in spelt.values()):
        if unit and evaluate(number) is not None:
            units.setdefault(number, set()).add(unit.removesuffix("s"))

    def counted(key: str) -> str:
        number, _, unit = key.partition(" ")
        is_plain = not re.search(r"^[a-zπ]$|^or |half|quarter|\d", unit)  # "3 or 4" is not 3
        return number if is_plain and len(units.get(number, ())) == 1 else key

    return {answer: counted(key) for answer, key in spelt.items()}
