"""Choosing the task from the problem's words, in English and Korean.

What is asked for outweighs what is merely mentioned: "refactor the error handling" is no bug.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from mullover.domains.math.word_problems import is_word_problem
from mullover.techniques.auto.signs import wants_argument

_KEYWORDS = Path(__file__).with_name("routing_keywords.txt")
_ENOUGH = 2
_PLAIN = 3
"""A keyword of this weight needs no word for software beside it."""
_MAIN_VERB, _TRACEBACK, _CHECK, _PAST_WORK = 3, 6, 2.2, 2
_FURTHER, _MOST_FURTHER = 0.8, 2

_TRACEBACK_START = "Traceback (most recent"
_COURTESY = r"(?i)^\W*(?:(?:please|just|let's|(?:can|could) you|help(?: me| us)?(?: to)?),? )*"
_OPENING = r"(?:^|[.!?;,\n]|please|just|(?:can|could) you|help(?: me)?|let's|(?:need|want) to)\s*$"
_CLOSING = r"\S{0,3}\s*(?:좀\s*)?(?:[해하할]\S{0,2}\s*)?(?:줘|주세요|주실|주시|줄래|부탁|싶|필요)"


def route(problem: str, *, check: bool = False) -> str:
    """Return the name of a built-in task."""
    task = _by_weight(problem, check)
    # A proof or a decision may mention a fault or a design, and still asks for no work on it.
    is_asked = check or _is_plain(problem, task) or (task == "debug" and _opens(problem, "fix"))
    return task if is_asked or not wants_argument(problem) else "custom"


def plain_task(problem: str) -> str | None:
    """Return the task that a traceback or the opening verb leaves in no doubt."""
    task = _by_weight(problem, check=False)
    return task if _is_plain(problem, task) else None


def _is_plain(problem: str, task: str) -> bool:
    if task == "custom":
        return False
    return _opens(problem, task) or (task == "debug" and _TRACEBACK_START in problem)


def _opens(problem: str, verb: str) -> bool:
    opening = re.split(r"(?<=[.!?])\s|\n", problem.strip()[:4000], maxsplit=1)[0]
    return bool(_lists()[f"{verb}-verb"].search(re.sub(_COURTESY, "", opening)))


def _by_weight(problem: str, check: bool) -> str:
    lists, text = _lists(), problem.strip()[:4000]
    software = check or bool(lists["software"].search(text))
    if not software and lists["everyday"].search(text):
        return "custom"
    text = lists["ignore"].sub(" ", text)
    text, past_work = lists["past"].subn(" ", text)
    asserted = lists["denied"].sub(" ", text)

    # A statement about software nearly always wants work on it, so there one weak keyword will do.
    is_statement = software and "?" not in text
    # A word problem's leaks and failures are fiction, so there only strong keywords count.
    fictional = not (check or "Traceback" in problem) and is_word_problem(problem)
    weights: dict[str, float] = defaultdict(float, custom=1 if is_statement else _ENOUGH - 0.01)
    weights["debug"] += _CHECK * check + _PAST_WORK * bool(past_work and software and not fictional)
    weights["debug"] += _TRACEBACK * (_TRACEBACK_START in problem)
    asked = set()
    for heading, keywords in lists.items():
        task, _, written = heading.partition(" ")
        weight = float(written or 0)
        if fictional and weight < _PLAIN:
            continue
        if weight and (found := list(keywords.finditer(text if weight > _PLAIN else asserted))):
            further = min(len({match[0].lower() for match in found}) - 1, _MOST_FURTHER)
            weights[task] += (weight + _FURTHER * further) * (
                1 if software or weight >= _PLAIN else 0.5
            )
            if software and _ENOUGH < weight <= _PLAIN and any(map(_is_main_verb, found)):
                asked.add(task)
    return max(weights, key=lambda task: weights[task] + _MAIN_VERB * (task in asked))


def _is_main_verb(keyword: re.Match[str]) -> bool:
    """Whether it is first in an English sentence, or last in a Korean one."""
    before, after = keyword.string[: keyword.start()], keyword.string[keyword.end() :]
    if keyword[0].isascii():
        return keyword[0][1:].islower() and bool(re.search(_OPENING, before[-30:], re.I))
    return bool(re.match(_CLOSING, after))


@cache
def _lists() -> dict[str, re.Pattern[str]]:
    text = re.sub(r"^#.*\n", "", _KEYWORDS.read_text("utf-8"), flags=re.M)
    lists = {}
    for block in text.strip().split("\n\n"):
        heading, *keywords = re.split(", |\n", block.strip())
        lists[heading.strip("[]")] = re.compile(f"(?<![a-z])(?:{'|'.join(keywords)})", re.I)
    return lists
