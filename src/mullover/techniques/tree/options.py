"""The settings of `-o tree.NAME=VALUE`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from mullover.core.frozen import Frozen
from mullover.tasks import dimensions, libraries
from mullover.tasks.dimensions import Dimension
from mullover.tasks.libraries import Library
from mullover.techniques.base import Nested
from mullover.workspace.documents import comma_separated, one_of


def _library(value: Any) -> Any:
    return libraries.load(str(value)) if isinstance(value, str | Path) else value


def _actions(value: Any) -> Any:
    files = comma_separated(value)
    if isinstance(files, list | tuple) and files and isinstance(files[0], str | Path):
        return dimensions.load(list(map(str, files)))
    return files


class TreeOptions(Frozen):
    """Files are read at once, so that what they hold is frozen into the run."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    expand: Nested | None = None
    """A technique, such as react, that writes each step."""
    threshold: float = Field(0.25, ge=0, le=1)
    """The score under which dfs backtracks."""
    slips: int = Field(100, ge=0, le=10_000)
    """The most mutations that code tries, once a small model's first patch has failed."""
    library: Annotated[Library | None, BeforeValidator(_library)] = None
    """For templates: maths, code, planning, reasoning, language or a file. By default what fits."""
    choose: Annotated[str, one_of("model", "embedding", "random")] = "model"
    """What picks among the templates: model, embedding or random."""
    actions: Annotated[tuple[Dimension, ...], BeforeValidator(_actions)] = ()
    """For actions: JSON files, one for each dimension, or their folder."""
