"""Grading an answer against the expected one, by code alone."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from importlib.util import find_spec

from mullover.domains.math.arithmetic import canonical, evaluate, grouped
from mullover.evaluation import dates
from mullover.evaluation.notation import same_notation
from mullover.runtime.answers import final_answer, without_explanation

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SYNONYMS = {"true": "yes", "false": "no"}
_ALGEBRA = re.compile(r"\\[a-z]+|\^|\bsqrt\b|\d[a-z]\b ?[-+]")
_SCIENTIFIC = re.compile(r"-?\d+(?:\.\d+)?[eE][-+]?\d{1,2}")
_DECIMAL_COMMA = re.compile(r"(-?\d+), ?(\d\d?|\d{4,})")
# A date, a score, a range or a telephone number: not to be evaluated as arithmetic.
_NOT_ARITHMETIC = re.compile(r"[\d.]+(?:-[\d.]+)+|\d+/\d+/\d+")
_OPTION = re.compile(r"\(?[a-j]\)?", re.I)
_YES_OR_NO = re.compile(r"\(?(?:yes|no|true|false)\)?", re.I)
_LEADING_CHOICE = re.compile(
    r"(?:option |choice )?\(?([a-j]|yes|no|true|false)(?:[).,:;!]+(?: .*)?)?", re.I
)
_SEVERAL_OPTIONS = re.compile(r"\(?[a-j]\)?(?:(?:,? and|,? or|,) \(?[a-j]\)?)+\.?", re.I)
_PART_OF_A_NUMBER = re.compile(r"\d|π|\b(?:pi|half|halve|third|quarter)\b")
_LEAST_CONVERSION = 7  # the smallest factor that may be a change of unit: weeks to days
_BETWEEN_ITEMS = re.compile(r"[,;]? (?:and|&) |[,;] |(?<!\d)[,;]|[,;](?!\d{3}\b)")


def decide(given: str | None, answers: Sequence[str]) -> bool | None:
    """Return whether the answer is right, or None if only a reader could tell."""
    if not given or any(matches(given, expected) for expected in answers):
        return bool(given)
    return False if all(_contradicts(given, expected) for expected in answers) else None


def matches(given: str | None, expected: str) -> bool:
    if not given:
        return False
    given, expected = _plain(given), _plain(expected_value(expected))
    # A reply's explanation is dropped as it is read, so the expected answer's must be too.
    values = dict.fromkeys([expected, without_explanation(expected)])
    return any(_same(claim, value) for value in values for claim in _claims(given, value))


def expected_value(expected: str) -> str:
    """Return the result that a worked solution marks with `####` or `\\boxed`, or else the text."""
    if "####" in expected:
        return expected.rpartition("####")[2].strip() or expected
    return (final_answer(expected) if "\\boxed" in expected else None) or expected


def needs_algebra(expected: str) -> bool:
    """Whether it is a formula, whose equivalent forms only math-verify can recognise."""
    value = expected_value(expected)
    return bool(_ALGEBRA.search(value)) and evaluate(value) is None


def has_algebra() -> bool:
    return find_spec("math_verify") is not None


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY | _FULL_WIDTH)
    text = " ".join(text.split())
    return f"{Decimal(text):f}" if _SCIENTIFIC.fullmatch(text) else text


def _claims(given: str, expected: str) -> list[str]:
    """Return the whole answer and, if it is a sentence, the part that gives the value."""
    value = without_explanation(given)
    if _choices_like(expected) and not _SEVERAL_OPTIONS.fullmatch(value):
        choice = _LEADING_CHOICE.fullmatch(value)
        if choice and _choices_like(choice[1]) is _choices_like(expected):
            return [choice[1]]
    patterns = [r".*\b(?:is|are|was|were):? (.+)", r"(.+?) (?:is|are|was|were) (?!not\b).*"]
    if evaluate(expected) is not None:
        del patterns[1]  # "5 are left of 8" may not answer with its first number
    found = (re.fullmatch(pattern, value) for pattern in patterns)
    claims = [given, value, *(match[1] for match in found if match)]
    if parts := _DECIMAL_COMMA.fullmatch(value):
        claims.append(".".join(parts.groups()))
    return list(dict.fromkeys(claims))


def _choices_like(text: str) -> re.Pattern[str] | None:
    """Return the closed set of answers that this one is from, if any."""
    return next((kind for kind in (_OPTION, _YES_OR_NO) if kind.fullmatch(text)), None)


def _contradicts(given: str, expected: str) -> bool:
    """Whether an answer that does not match is another value of the expected kind."""
    given, expected = _plain(given), _plain(expected_value(expected))
    claims = [claim.strip(".*` ") for claim in _claims(given, expected)]
    if kind := _choices_like(expected):
        return any(kind.fullmatch(claim) or _SEVERAL_OPTIONS.fullmatch(claim) for claim in claims)
    if days := dates.readings(expected):
        return any(found and found.isdisjoint(days) for found in map(dates.readings, claims))
    if _NOT_ARITHMETIC.fullmatch(expected):
        return re.sub(r"\d+", "0", expected) in (re.sub(r"\d+", "0", claim) for claim in claims)
    return any(_other_numbers(_items(claim), _items(expected)) for claim in claims)


def _other_numbers(given: list[str], expected: list[str]) -> bool:
    """Whether both are numbers that differ in more than their order or their unit."""
    ours, theirs = ([canonical(item).partition(" ") for item in side] for side in (given, expected))
    values = [[_number(number) for number, *_ in side] for side in (ours, theirs)]
    units = {unit.removesuffix("s") for *_, unit in ours + theirs}
    if (
        None in values[0] + values[1]
        or len(units - {""}) > 1
        or _PART_OF_A_NUMBER.search(" ".join(units))
    ):
        return False
    if len(units) > 1 and all(sizes := [abs(side[0] or Fraction(0)) for side in values]):
        factor = max(sizes) / min(sizes)
        if factor.denominator == 1 and factor >= _LEAST_CONVERSION:  # "2 hours" may be 120
            return False
    return Counter(values[0]) != Counter(values[1])


def _number(text: str) -> Fraction | None:
    return None if _NOT_ARITHMETIC.fullmatch(text) else evaluate(text)


def _items(text: str) -> list[str]:
    return _BETWEEN_ITEMS.split(text)


def _same(given: str, expected: str) -> bool:
    if same_notation(given, expected) or _same_item(given, expected):
        return True
    if len(days := dates.readings(expected)) == 1 and dates.readings(given) == days:
        return True
    ours, theirs = _items(given), _items(expected)
    return len(ours) == len(theirs) > 1 and all(map(_same_item, ours, theirs))


def _same_item(given: str, expected: str) -> bool:
    if _NOT_ARITHMETIC.fullmatch(expected):
        return _digits(given.strip(".*` ")) == _digits(expected)
    spellings = grouped([given, expected])
    ours, theirs = (spellings[text].strip("()").replace(", ", ",") for text in (given, expected))
    if not theirs:  # it is nothing but punctuation
        return given == expected
    if _SYNONYMS.get(ours, ours) == _SYNONYMS.get(theirs, theirs):
        return True
    if _NOT_ARITHMETIC.fullmatch(ours):
        return False
    value, exact = evaluate(ours), evaluate(theirs)
    if value is not None and exact is not None:
        return abs(value - exact) <= _tolerance(expected) or _same_value(given, expected)
    is_formula = needs_algebra(given) or needs_algebra(expected)
    return is_formula and has_algebra() and _same_formula(given, expected)


def _digits(text: str) -> str:
    """Remove spaces and leading zeros."""
    return re.sub(r" |(?<![\d.])0+(?=\d)", "", text)


def _tolerance(expected: str) -> Fraction:
    """Return the rounding tolerance: 3.14159 matches 3.14, but 2.5 is taken as exact."""
    rounded = re.fullmatch(r"\D*[\d,]*\.(\d{2,})\D*", expected)
    return Fraction(5, 10 ** (len(rounded[1]) + 1)) if rounded else Fraction(0)


def _same_value(given: str, expected: str) -> bool:
    """Whether the raw texts have the same value, as 25% and 0.25 do."""
    return (value := evaluate(given)) is not None and value == evaluate(expected)


def _same_formula(given: str, expected: str) -> bool:
    from math_verify import parse, verify

    return bool(verify(*(parse(f"${text.strip('$')}$") for text in (expected, given))))
