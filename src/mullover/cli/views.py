"""The commands `runs` and `show`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from rich.text import Text

from mullover import api
from mullover.api import archive
from mullover.cli.output import ANSWERED, Output
from mullover.cli.screen import console, write
from mullover.core.errors import ConfigError
from mullover.core.text import count, printable
from mullover.report import html, markdown, mermaid, terminal
from mullover.report.run_view import RunView
from mullover.workspace.apply import Conflict


async def runs(output: Output, dry_run: bool, remove_older_than: float | None = None) -> int:
    if remove_older_than is not None:
        if not remove_older_than >= 0:
            raise ConfigError("--remove-older-than takes a number of days, such as 30.")
        found = archive.remove_older_than(remove_older_than, dry_run=dry_run)
        note = f"{'Would remove' if dry_run else 'Removed'} {count(len(found), 'run')}."
    elif dry_run:
        raise ConfigError("--dry-run goes with --remove-older-than. Add that, or leave it out.")
    else:
        found = archive.summaries()
        note = "To see one: mullover show RUN" if found else "There are no runs yet."
    if output.json:
        print(json.dumps({"runs": [one.model_dump(mode="json") for one in found]}, indent=2))
        return ANSWERED
    if found:
        _print(terminal.listing(found, _width()))
    output.note(note)
    return ANSWERED


async def show(output: Output, run: str | None = None, **flags: str | bool) -> int:
    asked = [flag for flag, value in {**flags, "json": output.json}.items() if value is not False]
    if len(asked) > 1:
        raise ConfigError(f"--{asked[0]} and --{asked[1]} are two views. Give one at a time.")
    view = archive.run_view(run or api.latest())
    match asked:
        case ["json"]:
            print(view.result.to_json())
        case ["patch"]:
            _print_patch(view)
        case ["markdown"]:
            print(markdown.document(view))
        case ["mermaid"]:
            print(mermaid.flowchart(view.tree))
        case ["html"]:
            _write(str(flags["html"]), html.page(view))
            output.note(f"Wrote {flags['html']}. It holds the run's prompts, and the code in them.")
        case ["thought"]:
            _print([terminal.thought(view, view.thought(str(flags["thought"])))])
        case _:
            _print(terminal.run(view, _width()))
            output.note(f"\nFor one in full: mullover show {view.summary.run_id} --thought ID")
    return ANSWERED


def _print_patch(view: RunView) -> None:
    if not (patch := view.result.patch):
        raise Conflict(f"Run {view.summary.run_id} has no patch. Name another run.")
    # `git apply` needs every byte as it is, and control characters harm only a terminal.
    sys.stdout.write(printable(patch) if sys.stdout.isatty() else patch)


def _write(name: str, page: str) -> None:
    try:
        Path(name).write_text(page, encoding="utf-8")
    except OSError as error:
        raise ConfigError(
            f"Cannot write {name!r}: {error.strerror}. Give --html a file in a folder that exists."
        ) from None


def _width() -> int:
    return console(sys.stdout).width


def _print(lines: Iterable[Text]) -> None:
    write(sys.stdout, Text("\n").join(lines))
