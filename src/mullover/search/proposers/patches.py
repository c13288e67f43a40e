"""From edits to a checked thought, whoever wrote them."""

from collections.abc import Iterable
from typing import Any

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.selection import verdict_of
from mullover.core.text import shorten
from mullover.core.thought import Link, Thought
from mullover.runtime.pool import ModelRef
from mullover.tasks.definition import Step
from mullover.workspace.edits import Edit, EditError

_FAILED = 0.1  # above the dead, so that it can be revised, and below any cause not yet tried


def base_tree(ctx: Context, parent: Thought) -> str:
    """The tree to work on: a failed patch stays only if it mended something."""
    for thought in reversed(ctx.lineage(parent)):
        verdict = verdict_of(thought)
        if thought.snapshot and (thought.kind == "problem" or (verdict and verdict.progress)):
            return thought.snapshot
    return ctx.job.code.snapshot.tree


def edited(job: Job, tree: str, edits: Iterable[Edit]) -> str:
    changed = job.code.edit(tree, edits)
    if changed in (tree, job.case.tree):
        raise EditError("That changes nothing.")
    return changed


async def submit(
    ctx: Context, parent: Thought, step: Step, text: str, tree: str, **fields: Any
) -> Thought:
    """Record a patch, with what the check makes of it."""
    job = ctx.job
    evidence = job.code.cite_changes(job.case.tree or tree, tree)
    links = (Link(relation="revises", target=parent.id),) if verdict_of(parent) else ()
    fields |= {"snapshot": tree, "evidence": evidence, "links": links}
    text = text or "A change to " + ", ".join(citation.source for citation in evidence)
    if not job.case.check:
        return ctx.add(parent, step.name, text, **fields)
    verdict = await job.code.verify(ctx, job.case, tree)
    thought = ctx.add(parent, step.name, text, data={"verdict": verdict.model_dump()}, **fields)
    score = 1 if verdict.verified else _FAILED + (0.9 - _FAILED) * verdict.progress
    return ctx.assess(thought, score, "check", verdict.reason)


def dead_end(ctx: Context, parent: Thought, step: Step, seat: ModelRef, why: Exception) -> Thought:
    """A reply that gave nothing to work with. It is kept, to show what the run paid for."""
    thought = ctx.add(parent, step.name, f"(No usable reply. {why})", model=seat.name)
    return ctx.assess(thought, 0, "check", str(why))


def diff(job: Job, thought: Thought) -> str:
    """A thought's change to the code, for a prompt."""
    base = job.case.tree or job.code.snapshot.tree
    lines = job.code.store.diff(base, thought.snapshot or base).split("\n")
    telling = (line for line in lines if not line.startswith(("diff --git ", "index ", "--- a/")))
    return shorten("\n".join(telling), 1500 if job.small else 6000)


def revision_note(ctx: Context, parent: Thought) -> str:
    """What to tell the model of the last patch on its line, if that failed."""
    last = next(filter(verdict_of, reversed(ctx.trajectory(parent).path)), parent)
    verdict = verdict_of(last)
    if not verdict or verdict.verified:
        return ""
    return ctx.prompt(
        "revise",
        diff=diff(ctx.job, last),
        reason=verdict.reason,
        feedback=shorten(verdict.feedback, 3000),
        kept=base_tree(ctx, parent) == last.snapshot,
    )
