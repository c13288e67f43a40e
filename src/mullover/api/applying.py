"""Applying a stored run's patch to the user's files, and committing it."""

import os
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from mullover.api.commit_message import commit_message
from mullover.api.outcome import result_so_far
from mullover.api.spec import RunSpec
from mullover.core.errors import ConfigError, MulloverError
from mullover.core.text import some_of
from mullover.runtime.runs import RunFolder, home
from mullover.workspace.apply import Conflict, changes_between, changing, plan_writes, written
from mullover.workspace.committing import PlannedCommit, plan_commit
from mullover.workspace.documents import as_path
from mullover.workspace.drift import drifted
from mullover.workspace.snapshot import Snapshot, work_tree
from mullover.workspace.store import ObjectStore


@dataclass(frozen=True)
class Applied:
    """What `apply_patch` did or, in a dry run, would do."""

    folder: Path
    files: list[Path]
    """Those that change: none, if the patch was in place already."""
    warnings: list[str]
    subject: str | None = None
    """Of the commit. None if none was asked for, or HEAD holds the patch already."""
    branch: str | None = None
    commit: str | None = None


def apply(run_id: str, *, force: bool = False, dry_run: bool = False) -> list[Path]:
    """Merge a run's patch into the files that it was made for. Return those that change."""
    # mullover itself calls `apply_patch`. This is the released form of it.
    return apply_patch(run_id, force=force, dry_run=dry_run).files


def apply_patch(
    run_id: str,
    *,
    force: bool = False,
    dry_run: bool = False,
    commit: bool = False,
    branch: str | None = None,
    repo: str | Path | None = None,
) -> Applied:
    """Merge a run's patch into the files, and commit it if asked: whole or not at all."""
    folder = RunFolder.find(run_id)
    with closing(folder.journal(write=False)) as journal:
        spec = RunSpec.read(journal)
        result = result_so_far(folder, journal, spec)
    if not (result.patch and (snapshot := spec.snapshot)):
        raise Conflict(f"Run {run_id} has no patch. Name another run, or start a new one.")
    if spec.patched:
        raise Conflict(f"Run {run_id} only verified a diff. Name a run that made a patch.")
    if result.verification != "verified" and not force:
        raise Conflict(f"The patch of run {run_id} is not verified. Add --force to apply it.")

    store = folder.store()
    root, tree = _destination(store, snapshot, repo), store.patched(snapshot.tree, result.patch)
    patch = changes_between(store, snapshot.tree, tree)
    planned = plan_commit(store, root, patch, branch) if commit or branch is not None else None
    writes = plan_writes(store, root, patch)
    message = commit_message(result, spec, patch) if planned and planned.files else None
    with nullcontext() if dry_run else written(root, writes):
        made = planned.make(message) if planned and message and not dry_run else None

    warnings = [f"Doubt ({doubt.kind}): {doubt.text}" for doubt in result.doubts]
    if result.verification == "verified":
        warnings += _uncovered(store, root, snapshot.tree, tree, planned if made else None)
    files = [root / path for path in changing(writes)]
    if not (planned and message):
        return Applied(root, files, warnings)
    if not (branch := branch or planned.checkout.branch):
        warnings.append("HEAD is detached, so no branch holds the commit. See `git switch -c`.")
    return Applied(root, files, warnings, message.partition("\n")[0], branch or None, made)


def _destination(store: ObjectStore, snapshot: Snapshot, repo: str | Path | None) -> Path:
    """Return the folder that stands for the snapshot's root."""
    if repo is None:
        if not snapshot.root.is_dir():
            raise ConfigError(
                f"The run was made in {snapshot.root}, which is gone. Name a copy with --repo."
            )
        return snapshot.root
    if not str(repo) or not (named := as_path(repo).resolve()).is_dir():
        raise ConfigError(f"--repo {repo}: there is no such folder.")

    def files_in_common(folder: Path) -> int:
        return sum(os.path.lexists(folder / path) for path in store.files(snapshot.tree))

    # It may be a folder inside the copy, and the copy may lie inside a larger repository.
    top = work_tree(named) or named
    root = max((f for f in (named, *named.parents) if f.is_relative_to(top)), key=files_in_common)
    if store.files(snapshot.tree) and not files_in_common(root):
        raise ConfigError(f"--repo {repo} has none of the files of {snapshot.root}. Name a copy.")
    return root


def _uncovered(
    store: ObjectStore, root: Path, base: str, tree: str, committed: PlannedCommit | None
) -> Iterator[str]:
    """Yield a warning for each way in which the outcome is not what was verified."""
    try:
        changed = drifted(store, root, base, tree, home=home())
    except MulloverError as error:
        yield f"The verdict may no longer cover these files, as they cannot be compared. {error}"
        return
    if changed:
        yield (
            f"The verdict no longer covers these files: {some_of(changed)} changed since the run. "
            "Run your check again."
        )
    if committed:
        checkout = committed.checkout
        left = (checkout.top / path for path in checkout.uncommitted())
        paths = {path.relative_to(root).as_posix() for path in left if path.is_relative_to(root)}
        # What was neither verified nor deleted, such as an untracked key, is of no account.
        seen = [p for p in paths if store.mode(tree, p) or not os.path.lexists(root / p)]
        if left_out := sorted(set(seen).difference(changed)):
            yield (
                f"The patch was verified with your uncommitted work in {some_of(left_out)}, "
                "which the commit leaves out."
            )
