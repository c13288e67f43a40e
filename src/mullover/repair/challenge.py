"""The challenge: a model that has seen none of the work writes tests to break a patch."""

from collections.abc import Awaitable, Callable

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.repository import FailureContext
from mullover.core.check import Audit
from mullover.core.thought import Thought
from mullover.repair.reproduction import ReproductionReply
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.verification.audit import challenge
from mullover.verification.audit.challenge import Briefing, ChallengeTests
from mullover.verification.audit.subject import Subject
from mullover.workspace.edits import Edit, EditError, apply_edits, locate

LazySubject = Callable[[], Awaitable[Subject]]
"""Starts the sandbox, so it is called only where the journal has no answer."""

_prompt = prompts_beside(__file__)


def challenger(job: Job, author: str | None) -> ModelRef | None:
    """Return a model that can write such tests: another than the author, where there is one."""
    models = [*filter(None, [job.judge]), *job.workers, *job.escalation]
    able = [
        m for m in models if m.profile.can_judge and (m not in job.escalation or m.name == author)
    ]
    return min(able, key=lambda model: model.name == author, default=None)


async def write(
    ctx: Context, problem: Thought, tree: str, subject: LazySubject, model: ModelRef
) -> ChallengeTests:
    """Ask for the tests. Raise `ParseError` if the reply holds none."""
    store, snapshot = ctx.job.code.store, ctx.job.code.snapshot

    async def brief() -> Briefing:
        return challenge.briefing(await subject())

    def parse(text: str) -> ChallengeTests:
        reply = ReproductionReply.parse(text)
        try:
            if (path := locate(store, snapshot, tree, reply.path)) in store.files(tree):
                raise EditError(f"{path} exists. Name a new file.")
            apply_edits(store, snapshot, tree, [Edit(path, "", reply.content)])
        except EditError as error:
            raise ParseError(str(error)) from None
        return ChallengeTests(path=path, content=reply.content, command=reply.command)

    ctx.progress(f"Asking {model.name} for tests to break the patch.")
    briefing = await ctx.call("challenge_briefing", tree, brief, Briefing)
    fresh = ctx.with_job(briefing="", failure=FailureContext())
    question = _prompt("challenge", briefing=briefing, subfolder=snapshot.subfolder)
    reply = await fresh.ask(problem, question, parse, model=model, schema=ReproductionReply.shape())
    return reply.value


async def run(ctx: Context, tree: str, subject: LazySubject, tests: ChallengeTests) -> Audit:
    async def perform() -> Audit:
        return await challenge.run(await subject(), tests)

    return await ctx.call("challenge", [tree, tests.model_dump()], perform, Audit)
