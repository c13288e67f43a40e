"""The commands, and the flags that only the command line has. `actions` implements them."""

from functools import partial
from typing import Any

from typer import Argument, Context, Exit, Option, Typer
from typer.core import TyperCommand

from mullover.cli.flags import DryRun, Json, Quiet, Run, flag, switch, with_flags
from mullover.option_schema import CONFIG, FOR_VERIFY, LIMITS, OPTIONS, allowed

# An evaluation tells its arms apart by these options alone, so it must take no others.
_FOR_EVAL = {"repo", "task", "check", "confirm", "setup", "options", *allowed(CONFIG)}
_FOR_DOCTOR = (
    *("repo", "check", "setup", "targets", "junit", "repeat", "check_timeout", "env", "mounts"),
    *("sandbox", "allow_network"),
)

app = Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mullover {version('mullover')}")
        raise Exit


@app.callback()
def mullover(
    version: bool = Option(False, "--version", help="Print the version.", callback=_print_version),
) -> None:
    """Follow several lines of thought, test each, and return the answer with its evidence.

    mullover debug "totals are off by a cent" --check "pytest -q"
    """


class _WithSettings(TyperCommand):
    """A command whose help lists the keys of `-o`. Only showing it imports the techniques."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from mullover.techniques.tuning import options

        with formatter.section("Settings for -o"):
            formatter.write_dl(list(options().items()))


_task = partial(app.command, cls=_WithSettings)


@_task("design", help="Design a system, from its requirements to the order of work.")
@_task("refactor", help="Improve code's structure and, with --check, prove that it still works.")
@_task("debug", help="Find a bug's cause and, with --check, a patch that passes.")
@_task("solve", help="Work on any problem. The task and the technique are chosen unless given.")
@with_flags(OPTIONS)
def solve(
    context: Context,
    problem: str = Argument(metavar="PROBLEM", help="In words; - reads standard input."),
    *,
    json: Json = False,
    quiet: Quiet = False,
    **_: object,
) -> int:
    return _act("solve", context, command=context.info_name)


@app.command()
@with_flags([*FOR_VERIFY, *LIMITS])
def verify(
    context: Context,
    patch: str | None = Argument(
        None, metavar="[PATCH]", help="A diff; - reads standard input. By default the work tree's."
    ),
    base: str | None = flag("REV", "The commit to compare with. Default HEAD."),
    symptom: str | None = flag("TEXT", "What the diff is meant to fix."),
    *,
    json: Json = False,
    quiet: Quiet = False,
    **_: object,
) -> int:
    """Check and audit anyone's diff. It needs no model; with -m, one tries to break it."""
    return _act("verify", context)


@_task("eval")
@with_flags(_FOR_EVAL - {"technique", "effort", "subagents"})
def evaluate(
    context: Context,
    file: str | None = Argument(None, metavar="FILE", help="As CSV, TSV, JSONL or xlsx."),
    question_column: str | None = flag("NAME", "Where it is not `question`, or a usual synonym."),
    answer_column: str | None = flag("NAME", "Where it is not `answer`, or a usual synonym."),
    decimal_mark: str | None = flag(".|,", "In the answers, where the file leaves it open."),
    grader: str | None = flag("SPEC", "A model that grades the answers that code cannot."),
    first: int | None = Option(None, metavar="N", help="Only the first so many problems.", min=1),
    name: str | None = flag("NAME", "Keeps results apart. By default the file's.", "--name"),
    techniques: list[str] | None = flag(
        "NAME", "One to compare, such as cot or vote:of=pal. Repeatable.", "--technique"
    ),
    models: list[str] | None = flag(
        "SPEC", "One to compare; a+b mixes. Repeatable.", "--model", "-m"
    ),
    efforts: list[str] | None = flag("LEVEL", "One to compare. Repeatable.", "--effort"),
    budgets: list[str] | None = flag(
        "LIMITS", "For each problem, such as calls=5,tokens=8000. Repeatable.", "--budget"
    ),
    max_cost: float | None = flag("USD", "For the whole evaluation. Default 10."),
    max_tokens: int | None = flag("N", "For the whole evaluation."),
    max_calls: int | None = flag("N", "For the whole evaluation."),
    max_time: str | None = flag("TIME", "Stop after this long, such as 8h."),
    jobs: int | None = Option(None, metavar="N", help="Problems at once on each machine.", min=1),
    ray: str | None = flag("ADDRESS", "Use this Ray cluster; local starts one."),
    csv: str | None = flag("FILE", "Write every trial, for a spreadsheet."),
    plot: str | None = flag("FILE", "Draw accuracy against tokens, as SVG, PNG or PDF."),
    *,
    json: Json = False,
    quiet: Quiet = False,
    **_: object,
) -> int:
    """Compare techniques, models and budgets on a file of problems."""
    return _act("eval", context)


@app.command()
def runs(
    context: Context,
    remove_older_than: float | None = flag("DAYS", "Remove the runs that began before that."),
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """List the stored runs, or remove old ones."""
    return _act("runs", context)


@app.command()
def show(
    context: Context,
    run: Run = None,
    thought: str | None = flag("ID", "One thought in full, with its prompt.", "--thought"),
    patch: bool = switch("--patch", "Only the patch, for git apply."),
    markdown: bool = switch("--markdown", "A report for a pull request."),
    mermaid: bool = switch("--mermaid", "The tree as a Mermaid flowchart."),
    html: str | None = flag("FILE", "Write a report as one file that needs no network."),
    json: Json = False,
) -> int:
    """Show a run's reasoning: as a tree, or as a report to send."""
    return _act("show", context)


@app.command()
@with_flags(["models", *LIMITS])
def resume(
    context: Context,
    run: Run = None,
    *,
    hint: str | None = flag("TEXT", "The next turn of a repair, even one that has finished."),
    json: Json = False,
    quiet: Quiet = False,
    **_: object,
) -> int:
    """Go on with a run, optionally with higher limits or a hint."""
    return _act("resume", context)


@app.command()
def replay(context: Context, run: Run = None, json: Json = False, quiet: Quiet = False) -> int:
    """Run a stored run again, offline and at no cost."""
    return _act("replay", context)


@app.command()
def apply(
    context: Context,
    run: Run = None,
    force: bool = switch("--force", "Apply a patch that is not verified."),
    commit: bool | None = Option(None, "--commit", help="Also commit it, and nothing else."),
    branch: str | None = flag("NAME", "Commit it on this new branch.", "--branch"),
    repo: str | None = flag("DIR", "Another copy of the project to write to."),
    dry_run: DryRun = False,
    json: Json = False,
    quiet: Quiet = False,
) -> int:
    """Apply a run's patch to your files, whole or not at all."""
    return _act("apply", context)


@app.command()
@with_flags(_FOR_DOCTOR)
def doctor(context: Context, *, json: Json = False, **_: object) -> int:
    """Say what is set up or, with --check, what the check sees."""
    return _act("doctor", context)


@app.command()
@with_flags(["models"])
def mcp(**given: Any) -> int:
    """Serve the Model Context Protocol on standard input and output."""
    from mullover.mcp.server import serve

    return serve(given["models"])


@app.command()
@with_flags(["models"])
def serve(
    context: Context,
    host: str = Option(
        "127.0.0.1", metavar="ADDRESS", help="Any but loopback needs MULLOVER_SERVE_KEY."
    ),
    port: int = Option(8000, metavar="N", help="0 takes a free one.", min=0, max=65535),
    *,
    max_cost: float | None = flag("USD", "For each request. Default 2."),
    max_tokens: int | None = flag("N", "For each request. Default 1,000,000."),
    max_calls: int | None = flag("N", "For each request. Default 200."),
    max_time: str | None = flag("TIME", "For each request, as seconds or 5m. Default 30m."),
    **_: object,
) -> int:
    """Serve the techniques to any OpenAI client, each as a model."""
    return _act("serve", context, json=False)


@app.command()
def setup(
    context: Context, agent: str = Argument(metavar="AGENT", help="claude-code or codex.")
) -> int:
    """Give Claude Code or Codex mullover's tools, and the skill /tot."""
    return _act("setup", context, json=False)


def _act(name: str, context: Context, **more: object) -> int:
    from mullover.cli import actions

    return actions.perform(name, {**context.params, **more})
