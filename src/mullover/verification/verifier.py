"""The `Verifier` protocol, and the kind that runs the user's check."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from mullover.core.check import Baseline, Verdict
from mullover.core.thought import Thought
from mullover.verification.checker import Checker


@dataclass(frozen=True)
class Candidate:
    """A possible answer: the thoughts that make it up, its text, or the code that it leaves."""

    problem: str = ""
    path: Sequence[Thought] = ()
    tree: str | None = None
    answer: str | None = None


class Verifier(Protocol):
    """Code that tells whether a candidate is right. No model outvotes it."""

    async def __call__(self, candidate: Candidate, /) -> Verdict | None:
        """Return the verdict, or None to leave the candidate to a judge."""


@dataclass(frozen=True)
class CheckVerifier:
    """Runs a shell command on the candidate's tree, and compares the result with the baseline."""

    checker: Callable[[], Awaitable[Checker]]
    baseline: Baseline

    async def __call__(self, candidate: Candidate, /) -> Verdict | None:
        if not candidate.tree:
            return None
        return await (await self.checker()).assess(self.baseline, candidate.tree)
