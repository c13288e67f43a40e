"""Asking a model for a test that fails because of the symptom."""

from typing import Annotated, NamedTuple

from pydantic import AfterValidator, StrictStr

from mullover.context import Context
from mullover.context.output import Reply
from mullover.core.check import CheckSpec
from mullover.core.thought import Evidence, Thought
from mullover.repair.reproducer import spec_of_test
from mullover.tasks.templates import prompts_beside
from mullover.verification import is_test
from mullover.workspace.edits import Edit, apply_edits

_prompt = prompts_beside(__file__)


def _filled_in(text: str) -> str:
    if not text:
        raise ValueError(text)
    return text.replace("\0", "")


_Required = Annotated[StrictStr, AfterValidator(_filled_in)]


class ReproductionReply(Reply, title="test"):
    feedback = "Fill in all of the keys path, content, command."

    path: _Required
    content: _Required
    command: _Required


class Reproduction(NamedTuple):
    tree: str
    """The code with the test added."""
    check: CheckSpec
    evidence: Evidence
    model: str


async def write_test(ctx: Context, problem: Thought, feedback: str) -> Reproduction:
    """Ask for the test. `feedback` says what was wrong with the last one."""
    store, snapshot = ctx.job.code.store, ctx.job.code.snapshot
    base = problem.snapshot or snapshot.tree
    tests = [path for path in store.files(base) if is_test(path)][:5]
    question = _prompt("reproduce", tests=tests, subfolder=snapshot.subfolder, feedback=feedback)
    reply = await ctx.ask(problem, question, ReproductionReply)
    test = reply.value
    return Reproduction(
        apply_edits(store, snapshot, base, [Edit(test.path, "", test.content)]),
        spec_of_test(ctx.job, test.command, test.path),
        Evidence(kind="test", source=test.path, text=test.content),
        reply.model,
    )
