"""Where untrusted code runs. A launch probe picks the tier, and it never weakens silently."""

from mullover.workspace.sandbox.base import Sandbox
from mullover.workspace.sandbox.choice import choose_sandbox, survey

__all__ = ["Sandbox", "choose_sandbox", "survey"]
