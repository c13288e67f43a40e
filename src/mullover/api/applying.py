"""Applying a stored run's patch to the user's files."""

from contextlib import closing
from pathlib import Path

from mullover.api.outcome import read_result
from mullover.api.spec import RunSpec
from mullover.runtime.runs import RunFolder
from mullover.workspace.apply import Conflict, apply_changes


def apply(run_id: str, *, force: bool = False, dry_run: bool = False) -> list[Path]:
    """Merge a run's patch into the files that it was made for. Return those that change."""
    folder = RunFolder.find(run_id)
    result, _ = read_result(folder)
    with closing(folder.journal(write=False)) as journal:
        snapshot = RunSpec.read(journal).snapshot
    if not (result.patch and snapshot):
        raise Conflict(f"Run {run_id} has no patch. Name another run, or start a new one.")
    if result.verification != "verified" and not force:
        raise Conflict(f"The patch of run {run_id} is not verified. Add --force to apply it.")
    store, root = folder.store(), snapshot.root
    tree = store.patched(snapshot.tree, result.patch)
    return [root / p for p in apply_changes(store, root, snapshot.tree, tree, dry_run=dry_run)]
