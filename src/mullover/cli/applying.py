"""The command `apply`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from mullover import api
from mullover.api.applying import Applied, apply_patch
from mullover.cli.output import ANSWERED, Output
from mullover.core.text import printable


async def apply(
    output: Output,
    force: bool,
    dry_run: bool,
    run: str | None = None,
    commit: bool = False,
    branch: str | None = None,
    repo: str | None = None,
) -> int:
    run, commit = run or api.latest(), commit or branch is not None
    done = apply_patch(run, force=force, dry_run=dry_run, commit=commit, branch=branch, repo=repo)
    warnings, is_here = done.warnings, Path.cwd().is_relative_to(done.folder)
    if not is_here and repo is None:
        elsewhere = f"The patch goes to {done.folder}, where the run was made, and not here."
        warnings = [f"{elsewhere} --repo DIR picks another copy.", *warnings]
    for warning in warnings:
        output.warn(warning)
    if output.json:
        about = {"run_id": run, "files": list(map(str, done.files)), "dry_run": dry_run}
        made = {"commit": done.commit, "branch": done.branch, "subject": done.subject}
        print(json.dumps(about | {"folder": str(done.folder), **made, "warnings": warnings}))
    elif not output.quiet:
        output.note(f"In {done.folder}:")
        lines = _lines(done, dry_run=dry_run, commit=commit, relative=is_here)
        print(printable("\n".join(lines)))
    return ANSWERED


def _lines(done: Applied, *, dry_run: bool, commit: bool, relative: bool) -> Iterator[str]:
    for file in done.files:
        verb = "Would change" if dry_run else "Changed"
        yield f"{verb} {os.path.relpath(file) if relative else file}"
    if not done.files:
        yield "The patch is in place already."
    if done.subject:
        verb = f"Committed {done.commit[:10]}" if done.commit else "Would commit"
        yield f"{verb} on {done.branch or 'a detached HEAD'}: {done.subject}"
    elif commit:
        yield "HEAD holds the patch already, so there is no commit or branch to make."
