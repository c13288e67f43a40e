"""Executing one trial (one problem under one arm), and its stored result."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from statistics import fmean
from typing import Self

from mullover.api.host import Host
from mullover.api.outcome import read_result
from mullover.context.trajectory import Answer
from mullover.core.budget import ModelUsage
from mullover.core.errors import MulloverError, StoreError
from mullover.core.frozen import Frozen
from mullover.core.result import Failure, Result, StopReason
from mullover.core.text import headline
from mullover.evaluation.grading import decide
from mullover.runtime.ledger import ParentBudget
from mullover.runtime.runs import RunFolder


class TrialResult(Frozen):
    task: str | None = None
    technique: str | None = None
    given: str | None = None
    """The short value of its answer, or else its last line."""
    verified: bool = False
    stop_reason: StopReason = "error"
    error: Failure | None = None
    usage: ModelUsage = ModelUsage()
    seconds: float = 0
    actions: tuple[str, ...] = ()
    """The actions that led to the answer."""
    completeness: float | None = None
    """The mean completeness of its think notes."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, result: Result, seconds: float) -> Self:
        notes = [t.data["think"]["completeness"] for t in result.thoughts if "think" in t.data]
        actions = result.details.get("metrics", {}).get("by_action", {})
        return cls(
            task=result.task,
            technique=result.technique,
            given=_given(result),
            verified=result.verification == "verified",
            stop_reason=result.stop_reason,
            error=result.error,
            usage=ModelUsage(**result.usage.model_dump(exclude={"by_model"})),
            seconds=round(seconds, 3),
            actions=tuple(name for name, use in actions.items() if use["in_answer"]),
            completeness=fmean(notes) if notes else None,
            warnings=result.warnings,
        )

    def is_right(self, answers: Sequence[str]) -> bool | None:
        """Grade it by code, or return None if code cannot. Without answers, the check decides."""
        return decide(self.given, answers) if answers else self.verified


class Grade(Frozen):
    """A model's verdict on a trial, or the reason why it gave none."""

    right: bool = False
    model: str | None = None
    reason: str = ""
    error: Failure | None = None


def _given(result: Result) -> str | None:
    if not result.answer or result.details.get("unsolved"):
        return None
    if result.patch:
        return headline(result.details.get("verdict") or "a patch")
    last = result.answer.strip().rpartition("\n")[2]
    return Answer(result.answer, result.final).short or headline(last, 300)


async def execute(
    host: Host, folder: RunFolder, env: Mapping[str, str], parent_budget: ParentBudget
) -> TrialResult:
    """Execute a run. Any error but a `StoreError` is returned as a failed result."""
    try:
        outcome = TrialResult.of(*await host.execute(folder, env, parent_budget))
    except StoreError:
        raise
    except Exception as error:
        outcome = TrialResult()
        with suppress(Exception):
            outcome = TrialResult.of(*read_result(folder))
        ending = {"stop_reason": "error", "error": failure_of(error), "given": None}
        outcome = outcome.model_copy(update=ending | {"verified": False})
    if outcome.usage.estimated:
        return outcome.model_copy(update={"usage": _without_lost_calls(folder)})
    return outcome


def failure_of(error: Exception) -> Failure:
    return Failure.of(error if isinstance(error, MulloverError) else MulloverError(repr(error)))


def _without_lost_calls(folder: RunFolder) -> ModelUsage:
    """Return the usage without repeated interrupted calls, whose upper bounds would skew it."""
    with closing(folder.journal(write=False)) as journal:
        attempts = journal.attempts()
    last = {attempt.key: attempt for attempt in attempts}
    return ModelUsage.of([a.charge for a in attempts if a is last[a.key] or not a.charge.estimated])
