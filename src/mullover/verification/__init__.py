"""Running the user's check, and deciding what "verified" means."""

from mullover.verification.checker import Checker
from mullover.verification.file_roles import is_test

__all__ = ["Checker", "is_test"]
