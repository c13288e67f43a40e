"""From edits to a thought with a verdict, whoever wrote them."""

from collections.abc import Iterable
from typing import Any

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.selection import doubts_of
from mullover.core.check import Verdict
from mullover.core.text import shorten
from mullover.core.thought import PROBLEM_KINDS, Evidence, Link, Thought, verdict_data, verdict_of
from mullover.repair.auditing import AuditedPatch, Auditor, checks_of
from mullover.repair.checking import require_unprotected
from mullover.repair.citations import cite_changes
from mullover.tasks.definition import Step
from mullover.verification.verifier import Candidate
from mullover.workspace.edits import Edit, EditError, apply_edits

_FAILED = 0.1  # above 0, so that it can be revised, and below any cause not yet tried
_DOUBTED = 0.95


def step_of(job: Job) -> Step:
    assert job.definition.patch_step, "a task is given one whenever there is a check"
    return job.definition.patch_step


def base_tree(ctx: Context, parent: Thought) -> str:
    """Return the tree to work on. A failed patch stays only if it fixed something."""
    for thought in reversed(ctx.lineage(parent)):
        verdict = verdict_of(thought)
        if thought.snapshot and (thought.kind == "problem" or (verdict and verdict.progress)):
            return thought.snapshot
    return ctx.job.code.snapshot.tree


def edited(ctx: Context, tree: str, edits: Iterable[Edit]) -> str:
    job = ctx.job
    changed = apply_edits(job.code.store, job.code.snapshot, tree, edits)
    if changed in (tree, job.failure.tree):
        raise EditError("That changes nothing.")
    require_unprotected(job, changed, ctx.warn)
    return changed


async def submit(
    ctx: Context, parent: Thought, step: Step, text: str, tree: str, **fields: Any
) -> Thought:
    """Verify and audit a patch, and record it with its verdict."""
    if verdict := await _verify(ctx, tree):
        problem = next(t for t in reversed(ctx.lineage(parent)) if t.kind in PROBLEM_KINDS)
        auditor, checks = Auditor(problem, fields.get("model")), checks_of(ctx.job)
        tree, verdict = await auditor.audit(ctx, AuditedPatch(tree, verdict), checks, _verify)
    return record(ctx, parent, step, text, tree, verdict, **fields)


async def _verify(ctx: Context, tree: str) -> Verdict | None:
    return await ctx.verify(Candidate(tree=tree))


def record(
    ctx: Context,
    parent: Thought,
    step: Step,
    text: str,
    tree: str,
    verdict: Verdict | None,
    evidence: tuple[Evidence, ...] = (),
    **fields: Any,
) -> Thought:
    cited = cite_changes(ctx.job.code, ctx.job.failure.tree or tree, tree)
    links = (Link(relation="revises", target=parent.id),) if verdict_of(parent) else ()
    fields |= {"snapshot": tree, "evidence": (*cited, *evidence), "links": links}
    text = text or f"A change to {', '.join(c.source for c in cited) or 'the files'}."
    if not verdict:
        return ctx.add(parent, step.name, text, **fields)

    thought = ctx.add(parent, step.name, text, data=verdict_data(verdict), **fields)
    if doubts := doubts_of(thought):
        return ctx.assess(thought, _DOUBTED, "check", f"passes, but doubted. {doubts[0].text}")
    score = 1 if verdict.verified else _FAILED + (0.9 - _FAILED) * verdict.progress
    return ctx.assess(thought, score, "check", verdict.reason)


def changed_lines(job: Job, base: str | None, thought: Thought) -> str:
    """Return a thought's change to `base`, with no lines of context."""
    assert base
    lines = job.code.store.diff(base, thought.snapshot or base).split("\n")
    return "\n".join(line for line in lines if line[:1] in ("+", "-") and line[:4] != "--- ")


def diff(job: Job, thought: Thought) -> str:
    """Return a thought's change to the code, for a prompt."""
    base = job.failure.tree or job.code.snapshot.tree
    lines = job.code.store.diff(base, thought.snapshot or base).split("\n")
    kept = (line for line in lines if not line.startswith(("diff --git ", "index ", "--- a/")))
    return shorten("\n".join(kept), max(profile.diff_size for profile in job.profiles))
