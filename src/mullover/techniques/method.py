"""The settings of the techniques. They are frozen into a run."""

from typing import Literal

from pydantic import PositiveInt

from mullover.core.frozen import Frozen


class Method(Frozen):
    n_generate: PositiveInt = 5
    n_evaluate: PositiveInt = 3
    n_select: PositiveInt = 3
    max_depth: PositiveInt | None = None
    method_generate: Literal["propose", "sample"] | None = None
    """By default `propose`, and `sample` for a small model."""
