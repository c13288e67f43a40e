"""Isolation for untrusted code. A probe at launch picks the tier, with no silent fallback."""

from mullover.sandbox.base import Sandbox
from mullover.sandbox.choice import choose_sandbox, probe_tiers

__all__ = ["Sandbox", "choose_sandbox", "probe_tiers"]
