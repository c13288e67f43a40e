"""Gathering what explains a failure, by code alone, and fitting it to a model's context."""

from mullover.tools.evidence.fitting import fit
from mullover.tools.evidence.gathering import gather
from mullover.tools.evidence.lookup import look_up
from mullover.tools.evidence.outline import definitions

__all__ = ["definitions", "fit", "gather", "look_up"]
