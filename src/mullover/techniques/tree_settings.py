"""What can be said about a tree search: by flags of its own, and with `-o tree.NAME=VALUE`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from mullover.core.frozen import Frozen
from mullover.search.policies import POLICIES
from mullover.tasks import dimensions, libraries
from mullover.tasks.dimensions import Dimension
from mullover.tasks.libraries import Library
from mullover.techniques.base import Nested
from mullover.workspace.documents import comma_separated, one_of

Count = Annotated[int, Field(ge=1, le=1000)]


class TreeFlags(Frozen):
    """A number that is not given is the task's own for the problem."""

    algorithm: Annotated[str, one_of(*POLICIES, bfs="beam")] = "beam"
    n_generate: Count | None = None
    n_evaluate: Count | None = None
    n_select: Count = 3
    max_depth: Annotated[int, Field(ge=1, le=100)] | None = None
    method_generate: Annotated[str, one_of("propose", "sample", "templates", "actions")] | None = (
        None
    )
    method_evaluate: Annotated[str, one_of("value", "vote")] = "value"
    method_select: Annotated[str, one_of("greedy", "sample")] = "greedy"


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
    """The score under which dfs turns back."""
    slips: int = Field(100, ge=0, le=10_000)
    """The most small edits that code tries, once a small model's first patch has failed."""
    library: Annotated[Library | None, BeforeValidator(_library)] = None
    """For templates: maths, code, planning, reasoning, language or a file. By default what fits."""
    choose: Annotated[str, one_of("model", "embedding", "random")] = "model"
    """What picks among the templates: model, embedding or random."""
    actions: Annotated[tuple[Dimension, ...], BeforeValidator(_actions)] = ()
    """For actions: JSON files, one for each dimension, or their folder."""
