"""Word problems: a story with numbers in it, and a question about one more."""

import re

_WORDS = {
    **{"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9},
    **{"ten": 10, "eleven": 11, "twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30},
    **{"forty": 40, "fifty": 50, "hundred": 100, "dozen": 12, "twice": 2, "double": 2},
    **{"triple": 3, "half": 2, "third": 3, "quarter": 4},
}
_NUMBER = re.compile(rf"\d[\d.,]*|\b(?:{'|'.join(_WORDS)})\b", re.I)
_QUESTION = re.compile(
    r"\bhow (?:many|much|long|far|old|fast|tall|heavy|big)\b|몇|얼마"
    r"|\b(?:what|calculate|compute|determine|find)\b[^.?]{0,60}?\b(?:total|average|sum|number"
    r"|amount|cost|price|percent|percentage|fraction|ratio|probability|age|weight|height|length"
    r"|depth|area|volume|speed|distance|profit|salary|balance|score)s?\b",
    re.I,
)


def numbers_in(problem: str) -> int:
    return len(_NUMBER.findall(problem))


def is_word_problem(problem: str) -> bool:
    last_two = " ".join(re.split(r"(?<=[.?!])\s+", problem.strip())[-2:])
    return numbers_in(problem) > 1 and bool(_QUESTION.search(last_two[-400:]))
