"""Running a model's shell command on a tree of the project."""

from mullover.context.job import Job
from mullover.core.frozen import Frozen
from mullover.core.text import shorten
from mullover.workspace.secrets import without_secrets

_SECONDS = 60
_OUTPUT = 4000  # characters


class CommandOutput(Frozen):
    exit_status: int | None
    """None if it was ended at a limit."""
    output: str
    text: str
    """The output and the exit status, as a model reads them."""


async def run_command(job: Job, tree: str, command: str) -> CommandOutput:
    """Run it after the check's `--setup`, on a copy with the history but no secret files."""
    code, failure = job.code, job.failure
    checked = failure.suite or failure
    setup = checked.check and checked.check.setup
    script = f"( {setup}\n) >/dev/null 2>&1\n{command}" if setup else command
    timeout = max(_SECONDS, checked.baseline.timeout if checked.baseline else 0)
    tree = without_secrets(code.store, code.snapshot.tree, tree)
    run = await (await code.runner()).run(tree, script, timeout=timeout, history=True)
    output = shorten(run.output.strip(), _OUTPUT)
    ending = f"ended at the {run.limit} limit" if run.limit else f"exit {run.exit_status}"
    text = output if run.exit_status == 0 else f"{output}\n({ending})".strip()
    return CommandOutput(exit_status=run.exit_status, output=output, text=text)
