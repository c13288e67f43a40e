"""From a journal to a `Result`."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from mullover.api import catalogue
from mullover.api.spec import RunSpec
from mullover.context.selection import answer_verdict, best_so_far, is_alive, last_verdict
from mullover.context.trajectory import Answer, answer_of
from mullover.core.budget import tally
from mullover.core.check import CheckRun, Verdict
from mullover.core.result import Failure, Result, StopReason
from mullover.core.thought import Thought
from mullover.domains.math.solving import corrections
from mullover.localization.measures import measure
from mullover.report.metrics import metrics
from mullover.runtime.effect import ERRORS, INTERRUPTIONS, REFUSALS
from mullover.runtime.journal import Journal
from mullover.runtime.runs import RunFolder
from mullover.tasks.task import Task
from mullover.workspace import source
from mullover.workspace.store import ObjectStore


@dataclass(frozen=True)
class Ending:
    reason: StopReason
    winner: Thought | None = None
    """What the technique returned. Without that, the best so far stands in."""
    note: str | None = None
    error: Failure | None = None


def conclude(
    folder: RunFolder, journal: Journal, spec: RunSpec, own: Task | None, ending: Ending
) -> Result:
    thoughts, usage = journal.thoughts(), tally(journal.charges())
    path = _chosen_path(thoughts, spec, ending)
    verdict = last_verdict(path)
    verified = bool(verdict and verdict.verified)
    # A problem that was handed over to another task is posed anew.
    relevant = path or [thought for thought in thoughts if not thought.parent][-1:]
    facts = next((t.data for t in relevant if t.kind == "problem" and "run" in t.data), {})
    answer = _answer(path, own) if path else None

    details = _details(spec, path, verdict, facts)
    for thought in relevant:
        details |= journal.details(thought.id)
    # An answer that is not of its type has failed, but one that is has not been verified by that.
    required = spec.requirements
    is_checked = spec.check or required.has_verifier or (required.checks_answer and not verified)
    if verdict and not verified and not is_checked:
        details["unsolved"] = True  # it fails even the model's own test
    patch = None
    if path and spec.snapshot and (tree := path[-1].snapshot):
        patch = folder.store().diff(spec.snapshot.tree, tree) or None
        stage = next(thought for thought in reversed(path) if "stage" in thought.data)
        if verified and stage.snapshot and stage.data["task"].get("baseline") == "passes":
            details["refactoring"] = _before_and_after(folder.store(), stage.snapshot, tree)

    wrong = _miscalculations(answer, path, spec) if answer and not verified else []
    base_run = [CheckRun.model_validate(facts["run"])] if facts else []
    return Result(
        run_id=folder.id,
        task=spec.task_name,
        technique=spec.technique,
        answer=answer and answer.text,
        final=answer.final if answer and not patch else None,
        output=verdict.output if verdict else None,
        patch=patch,
        verification=("verified" if verified else "failed") if is_checked else "unchecked",
        doubts=verdict.doubts if verdict else (),
        checks=(*base_run, *(verdict.runs if verdict else ())),
        evidence=tuple(dict.fromkeys(item for thought in path for item in thought.evidence)),
        details=details | {"metrics": metrics(thoughts, path, usage)},
        stop_reason=ending.reason,
        error=ending.error,
        usage=usage,
        thoughts=tuple(thoughts),
        warnings=(*journal.warnings(), *wrong, *filter(None, [ending.note])),
    )


def _details(
    spec: RunSpec, path: list[Thought], verdict: Verdict | None, facts: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the details that do not depend on the technique, without the empty ones."""
    audit = verdict and verdict.audit
    details = {
        "auto": spec.why,
        "winner": path and path[-1].id,
        "verdict": verdict and verdict.reason,
        "audit": audit and audit.model_dump(mode="json", exclude={"doubts"}),
        "strict": spec.strict,
        "targets": facts.get("targets"),
        "already_failing": facts.get("already_failing"),
    }
    return {name: value for name, value in details.items() if value}


def _chosen_path(thoughts: list[Thought], spec: RunSpec, ending: Ending) -> list[Thought]:
    """Return the thoughts from the problem to the answer, or none."""
    by_id = {thought.id: thought for thought in thoughts}

    def lineage(thought: Thought) -> list[Thought]:
        path = [by_id[thought.id]]
        while parent := path[-1].parent:
            path.append(by_id[parent])
        return path[::-1]

    if ending.winner and is_alive(ending.winner):
        return lineage(ending.winner)
    best = best_so_far(thoughts, lineage)
    path = lineage(best) if best else []
    # A technique that finished empty-handed has no answer, though a failed patch is worth seeing.
    return path if ending.reason != "finished" or spec.check or last_verdict(path) else []


def _answer(path: list[Thought], own: Task | None) -> Answer:
    """Return the answer: for a chain, each task's part under its name."""
    starts = [number for number, thought in enumerate(path) if "stage" in thought.data]
    names, ends = [path[start].data["stage"] for start in starts], [*starts[1:], len(path)]
    parts = [
        answer_of(path[:end], catalogue.hooks(name, own))
        for name, end in zip(names, ends, strict=True)
    ]
    if len(parts) == 1 or answer_verdict(path[-1]):  # nothing may be added to a checked text
        return parts[-1]
    text = "\n\n".join(f"# {n.capitalize()}\n\n{p.text}" for n, p in zip(names, parts, strict=True))
    return Answer(text, parts[-1].final)


def _miscalculations(answer: Answer, path: list[Thought], spec: RunSpec) -> list[str]:
    """Return warnings about the first wrong calculations in the answer."""
    if spec.snapshot:  # Code is full of equations that are not meant to hold.
        return []
    author = next((thought.model for thought in reversed(path) if thought.model), None)
    model = next((model for model in spec.models if model.name == author), spec.models[0])
    wrong = corrections(spec.problem, answer.text, model.profile)
    return [f"In the answer, {correction}." for correction in wrong[:3]]


def _before_and_after(store: ObjectStore, old: str, new: str) -> dict[str, dict[str, int]]:
    """Measure the size and complexity of the files that changed."""

    def totals(tree: str) -> dict[str, int]:
        texts = {p: source.decode(store.read(tree, p) or b"") for p in store.changed(old, new)}
        each = [measure(path, text) for path, text in texts.items()]
        return {"lines": sum(m.lines for m in each), "complexity": sum(m.complexity for m in each)}

    return {"before": totals(old), "after": totals(new)}


def store_result(journal: Journal, result: Result) -> None:
    journal.set_fact("result", result.model_dump(exclude={"thoughts"}))


def result_so_far(folder: RunFolder, journal: Journal, spec: RunSpec) -> Result:
    """Return the stored result or, for a run that has none, its best so far."""
    unfinished = Ending("cancelled", note="This run was killed, or is still running.")
    return stored_result(journal) or conclude(folder, journal, spec, None, unfinished)


def read_result(folder: RunFolder) -> tuple[Result, float]:
    """Return the result, and the run's seconds."""
    with closing(folder.journal(write=False)) as journal:
        return result_so_far(folder, journal, RunSpec.read(journal)), journal.fact("elapsed") or 0


def stored_result(journal: Journal) -> Result | None:
    """Return the result, or None if the run is still running or was killed."""
    stored = journal.fact("result")
    return Result.model_validate(stored | {"thoughts": journal.thoughts()}) if stored else None


def worth_retrying(journal: Journal, *, new_limits: bool = False) -> list[str]:
    """Return the failures that stopped the run. One that it got past is replayed as it was."""
    ended, always = stored_result(journal), INTERRUPTIONS + REFUSALS * new_limits
    if ended and ended.stop_reason == "finished":
        return always
    refused = ended and ended.error and ended.error.kind == "config"
    return always + ERRORS + ["config"] * bool(refused)
