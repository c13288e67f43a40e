"""The dimensions of a structured action, in the file format of STATe (arXiv 2602.14265)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field

from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.tasks.yaml_file import YamlFile
from mullover.workspace.documents import as_path

_BUILTIN = Path(__file__).parent / "builtin" / "actions"


class Choice(Frozen):
    definition: str
    internal_reasoning: str = ""
    """Guidance for the step, which is not part of its text."""
    prefix: str = ""
    """The step's opening words."""


class Dimension(Frozen):
    model_config = ConfigDict(extra="ignore")  # the format is not ours to close

    name: Annotated[str, Field(min_length=1)]
    definition: str
    choices: Annotated[dict[str, Choice], Field(min_length=1)]


def load(files: Sequence[str | Path] = ()) -> tuple[Dimension, ...]:
    """Load one from each file, or each JSON file in a folder. By default the built-in ones."""
    given = [as_path(file) for file in files] or [_BUILTIN]
    paths = [p for path in given for p in _files_in(path) or [path]]
    dimensions = tuple(YamlFile(path, verbatim=("choices",)).read(Dimension) for path in paths)
    opening = [d.name for d in dimensions if any(choice.prefix for choice in d.choices.values())]
    if len(opening) > 1:
        raise ConfigError(
            f"Both {opening[0]!r} and {opening[1]!r} have prefixes, and a step has only one "
            "opening. Take the prefixes out of one, or leave it out."
        )
    if len({dimension.name for dimension in dimensions}) < len(dimensions):
        raise ConfigError("Two files of actions have the same `name`. Give each its own.")
    return dimensions


def _files_in(folder: Path) -> list[Path]:
    """List the JSON files, except hidden ones such as the `._name.json` that macOS leaves."""
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() == ".json")
