"""A probe: a command whose outcome a model predicts, so that code can grade its cause."""

from functools import partial
from typing import Annotated

from pydantic import Field, StrictStr

from mullover.context import Context
from mullover.context.job import Job
from mullover.context.output import Hint, Reply, Text
from mullover.core.thought import Evidence, Link, Thought
from mullover.repair.commands import CommandOutput, run_command
from mullover.verification.broken_code import failing_on_load
from mullover.verification.own_errors import own_error

_CONFIRMED, _OPEN, _REFUTED = 0.9, 0.5, 0.0


class Cause(Reply):
    cause: Annotated[StrictStr, Field(pattern=r"\S")]
    prints: Text = ""
    """Text that the command prints if the cause is real."""
    exits: Annotated[Text, Hint(type=["integer", "null"])] = ""
    """Its exit status in that case."""
    command: Text = ""

    def predicts(self, seen: CommandOutput) -> bool:
        return self.prints in seen.output and self.exits in ("", str(seen.exit_status))


async def run(ctx: Context, parent: Thought, cause: Cause, tree: str) -> Thought:
    """Run the probe, and record it. Its score is 0 if it refutes the cause."""
    if "\0" in cause.command or not (cause.command and (cause.prints or cause.exits)):
        return ctx.assess(parent, _OPEN, "check", "it came with no probe, or no prediction")

    async def output_on(where: str) -> CommandOutput:
        perform = partial(run_command, ctx.job, where, cause.command)
        return await ctx.call("probe", [where, cause.command], perform, CommandOutput)

    seen = await output_on(tree)
    if seen.exit_status is None or own_error(seen.output, None, ctx.job.code.store.files(tree)):
        score, reason = _OPEN, "the probe itself failed, so it shows nothing"
    elif seen == await output_on(_without_the_code(ctx.job, tree)):
        score, reason = _OPEN, "the probe runs none of the suspected code, so it shows nothing"
    elif cause.predicts(seen):
        score, reason = _CONFIRMED, "the probe gave what was predicted"
    else:
        score, reason = _REFUTED, "the probe did not give what was predicted"

    relation = "refutes" if score == _REFUTED else "supports"
    probe = ctx.add(
        parent,
        "probe",
        f"{reason.capitalize()}. It printed:\n{seen.text or '(nothing)'}",
        links=() if score == _OPEN else (Link(relation=relation, target=parent.id),),
        evidence=(Evidence(kind="probe", source=cause.command, text=seen.text),),
    )
    ctx.assess(parent, score, "check", reason)
    return ctx.assess(probe, score, "check", reason)


def _without_the_code(job: Job, tree: str) -> str:
    paths = {suspect.path for suspect in job.failure.localization.suspects}
    return failing_on_load(job.code.store, tree, paths)
