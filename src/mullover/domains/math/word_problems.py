"""Word problems: recognising one, reading its result, and doubting a solution."""

import re
from fractions import Fraction

from mullover.domains.math.arithmetic import evaluate, numbers, value_of, written
from mullover.runtime.answers import final_answer

_NUMBER = re.compile(
    r"\d[\d.,]*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty"
    r"|thirty|forty|fifty|hundred|dozen|twice|double|triple|half|third|quarter)\b",
    re.I,
)
_QUESTION = re.compile(
    r"\bhow (?:many|much|long|far|old|fast|tall|heavy|big)\b|몇|얼마"
    r"|\b(?:what|calculate|compute|determine|find)\b[^.?]{0,60}?\b(?:total|average|sum|number"
    r"|amount|cost|price|percent|percentage|fraction|ratio|probability|age|weight|height|length"
    r"|depth|area|volume|speed|distance|profit|salary|balance|score)s?\b",
    re.I,
)
_MEASURE = re.compile(
    r"\b(?:average|per|times|percent|second|minute|hour|day|week|month|year|dollar|euro|pound|ounce"
    r"|ton|gallon|cup|inche|feet|yard|mile|acre|degree|\w*(?:gram|met(?:er|re)|lit(?:er|re)))s?\b",
    re.I,
)


def numbers_in(problem: str) -> int:
    return len(_NUMBER.findall(problem))


def is_word_problem(problem: str) -> bool:
    return numbers_in(problem) > 1 and bool(_QUESTION.search(_ending(problem)))


def result_of(solution: str) -> str | None:
    """Return the value that it marks as its answer, or else the last number of its last line."""
    marked = final_answer(solution)
    if marked and value_of(marked) is not None:
        return marked
    sentence = marked or solution.rstrip().rpartition("\n")[2]
    found = re.findall(r"(?<![\w)])-?\d+(?:,\d{3})*(?:\.\d+)?", sentence)
    return found[-1] if found else marked


def doubts(problem: str, working: str, answer: str | None) -> list[str]:
    """Return what code can see against a solution. None of it is proof: a number may be a decoy."""
    if (value := value_of(answer or "")) is None:
        return ["its answer is not a number"]
    found = [f"it never uses {number}" for number in _unused(problem, working)]
    _, asked, about = (ending := _ending(problem).lower()).rpartition("how many")
    if value < 0 and (asked or "how much" in ending):
        found.append("it comes to less than nothing")
    if asked and "." in written(value) and not _MEASURE.search(about):
        found.append("it counts a part of a thing")
    return found


def _ending(problem: str) -> str:
    return " ".join(re.split(r"(?<=[.?!])\s+", problem.strip()[-400:])[-2:])


def _unused(problem: str, working: str) -> list[str]:
    """Return the numbers left out. A percentage may be used as a share, or a fraction."""
    used = set(map(evaluate, numbers(working)))

    def is_used(value: Fraction | None) -> bool:
        share = (value or 0) / Fraction(100)
        return not used.isdisjoint((value, share, 1 + share, 1 - share))

    given = numbers(re.sub(r"\d+/\d+|(?<!\d)\.\d+", "", problem))
    return [number for number in dict.fromkeys(given) if not is_used(evaluate(number))]
