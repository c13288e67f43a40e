"""Stored runs: listing them, opening one for the views, and removing old ones."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache

from mullover.api.outcome import result_so_far
from mullover.api.spec import RunSpec
from mullover.core.budget import tally
from mullover.core.errors import StoreError
from mullover.core.text import storable
from mullover.report.run_view import CallView, RunSummary, RunView
from mullover.runtime.journal import Journal
from mullover.runtime.runs import RunFolder
from mullover.workspace.worktree import remove


def run_view(run_id: str) -> RunView:
    """Read a run in one pass over its journal, so that the view of an active run is consistent."""
    folder = RunFolder.find(run_id)
    running = folder.is_running  # asked first, or a run that ends just now would look killed
    with _opened(folder) as (journal, spec):
        base = spec.snapshot and spec.snapshot.tree
        return RunView(
            summary=_summary(folder, journal, spec, running),
            result=result_so_far(folder, journal, spec),
            budget=spec.budget,
            seconds=journal.fact("elapsed") or 0,
            calls=CallView.all(journal),
            assessments=journal.assessments(),
            diff=cache(lambda tree: folder.store().diff(base, tree) if base else ""),
        )


def summaries() -> list[RunSummary]:
    """Summarise every stored run, newest first."""
    return list(map(_summary_or_status, RunFolder.all()))


def remove_older_than(days: float, *, dry_run: bool) -> list[RunSummary]:
    """Remove old runs, except those that are running, and return their summaries."""
    now, removed = datetime.now(UTC), []
    for folder in (*RunFolder.all(), *RunFolder.without_journal()):
        if (now - folder.started) / timedelta(days=1) > days and not folder.is_running:
            removed.append(_summary_or_status(folder))
            try:
                if not dry_run:
                    remove(folder.path)
            except OSError as error:
                raise StoreError(
                    f"Cannot remove {folder.path}: {error.strerror or error}. Remove it by hand."
                ) from None
    return removed


@contextmanager
def _opened(folder: RunFolder) -> Iterator[tuple[Journal, RunSpec]]:
    with closing(folder.journal(write=False)) as journal:
        try:
            yield journal, RunSpec.read(journal)
        except (ValueError, LookupError):
            raise StoreError(
                f"Run {folder.id} is damaged, or in a format that this release does not know. "
                "Name another run; `mullover runs` lists them."
            ) from None


def _summary_or_status(folder: RunFolder) -> RunSummary:
    running = folder.is_running
    try:
        with _opened(folder) as (journal, spec):
            return _summary(folder, journal, spec, running)
    except StoreError:
        status = "running" if running else "unreadable"
        return RunSummary(run_id=folder.id, started=folder.started, status=status)


def _summary(folder: RunFolder, journal: Journal, spec: RunSpec, running: bool) -> RunSummary:
    result, usage = journal.fact("result") or {}, tally(journal.charges())
    return RunSummary(
        run_id=folder.id,
        started=folder.started,
        status=result.get("stop_reason") or ("running" if running else "killed"),
        repository=folder.repository and storable(str(folder.repository)),
        problem=spec.problem,
        task=spec.task_name,
        technique=spec.technique,
        verification=result.get("verification"),
        doubts=len(result.get("doubts", ())),
        calls=usage.calls,
        cost_usd=usage.cost_usd,
    )
