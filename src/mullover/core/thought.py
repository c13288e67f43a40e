"""What chains, trees and debates are made of."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mullover.core.check import Verdict
from mullover.core.frozen import Frozen

PROBLEM_KINDS = ("problem", "part")
"""What is to be solved: the run's problem, perhaps restated, or a part of it."""

Score = Annotated[float, Field(ge=0, le=1)]


class Evidence(Frozen):
    """Something that code saw to be so: a line that is there, or what a program printed."""

    kind: Literal["citation", "probe", "test"]
    source: str
    """`path:line` for a citation, the program for a probe, the path for a test."""
    text: str


class Link(Frozen):
    relation: Literal["supports", "refutes", "revises"]
    target: str


class Thought(Frozen):
    id: str
    """Its place in the run, such as `2.1.0`. The same on every replay."""
    parent: str | None = None
    kind: str
    """`problem`, `answer`, the name of a task's step, or a technique's own, such as `critique`."""
    text: str
    data: dict[str, Any] = {}
    links: tuple[Link, ...] = ()
    model: str | None = None
    """The spec of the model that wrote it; None if code or the user did."""
    action: str | None = None
    """The kind of attempt that led to it."""
    snapshot: str | None = None
    """The git tree of the code as this thought leaves it."""
    evidence: tuple[Evidence, ...] = ()
    score: Score | None = None
    """What its assessments come to, or None while it is unscored."""


def verdict_of(thought: Thought) -> Verdict | None:
    """Return the verifier's verdict on this very thought, if it has one."""
    return Verdict.model_validate(thought.data["verdict"]) if "verdict" in thought.data else None


def verdict_data(verdict: Verdict) -> dict[str, Any]:
    """Return the `data` of a thought with this verdict."""
    return {"verdict": verdict.model_dump()}


class Assessment(Frozen):
    thought: str
    value: Score | None
    """None where the verdict could not be read."""
    source: Literal["check", "judge", "vote"]
    reason: str = ""
    model: str | None = None


def combine(assessments: list[Assessment]) -> float | None:
    """Return the latest check's score, which no model outvotes; else the mean of the opinions."""
    checks = [a.value for a in assessments if a.source == "check" and a.value is not None]
    opinions = [a.value for a in assessments if a.value is not None]
    if checks:
        return checks[-1]
    return sum(opinions) / len(opinions) if opinions else None


def id_order(thought_id: str) -> tuple[int, ...]:
    """Sort `2.9` before `2.10`."""
    return tuple(map(int, thought_id.split(".")))
