"""The command `apply`."""

import json
import os

from mullover import api
from mullover.api import applying
from mullover.cli.output import ANSWERED, Output
from mullover.core.text import printable


async def apply(output: Output, force: bool, dry_run: bool, run: str | None = None) -> int:
    run = run or api.latest()
    files = applying.apply(run, force=force, dry_run=dry_run)
    if output.json:
        print(json.dumps({"run_id": run, "files": list(map(str, files)), "dry_run": dry_run}))
    elif not output.quiet:
        verb = "Would change" if dry_run else "Changed"
        lines = [f"{verb} {os.path.relpath(file)}" for file in files]
        print(printable("\n".join(lines) or "The patch is in place already."))
    return ANSWERED
