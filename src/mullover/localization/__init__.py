"""Fault localization: ranking suspects without a model, and fitting them to its context."""

from mullover.localization.lookup import look_up
from mullover.localization.outline import definitions
from mullover.localization.pipeline import localize
from mullover.localization.truncation import fit

__all__ = ["definitions", "fit", "localize", "look_up"]
