"""A reasoning engine for language models.

Only the names exported here are public. They load on first use, so that the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mullover.api import load, replay, resume, solve, solve_sync, verify
    from mullover.core.budget import Budget
    from mullover.core.errors import (
        ConfigError,
        MulloverError,
        ProviderError,
        SandboxError,
        StoreError,
    )
    from mullover.core.event import Event
    from mullover.core.model import (
        Abilities,
        Message,
        Model,
        ModelReply,
        ModelRequest,
        Price,
        ToolCall,
        ToolSpec,
    )
    from mullover.core.result import Result
    from mullover.core.thought import Assessment, Thought
    from mullover.tasks.task import Task

__all__ = [
    "Abilities", "Assessment", "Budget", "ConfigError", "Event", "Message", "Model", "ModelReply",
    "ModelRequest", "MulloverError", "Price", "ProviderError", "Result", "SandboxError",
    "StoreError", "Task", "Thought", "ToolCall", "ToolSpec", "load", "replay", "resume", "solve",
    "solve_sync", "verify",
]  # fmt: skip

_LIGHTEST_FIRST = (
    *("core.errors", "core.budget", "core.model", "core.thought", "core.event", "core.result"),
    *("tasks.task", "api"),
)


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in _LIGHTEST_FIRST:
            if value := getattr(import_module(f"mullover.{module}"), name, None):
                return value
    raise AttributeError(f"module 'mullover' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
