"""Whether an answer is the expected one. No model is asked."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from importlib.util import find_spec

from mullover.core.arithmetic import evaluate, grouped
from mullover.runtime.replies import final_answer

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SYNONYMS = {"true": "yes", "false": "no"}
_ALGEBRA = re.compile(r"\\[a-z]+|\^|\bsqrt\b|\d[a-z]\b ?[-+]")
_SCIENTIFIC = re.compile(r"-?\d+(?:\.\d+)?[eE][-+]?\d{1,2}")
_DECIMAL_COMMA = re.compile(r"(-?\d+), ?(\d\d?|\d{4,})")
# A date, a score, a range or a telephone number, though each could be worked out as a sum.
_NO_SUM = re.compile(r"[\d.]+(?:-[\d.]+)+|\d+/\d+/\d+")


def matches(given: str | None, expected: str) -> bool:
    if not given:
        return False
    given, expected = _plain(given), _plain(wanted(expected))
    return any(_same(claim, expected) for claim in _claims(given, expected))


def wanted(expected: str) -> str:
    """Of a worked solution, the value that it marks as its result."""
    if "####" in expected:
        return expected.rpartition("####")[2].strip() or expected
    return (final_answer(expected) if "\\boxed" in expected else None) or expected


def needs_algebra(expected: str) -> bool:
    """Whether it is a formula, of which only math-verify knows the other spellings."""
    value = wanted(expected)
    return bool(_ALGEBRA.search(value)) and evaluate(value) is None


def has_algebra() -> bool:
    return find_spec("math_verify") is not None


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY | _FULL_WIDTH)
    text = " ".join(text.split())
    return f"{Decimal(text):f}" if _SCIENTIFIC.fullmatch(text) else text


def _claims(given: str, expected: str) -> list[str]:
    """The whole of it and, where it is a sentence, the part that answers."""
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
    if _NO_SUM.fullmatch(expected):
        return _figures(given.strip(".*` ")) == _figures(expected)
    spellings = grouped([given, expected])
    ours, theirs = (spellings[text].strip("()").replace(", ", ",") for text in (given, expected))
    if not theirs:  # it is nothing but punctuation
        return given == expected
    if _SYNONYMS.get(ours, ours) == _SYNONYMS.get(theirs, theirs):
        return True
    if _NO_SUM.fullmatch(ours):
        return False
    value, exact = evaluate(ours), evaluate(theirs)
    if value is not None and exact is not None:
        return abs(value - exact) <= _slack(expected) or _is_share(given, expected)
    return has_algebra() and any(map(needs_algebra, (given, expected))) and _equal(given, expected)


def _figures(text: str) -> str:
    """Without spaces and leading zeros."""
    return re.sub(r" |(?<![\d.])0+(?=\d)", "", text)


def _slack(expected: str) -> Fraction:
    """3.14159 will do for 3.14, but 2.54 not for 2.5, which is likelier exact than rounded."""
    rounded = re.fullmatch(r"\D*[\d,]*\.(\d{2,})\D*", expected)
    return Fraction(5, 10 ** (len(rounded[1]) + 1)) if rounded else Fraction(0)


def _is_share(given: str, expected: str) -> bool:
    """25% for 0.25."""
    return (value := evaluate(given)) is not None and value == evaluate(expected)


def _equal(given: str, expected: str) -> bool:
    from math_verify import parse, verify

    return bool(verify(*(parse(f"${text.strip('$')}$") for text in (expected, given))))
