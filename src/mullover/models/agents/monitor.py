"""Following a running agent, to tell where each response of its model ends and what it cost."""

from abc import ABC, abstractmethod
from asyncio import StreamWriter
from dataclasses import dataclass, field
from typing import Any

from mullover.core.budget import ModelUsage

SERVER = "mullover"
"""The name under which an agent knows the tool server."""
LONGEST_CALL = 24 * 3600
"""Seconds for an agent to wait for a result. The run's own time limits end that far sooner."""


@dataclass
class TurnProgress:
    """What the model has done since it was last given results."""

    begun: bool = False
    responding: bool = True
    """A response is due, or its usage is."""
    responses: int = 0
    calls: dict[str, str] = field(default_factory=dict)
    """The tools that it called, by the id of the call, in the order that it wrote them."""
    texts: list[str] = field(default_factory=list)
    thinking: list[str] = field(default_factory=list)


class Monitor(ABC):
    def __init__(self, stdin: StreamWriter) -> None:
        self._stdin = stdin
        self.turn = TurnProgress()
        self.spent = ModelUsage(cost_usd=None)
        """By the whole launch."""

    def send_prompt(self, prompt: str) -> None:
        self._stdin.write(prompt.encode())

    @abstractmethod
    def on_event(self, event: dict[str, Any]) -> None:
        """Take in a line of standard output."""

    def on_log(self, line: str) -> bool:
        """Take in a line of standard error. Return False if it is one for the user."""
        return False
