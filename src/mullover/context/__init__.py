"""What a technique is handed: a typed `ask`, and the job that the run is doing."""

from mullover.context.context import Context, Technique, user

__all__ = ["Context", "Technique", "user"]
