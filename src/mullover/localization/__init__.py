"""Gathering what explains a failure, by code alone, and fitting it to a model's context."""

from mullover.localization.fitting import fit
from mullover.localization.lookup import look_up
from mullover.localization.outline import definitions
from mullover.localization.pipeline import localize

__all__ = ["definitions", "fit", "localize", "look_up"]
