"""The commands and their flags. Each hands straight over to `actions`."""

from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from mullover.cli import flags

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mullover {version('mullover')}")
        raise typer.Exit


@app.callback()
def mullover(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Follow several lines of thought, test each, and return the answer with its evidence.

    mullover debug "totals are off by a cent" --check "pytest -q"
    """


class _WithSettings(TyperCommand):
    """Lists the keys of `-o`. They live with the techniques, which load only if this is shown."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from mullover.techniques.tuning import options

        with formatter.section("Settings for -o"):
            formatter.write_dl(list(options().items()))


_task = partial(app.command, cls=_WithSettings)


@_task("design", help="Design a system, from its requirements to the order of work.")
@_task("refactor", help="Improve code's structure and, with --check, prove that it still works.")
@_task("debug", help="Find a bug's cause and, with --check, a patch that passes.")
@_task("solve", help="Work on any problem. The task and the technique are chosen unless given.")
def solve(
    context: typer.Context,
    problem: flags.Problem,
    repo: flags.Repo = None,
    files: flags.Files = None,
    task: flags.TaskName = None,
    check: flags.Check = None,
    confirm: flags.Confirm = None,
    setup: flags.Setup = None,
    targets: flags.Targets = None,
    junit: flags.Junit = None,
    repeat: flags.Repeat = None,
    check_timeout: flags.CheckTimeout = None,
    env: flags.Env = None,
    mounts: flags.Mounts = None,
    protect: flags.Protect = None,
    allow_test_edits: flags.AllowTestEdits = False,
    models: flags.Models = None,
    claude: flags.Claude = False,
    codex: flags.Codex = False,
    subagents: flags.Subagents = None,
    ratio: flags.Ratio = None,
    judge: flags.Judge = None,
    technique: flags.Technique = None,
    effort: flags.Effort = None,
    seed: flags.Seed = None,
    options: flags.Settings = None,
    save_task: flags.SaveTask = None,
    algorithm: flags.Algorithm = None,
    n_generate: flags.NGenerate = None,
    n_evaluate: flags.NEvaluate = None,
    n_select: flags.NSelect = None,
    max_depth: flags.MaxDepth = None,
    method_generate: flags.MethodGenerate = None,
    method_evaluate: flags.MethodEvaluate = None,
    method_select: flags.MethodSelect = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    max_calls: flags.MaxCalls = None,
    max_time: flags.MaxTime = None,
    concurrency: flags.Concurrency = None,
    request_timeout: flags.RequestTimeout = None,
    sandbox: flags.Sandbox = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> int:
    return _act("solve", context, command=context.info_name)


@_task("eval")
def evaluate(
    context: typer.Context,
    file: flags.Problems = None,
    question_column: flags.QuestionColumn = None,
    answer_column: flags.AnswerColumn = None,
    decimal_mark: flags.DecimalMark = None,
    first: flags.First = None,
    name: flags.Name = None,
    techniques: flags.Techniques = None,
    models: flags.Teams = None,
    efforts: flags.Efforts = None,
    budgets: flags.Budgets = None,
    max_cost: flags.AllCost = None,
    max_tokens: flags.AllOthers = None,
    max_calls: flags.AllOthers = None,
    max_time: flags.AllTime = None,
    jobs: flags.Jobs = None,
    ray: flags.Ray = None,
    csv: flags.Csv = None,
    plot: flags.Plot = None,
    repo: flags.Repo = None,
    task: flags.TaskName = None,
    check: flags.Check = None,
    confirm: flags.Confirm = None,
    setup: flags.Setup = None,
    junit: flags.Junit = None,
    repeat: flags.Repeat = None,
    check_timeout: flags.CheckTimeout = None,
    env: flags.Env = None,
    mounts: flags.Mounts = None,
    protect: flags.Protect = None,
    ratio: flags.Ratio = None,
    judge: flags.Judge = None,
    seed: flags.Seed = None,
    options: flags.Settings = None,
    algorithm: flags.Algorithm = None,
    n_generate: flags.NGenerate = None,
    n_evaluate: flags.NEvaluate = None,
    n_select: flags.NSelect = None,
    max_depth: flags.MaxDepth = None,
    method_generate: flags.MethodGenerate = None,
    method_evaluate: flags.MethodEvaluate = None,
    method_select: flags.MethodSelect = None,
    concurrency: flags.Concurrency = None,
    request_timeout: flags.RequestTimeout = None,
    sandbox: flags.Sandbox = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> int:
    """Compare techniques, models and budgets on a file of problems."""
    return _act("eval", context)


@app.command()
def runs(
    context: typer.Context,
    remove_older_than: flags.RemoveOlderThan = None,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
) -> int:
    """List the stored runs, or remove old ones."""
    return _act("runs", context)


@app.command()
def show(
    context: typer.Context,
    run: flags.Run = None,
    thought: flags.ThoughtId = None,
    patch: flags.Patch = False,
    markdown: flags.Markdown = False,
    mermaid: flags.Mermaid = False,
    html: flags.Html = None,
    json: flags.Json = False,
) -> int:
    """Show a run's reasoning: as a tree, or as a report to send."""
    return _act("show", context)


@app.command()
def resume(
    context: typer.Context,
    run: flags.Run = None,
    models: flags.Models = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    max_calls: flags.MaxCalls = None,
    max_time: flags.MaxTime = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> int:
    """Go on with a run, optionally with higher limits."""
    return _act("resume", context)


@app.command()
def replay(
    context: typer.Context,
    run: flags.Run = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> int:
    """Run a stored run again, offline and at no cost."""
    return _act("replay", context)


@app.command()
def apply(
    context: typer.Context,
    run: flags.Run = None,
    force: flags.Force = False,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> int:
    """Apply a run's patch to your files, whole or not at all."""
    return _act("apply", context)


@app.command()
def doctor(
    context: typer.Context,
    repo: flags.Repo = None,
    check: flags.Check = None,
    setup: flags.Setup = None,
    targets: flags.Targets = None,
    junit: flags.Junit = None,
    repeat: flags.Repeat = None,
    check_timeout: flags.CheckTimeout = None,
    env: flags.Env = None,
    mounts: flags.Mounts = None,
    sandbox: flags.Sandbox = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> int:
    """Say what is set up or, with --check, what the check sees."""
    return _act("doctor", context)


@app.command()
def mcp(models: flags.Models = None) -> int:
    """Serve the Model Context Protocol on standard input and output."""
    from mullover.mcp.server import serve

    return serve(models)


@app.command()
def setup(context: typer.Context, agent: flags.AgentName) -> int:
    """Give Claude Code or Codex mullover's tools, and the skill /tot."""
    return _act("setup", context, json=False)


def _act(name: str, context: typer.Context, **more: object) -> int:
    from mullover.cli import actions

    return actions.perform(name, {**context.params, **more})
