"""Choosing a technique by the problem, the effort and the budget. No model is asked."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from mullover.domains.math.word_problems import is_word_problem, numbers_in

Effort = Literal["low", "medium", "high"]

_DEFAULTS: dict[Effort, dict[str, Any]] = {
    "low": {
        "n_generate": 2,
        "n_evaluate": 1,
        "n_select": 1,
        "repair": {"checks": 2, "turns": 8, "causes": 2},
        "vote": {"samples": 5, "confidence": 0.85},
        "refine": {"rounds": 1},
        "react": {"steps": 5},
        "debate": {"sides": 2, "rounds": 1},
        "think": {"attempts": 2, "looks": 1},
        "delegate": {"depth": 1},
    },
    "medium": {},
    "high": {
        "n_generate": 7,
        "n_evaluate": 5,
        "n_select": 4,
        "repair": {"checks": 5, "turns": 30, "causes": 5},
        "vote": {"samples": 32, "confidence": 0.99},
        "refine": {"rounds": 5},
        "react": {"steps": 25},
        "debate": {"sides": 5, "rounds": 3},
        "think": {"attempts": 5, "looks": 5},
    },
}
BUDGET_FACTOR: dict[Effort, float] = {"low": 0.5, "medium": 1, "high": 3}

_COMPUTATION = (
    r"\d ?[*+^\u00d7÷] ?\d|\d [-/x] \d|(?<![\d/])\d+/\d+(?![\d/])|\d!|\d% of|\b(?:calculate|compute"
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
# A small model's chains and programs go wrong on different problems.
_BOTH_WAYS = "cot+pal"
_FEW_VOTES: dict[Effort, dict[str, float]] = {"medium": {"samples": 3, "confidence": 0.85}}
_LONG = 60  # words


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
    """The caller gave tools, or a repository."""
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


def defaults(effort: Effort, *, can_judge: bool) -> dict[str, Any]:
    """Return what the effort sets, for any technique, where the user has not."""
    # Without a judge, the tree is narrower than `low` already.
    spared = ("n_generate", "n_evaluate") if not can_judge and effort == "low" else ()
    return {name: value for name, value in _DEFAULTS[effort].items() if name not in spared}


def choose(features: Features) -> TechniqueChoice:
    """Return the fullest technique for the problem that the effort and the budget allow."""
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
        settings = {
            name: {"of": inner, **_FEW_VOTES.get(features.effort, {})},
            "pal": {"repairs": 0},
        }
    return TechniqueChoice(name, why, settings)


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


def _ladder(features: Features) -> tuple[str, tuple[str, str, str]]:
    """Return the kind of problem, and the technique for each effort."""
    numbers = numbers_in(features.problem)
    if features.check:
        return "there is a check to search against", ("tree", "tree", "tree")
    if features.stepwise:
        return "the task has steps to work through", ("tree", "tree", "tree")
    names_a_server = any(name.lower() in features.problem.lower() for name in features.servers)
    if features.tools or names_a_server or (features.servers and features.has(_OUTSIDE)):
        return "it may need facts from tools", ("react", "react", "react")
    if features.has(_WRITING):
        return "it asks for a piece of writing", ("direct", "direct", "refine")
    if features.guided and is_word_problem(features.problem):
        both = f"vote of {_BOTH_WAYS}"
        return "it is a word problem, and the model is small", ("cot", both, both)
    if features.has(_FACT) and not features.has(r"\bshould\b"):
        return _LOOK_UP
    if numbers and features.has(_COMPUTATION):
        return "it is a computation", ("pal", "pal", "vote of pal")
    if features.has(_CONTESTED):
        return "it is a contested choice", ("cot", "debate", "debate")
    if features.has(_SEARCH) and not features.has(
        r"^\W*(?:what|who|when) (?:is|was)\b|how m(?:any|uch)"
    ):
        return "it is a search among plans", ("cot", "tree", "tree")
    is_long = len(features.problem.split()) > _LONG
    if numbers > 1 or is_long or (features.has(_REASONING) and len(features.problem.split()) > 8):
        return "it takes several steps of reasoning", ("cot", "vote of cot", "vote of cot")
    return _LOOK_UP
