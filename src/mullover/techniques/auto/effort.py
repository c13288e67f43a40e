"""What `--effort` sets: the techniques' own numbers, and the budget."""

from typing import Any, Literal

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


def defaults(effort: Effort, *, can_judge: bool) -> dict[str, Any]:
    """Return what the effort sets, for any technique, where the user has not."""
    # Without a judge, the tree is narrower than `low` already.
    spared = ("n_generate", "n_evaluate") if not can_judge and effort == "low" else ()
    return {name: value for name, value in _DEFAULTS[effort].items() if name not in spared}
