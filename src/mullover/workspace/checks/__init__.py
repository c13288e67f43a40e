"""Running the user's check, and deciding what "verified" means."""

from mullover.workspace.checks.checker import Checker
from mullover.workspace.checks.names import is_test

__all__ = ["Checker", "is_test"]
