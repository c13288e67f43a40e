"""From a journal to a `Result`."""

from dataclasses import dataclass
from typing import Any

from mullover.api.plan import Plan
from mullover.core.budget import tally
from mullover.core.check import CheckRun
from mullover.core.result import Failure, Result, StopReason
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.runtime.journal import Journal
from mullover.runtime.runs import RunFolder
from mullover.search.job import Trail
from mullover.search.standing import best_lineage, last_verdict
from mullover.tasks.task import Task


@dataclass(frozen=True)
class Ending:
    reason: StopReason
    winner: Thought | None = None
    """What the technique returned. Without that, the best so far stands in."""
    note: str | None = None
    error: Failure | None = None


def conclude(folder: RunFolder, journal: Journal, plan: Plan, task: Task, ending: Ending) -> Result:
    thoughts = journal.thoughts()
    line = best_lineage(thoughts, ending.winner)
    verdict = last_verdict(line)
    facts = next((t.data for t in reversed(line or thoughts) if t.kind == "problem"), {})
    answer, final = _answer(plan, task, line) if line else (None, None)

    patch = None
    if line and plan.snapshot and (tree := line[-1].snapshot):
        patch = folder.store().diff(plan.snapshot.tree, tree) or None
    verified = bool(verdict and verdict.verified)
    details: dict[str, Any] = {
        "auto": plan.why,
        "verdict": verdict and verdict.reason,
        "targets": facts.get("targets"),
        "already_failing": facts.get("already_failing"),
    }
    base_run = [CheckRun.model_validate(facts["run"])] if "run" in facts else []
    return Result(
        run_id=folder.id,
        task=plan.task.name,
        technique=plan.technique,
        answer=answer,
        final=None if patch else final,
        patch=patch,
        verification=("verified" if verified else "failed") if plan.check else "unchecked",
        checks=(*base_run, *(verdict.runs if verdict else ())),
        evidence=tuple(dict.fromkeys(item for thought in line for item in thought.evidence)),
        details={name: value for name, value in details.items() if value},
        stop_reason=ending.reason,
        error=ending.error,
        usage=tally(journal.charges()),
        thoughts=tuple(thoughts),
        warnings=(*journal.warnings(), *filter(None, [ending.note])),
    )


def _answer(plan: Plan, task: Task, line: list[Thought]) -> tuple[str, str | None]:
    """The full text, and the short value."""
    if line[-1].kind == "answer":
        return line[-1].text, replies.final_answer(line[-1].text)
    problem, path = Trail.of(line)
    if plan.snapshot:
        # Of a patch and its revisions, or a guess and the cause found, the last is the one.
        latest = {thought.kind: thought for thought in path}
        path = [latest[step.name] for step in plan.task.steps if step.name in latest]
    complete = task.current_step(problem, path) is None
    return task.format(problem, path), task.final(problem, path) if complete else None


def store_result(journal: Journal, result: Result) -> None:
    journal.set_fact("result", result.model_dump(exclude={"thoughts"}))


def stored_result(journal: Journal) -> Result | None:
    """None if the run is still going, or was killed."""
    stored = journal.fact("result")
    return Result.model_validate(stored | {"thoughts": journal.thoughts()}) if stored else None
