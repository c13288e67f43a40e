"""Whether an answer is the expected one. No model is asked."""

import re
import unicodedata
from fractions import Fraction
from importlib.util import find_spec

from mullover.core.arithmetic import canonical, evaluate, grouped
from mullover.runtime.replies import final_answer

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_SYNONYMS = {"true": "yes", "false": "no"}
_ALGEBRA = re.compile(r"\\[a-z]+|\^|\bsqrt\b|\d[a-z]\b ?[-+]")


def matches(given: str | None, expected: str) -> bool:
    if not given:
        return False
    given, expected = _plain(given), _plain(wanted(expected))
    return any(_same(claim, expected) for claim in _claims(given, expected))


def wanted(expected: str) -> str:
    """Of a worked solution, the value that it marks as its result."""
    if "####" in expected:
        return expected.rpartition("####")[2].strip()
    return (final_answer(expected) if "\\boxed" in expected else None) or expected


def needs_algebra(expected: str) -> bool:
    """Whether it is a formula, of which only math-verify knows the other spellings."""
    value = wanted(expected)
    return bool(_ALGEBRA.search(value)) and evaluate(value) is None


def has_algebra() -> bool:
    return find_spec("math_verify") is not None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).split())


def _claims(given: str, expected: str) -> list[str]:
    """The whole of it and, where it is a sentence, the part that answers."""
    patterns = [r".*\b(?:is|are|was|were):? (.+)", r"(.+?) (?:is|are|was|were) (?!not\b).*"]
    if evaluate(expected) is not None:
        del patterns[1]  # "5 are left of 8" may not answer with its first number
    elif re.fullmatch(r"\(?(?:yes|no|true|false|[a-j])\)?", expected, re.I):
        patterns.append(r"\(?(\w+)[).,:;!](?: .*)?")
    found = (re.fullmatch(pattern, given) for pattern in patterns)
    return [given, *(match[1] for match in found if match)]


def _same(given: str, expected: str) -> bool:
    spellings = grouped([given, expected])
    ours, theirs = (spellings[text].strip("()") for text in (given, expected))
    if _SYNONYMS.get(ours, ours) == _SYNONYMS.get(theirs, theirs):
        return True
    value, exact = evaluate(ours), evaluate(theirs)
    if value is not None and exact is not None:
        return _rounds_to(value, canonical(expected)) or _is_share(given, expected)
    return has_algebra() and any(map(needs_algebra, (given, expected))) and _equal(given, expected)


def _rounds_to(value: Fraction, expected: str) -> bool:
    """3.14159 will do for 3.14, but 2.54 not for 2.5, which is likelier exact than rounded."""
    number = expected.partition(" ")[0]
    places = len(number.partition(".")[2])
    return places > 1 and abs(value - Fraction(number)) <= Fraction(5, 10 ** (places + 1))


def _is_share(given: str, expected: str) -> bool:
    """25% for 0.25."""
    return (value := evaluate(given)) is not None and value == evaluate(expected)


def _equal(given: str, expected: str) -> bool:
    from math_verify import parse, verify

    return bool(verify(*(parse(f"${text.strip('$')}$") for text in (expected, given))))
