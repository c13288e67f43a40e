"""Where untrusted code runs. A launch probe picks the tier, and it never weakens silently."""

from mullover.sandbox.base import Sandbox
from mullover.sandbox.choice import choose_sandbox, probe_tiers

__all__ = ["Sandbox", "choose_sandbox", "probe_tiers"]
