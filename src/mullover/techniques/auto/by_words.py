"""Choosing a technique with no call: by plain signs or, for a small model, by word lists."""

import re
from dataclasses import dataclass, field
from typing import Any

from mullover.domains.math.word_problems import is_word_problem, numbers_in
from mullover.techniques.auto.effort import Effort
from mullover.techniques.auto.signs import is_decision, is_proof

_COMPUTATION = (
    r"\d ?[*+^\u00d7÷] ?\d|\d [-/x] \d|\d!|\d% of"
    # A fraction, and not a date or a name such as "24/7 support".
    r"|(?<![\d/])(?!24/7|9/11|50/50)\d+/\d+(?![\d/])(?! (?!of|as|to|in|and|by)[a-z])"
    r"|\b(?:calculate|compute"
    r"|compound\w*|factorial|primes?(?! min)|fibonacci|digits|square root|gcd|lcm|modulo|divisible"
    r"|permutations|sum of|standard deviation|\d+ (?:times|plus|minus|divided by) \d+)\b"
    r"|계산|복리|소수|팩토리얼|제곱|약수"
)
_FACT = r"^\W*(?:who|when|where|what (?:happened|year|does)|explain|define)\b[^.?]{0,90}[.?]?$"
_CONTESTED = (
    r"\bshould (?:we|i|they|our|my)\b|\b(?:vs|versus|pros and cons|trade-?offs?|worth it)\b"
    r"|\b(?:which|what|is|are)\b[^.?]*\b(?:better|preferable|wiser)\b|나을까|좋을까|낫[나습]|장단점"
)
_SEARCH = r"\b(?:plan|schedule|itinerary|arrange|strategy|roadmap)\b|계획|일정|전략"
_ABOUT_A_PLAN = r"^\W*(?:what|who|when) (?:is|was)\b|how m(?:any|uch)"
_WRITING = (
    r"^\W*(?:please )?(?:write|draft|compose|rewrite|summari[sz]e|translate)\b"
    r"|써 ?[줘주]|작성|요약|번역"
)
_REASONING = (
    r"\b(?:if|suppose|prove|deduce|therefore|puzzle|riddle|solve|probability|each|every|than)\b"
    r"|만약|증명|추론|확률|보다"
)
_OUTSIDE = (
    r"\b(?:latest|current(?:ly)?|today|now|look up|search|fetch|our|my)\b|최신|현재|오늘|검색"
)
_LOOK_UP = "it is a look-up", ("direct", "direct", "cot")
_A_CHOICE = "it is a contested choice", ("cot", "debate", "debate")
_NEEDS_TOOLS = "it may need facts from tools"
# A small model's chains and programs go wrong on different problems.
_BOTH_WAYS = "cot+pal"
_LONG = 60  # words
_CALLS = {
    "direct": 1,
    "cot": 1,
    "pal": 1,
    "react": 2,
    "refine": 2,
    "vote of cot": 4,
    "vote of pal": 4,
    f"vote of {_BOTH_WAYS}": 3,
    "debate": 4,
    "tree": 4,
}
"""The fewest calls with which each technique is any use."""


@dataclass(frozen=True)
class Features:
    problem: str
    effort: Effort
    calls: int
    """What the budget allows."""
    check: bool = False
    stepwise: bool = False
    """The task has steps of its own, or a tree's flags were given."""
    tools: bool = False
    """The caller gave tools."""
    repository: bool = False
    """The caller named a repository."""
    servers: tuple[str, ...] = ()
    guided: bool = False
    """All the models need guided prompts."""

    def has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.problem[:4000], re.I))


@dataclass(frozen=True)
class TechniqueChoice:
    technique: str
    why: str
    settings: dict[str, Any] = field(default_factory=dict)


def choose(features: Features) -> TechniqueChoice:
    """Return the fullest technique for the problem that the effort and the budget allow."""
    if plain := by_plain_signs(features):
        return plain
    why, ladder = _ladder(features)
    rung = {"low": 0, "medium": 1, "high": 2}[features.effort]
    wanted = ladder[rung]
    while rung and _CALLS[ladder[rung]] > features.calls:
        rung -= 1
    if ladder[rung] != wanted:
        why += f", and the budget is too small for {wanted}"
    name, _, inner = ladder[rung].partition(" of ")
    settings: dict[str, Any] = {name: {"of": inner}} if inner else {}
    if inner == _BOTH_WAYS:
        settings["pal"] = {"repairs": 0}
    return TechniqueChoice(name, why, settings)


def by_plain_signs(features: Features) -> TechniqueChoice | None:
    """Return the technique that the run's options call for, whatever the problem says."""
    if features.check:
        return TechniqueChoice("tree", "there is a check to search against")
    if features.stepwise:
        return TechniqueChoice("tree", "the task has steps to work through")
    if features.tools or any(name.lower() in features.problem.lower() for name in features.servers):
        return TechniqueChoice("react", _NEEDS_TOOLS)
    return None


def may_need_tools(features: Features) -> bool:
    """Whether there is something to compute, or somewhere to look things up."""
    computes = numbers_in(features.problem) and features.has(_COMPUTATION)
    return bool(computes or features.servers or is_word_problem(features.problem))


def _ladder(features: Features) -> tuple[str, tuple[str, str, str]]:
    """Return the kind of problem, and the technique for each effort."""
    numbers = numbers_in(features.problem)
    if features.repository or (features.servers and features.has(_OUTSIDE)):
        return _NEEDS_TOOLS, ("react", "react", "react")
    if is_proof(features.problem):
        return "it asks for a proof", ("cot", "cot", "refine")
    if features.has(_WRITING):
        return "it asks for a piece of writing", ("direct", "direct", "refine")
    if features.guided and is_word_problem(features.problem):
        ladder = ("cot", "cot", f"vote of {_BOTH_WAYS}")
        return "it is a word problem, and the model is small", ladder
    if is_decision(features.problem):
        return _A_CHOICE
    if features.has(_FACT) and not features.has(r"\bshould\b"):
        return _LOOK_UP
    if numbers and features.has(_COMPUTATION):
        return "it is a computation", ("pal", "pal", "vote of pal")
    if features.has(_CONTESTED):
        return _A_CHOICE
    if features.has(_SEARCH) and not features.has(_ABOUT_A_PLAN):
        return "it is a search among plans", ("cot", "tree", "tree")
    is_long = len(features.problem.split()) > _LONG
    if numbers > 1 or is_long or (features.has(_REASONING) and len(features.problem.split()) > 8):
        return "it takes several steps of reasoning", ("cot", "vote of cot", "vote of cot")
    return _LOOK_UP
