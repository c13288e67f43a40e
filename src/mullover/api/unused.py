"""Warnings of what the caller gave, and the run will not use."""

from collections.abc import Iterator, Sequence

from mullover.api.dependencies import RunDependencies
from mullover.api.spec import RunSpec
from mullover.tasks.task import Task
from mullover.tasks.verifier import TaskVerifier
from mullover.techniques.tree import Tree


def unused(spec: RunSpec, dependencies: RunDependencies, tasks: Sequence[Task]) -> Iterator[str]:
    possible = (spec.technique, *(spec.triage.routes.values() if spec.triage else ()))
    if spec.escalations and "repair" not in possible and not spec.requirements.checks_answer:
        yield f"--escalate does nothing under {spec.technique}."
    if spec.subagents and not any(name.startswith("claude-code") for name in spec.specs):
        yield "--subagents is for claude-code. For any model, use --technique delegate."
    own = dependencies.technique
    has_tree = _has_tree(own) if own else "tree" in spec.versions
    if not has_tree and any(TaskVerifier(task).can_decide for task in tasks):
        yield (
            f"Only the technique tree asks Task.check, so under {spec.technique} it does not test "
            "the answer. Use tree, or pass `verifier`, which every technique asks."
        )


def _has_tree(technique: object) -> bool:
    inner = getattr(technique, "of", None)
    return isinstance(technique, Tree) or technique == "tree" or bool(inner and _has_tree(inner))
