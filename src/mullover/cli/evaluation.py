"""The command `eval`."""

import asyncio
import os
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, cast

from mullover import config
from mullover.api.options import Options
from mullover.cli.output import ANSWERED, INTERRUPTED, UNANSWERED, Output, status_of
from mullover.cli.progress import Bar
from mullover.core.errors import ConfigError, StoreError
from mullover.core.result import StopReason
from mullover.evaluation import exports, plot, tables
from mullover.evaluation.arms import arms
from mullover.evaluation.columns import Columns
from mullover.evaluation.problems import ProblemSet
from mullover.evaluation.session import EvaluationSession
from mullover.evaluation.store import Store, name_for
from mullover.evaluation.summary import EvaluationSummary, summarise
from mullover.report import plain
from mullover.report.tracebacks import record_failure
from mullover.workspace.documents import as_path

_AGAIN = "To go on, give the same command again"
_ENDINGS: dict[StopReason, tuple[int, str]] = {
    "finished": (ANSWERED, "--csv FILE lists each trial with its run, for: mullover show RUN"),
    "budget": (UNANSWERED, f"The budget ran out. {_AGAIN}, with a higher limit."),
    "deadline": (UNANSWERED, f"The time ran out. {_AGAIN}."),
    "cancelled": (INTERRUPTED, f"{_AGAIN}."),
}


async def evaluate(
    output: Output, file: str | None = None, name: str | None = None, **flags: Any
) -> int:
    source = as_path(file) if file else None
    csv, image = (_writable(flag, flags.pop(flag, None), source) for flag in ("csv", "plot"))
    if image:
        plot.require(image)
    if not source:
        if not name or flags:
            raise ConfigError("Give a file of problems. To see stored results, give only --name.")
        with closing(Store(name, write=False)) as store:
            if not store.size:
                raise ConfigError(f"Evaluation {name} never began. Give its file of problems.")
            _present(output, store, summarise(store, None), csv, image)
        return ANSWERED

    roles = {role: flags.pop(f"{role}_column", None) for role in ("question", "answer")}
    columns = Columns({role: one for role, one in roles.items() if one}, checked="check" in flags)
    if (mark := flags.pop("decimal_mark", None)) not in (None, ".", ","):
        raise ConfigError(f"--decimal-mark {mark}: give a point or a comma.")
    problems = islice(ProblemSet(source, columns, mark), flags.pop("first", None))
    budget, jobs, ray = config.take_budget(flags), flags.pop("jobs", None), flags.pop("ray", None)
    axes = {axis: flags.pop(axis, ()) for axis in ("techniques", "models", "efforts", "budgets")}
    if (grader := flags.pop("grader", None)) is not None and not grader.strip():
        raise ConfigError("--grader is empty. Name a model, as for -m.")
    bar = Bar(output)
    session = EvaluationSession(arms(cast(Options, flags), **axes), budget, bar, jobs, ray, grader)

    with closing(Store(name or name_for(source), write=True)) as store:
        ended: StopReason = "error"
        failure = None
        try:
            ended = await session.execute(store, problems, output.warn)
        except asyncio.CancelledError:
            ended = "cancelled"
        except Exception as error:
            if isinstance(error, ConfigError | StoreError) or not store.size:
                raise
            failure = record_failure(error)
        finally:
            bar.close()
        _present(output, store, summarise(store, ended, failure), csv, image)
    if failure:
        output.print_error(f"{failure.message} {_AGAIN}.")
        return status_of(failure)
    status, advice = _ENDINGS[ended]
    output.note(advice)
    return status


def _present(
    output: Output,
    store: Store,
    summary: EvaluationSummary,
    csv: Path | None,
    image: Path | None,
) -> None:
    # The files come first, so that they are written even if a pipe closes early.
    try:
        if csv:
            exports.write_csv(store, csv)
        if image:
            points = [
                plot.Point(arm.name, arm.tokens_each, arm.accuracy, *arm.interval)
                for arm in summary.arms
                if arm.accuracy is not None
            ]
            plot.draw(points, image, summary.name)
    except OSError as error:
        cure = f"The results are kept: mullover eval --name {summary.name}"
        raise ConfigError(f"Cannot write {error.filename}: {error.strerror}. {cure}") from None
    if output.json:
        exports.write_json(store, summary, sys.stdout)
    else:
        output.note("")
        print(tables.report(summary), flush=True)
    output.note(f"\nSpent: {plain.cost(summary.usage)}")


def _writable(flag: str, name: str | None, source: Path | None) -> Path | None:
    if not name:
        return None
    path = as_path(name)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ConfigError(f"--{flag} {name}: name a file in a folder that you can write to.")
    if source and path.exists() and source.exists() and path.samefile(source):
        raise ConfigError(f"--{flag} {name} would overwrite the problems. Name another file.")
    return path
