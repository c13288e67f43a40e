"""The flags of a tree search."""

from typing import Annotated

from pydantic import Field

from mullover.core.frozen import Frozen
from mullover.search.policies import POLICIES
from mullover.workspace.documents import one_of

Count = Annotated[int, Field(ge=1, le=1000)]


class TreeFlags(Frozen):
    """A number that is not given is chosen by the task, for the problem."""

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

    @property
    def step_method(self) -> str | None:
        """`method_generate`, if it is one of the two that write a task's own steps."""
        return self.method_generate if self.method_generate in ("propose", "sample") else None
