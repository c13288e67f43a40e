"""Grading an answer against the expected one, by code alone."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from importlib.util import find_spec

from mullover.domains.math.arithmetic import evaluate, grouped
from mullover.runtime.replies import final_answer

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SYNONYMS = {"true": "yes", "false": "no"}
_ALGEBRA = re.compile(r"\\[a-z]+|\^|\bsqrt\b|\d[a-z]\b ?[-+]")
_SCIENTIFIC = re.compile(r"-?\d+(?:\.\d+)?[eE][-+]?\d{1,2}")
_DECIMAL_COMMA = re.compile(r"(-?\d+), ?(\d\d?|\d{4,})")
# A date, a score, a range or a telephone number: not to be evaluated as arithmetic.
_NOT_ARITHMETIC = re.compile(r"[\d.]+(?:-[\d.]+)+|\d+/\d+/\d+")


def matches(given: str | None, expected: str) -> bool:
    if not given:
        return False
    given, expected = _plain(given), _plain(expected_value(expected))
    return any(_same(claim, expected) for claim in _claims(given, expected))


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
    patterns = [r".*\b(?:is|are|was|were):? (.+)", r"(.+?) (?:is|are|was|were) (?!not\b).*"]
    if evaluate(expected) is not None:
        del patterns[1]  # "5 are left of 8" may not answer with its first number
    elif re.fullmatch(r"\(?(?:yes|no|true|false|[a-j])\)?", expected, re.I):
        patterns.append(r"(?i:option |choice )?\(?(\w+)(?:[).,:;!](?: .*)?)?")
    found = (re.fullmatch(pattern, given) for pattern in patterns)
    claims = [given, *(match[1] for match in found if match)]
    if parts := _DECIMAL_COMMA.fullmatch(given):
        claims.append(".".join(parts.groups()))
    return claims


def _same(given: str, expected: str) -> bool:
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
    return has_algebra() and any(map(needs_algebra, (given, expected))) and _equal(given, expected)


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


def _equal(given: str, expected: str) -> bool:
    from math_verify import parse, verify

    return bool(verify(*(parse(f"${text.strip('$')}$") for text in (expected, given))))
