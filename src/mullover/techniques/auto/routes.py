"""What a strong model may hand a problem over to, and which of that a run can offer."""

from dataclasses import dataclass
from typing import get_args

from mullover.techniques.auto.by_words import Features
from mullover.techniques.auto.effort import Effort


@dataclass(frozen=True)
class Route:
    """`prompts/triage.j2` tells the model of each."""

    calls: int
    """The fewest further calls with which it is any use."""
    technique: str | None = None
    """By default, the one that its task gets."""
    task: str = "custom"
    on_repository: bool = False
    effort: Effort = "low"
    """The least at which it is offered."""


ROUTES = {
    "pal": Route(0, "pal"),  # the program comes with the hand-over
    "react": Route(2, "react"),
    "explore": Route(2, "react", on_repository=True),
    "debug": Route(3, task="debug", on_repository=True),
    "refactor": Route(3, task="refactor", on_repository=True),
    "design": Route(8, task="design", effort="medium"),
    "extend": Route(8, task="design", on_repository=True, effort="medium"),
    "debate": Route(8, "debate", effort="medium"),
    "vote": Route(4, "vote", effort="high"),
    "refine": Route(4, "refine", effort="high"),
}


def on_offer(features: Features, *, has_repository: bool, custom_only: bool) -> list[str]:
    """Return the routes that the effort, the budget and the surroundings allow."""
    efforts = get_args(Effort)
    return [
        name
        for name, route in ROUTES.items()
        if route.calls < features.calls
        and efforts.index(route.effort) <= efforts.index(features.effort)
        and (has_repository or not route.on_repository)
        and (route.task == "custom" or not custom_only)
    ]
