"""What the loop needs from a way of calling tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

from mullover.context.context import AskOptions
from mullover.context.output import Schema
from mullover.core.model import Message, ToolCall

T = TypeVar("T")


@dataclass(frozen=True)
class Output(Generic[T]):
    """The answer that ends a loop."""

    parse: Callable[[str], T]
    schema: Schema | None = None
    """None for prose."""
    tool: str = "finish"
    """The name of the call that gives it."""


class Move(NamedTuple):
    """What an assistant's message amounts to: calls to make or, without any, an answer."""

    text: str
    calls: Sequence[ToolCall] = ()
    """Any among them that gives the answer was written too early."""
    answer: str = ""


class ToolProtocol(Protocol):
    def request(self, messages: Sequence[Message]) -> tuple[list[Message], AskOptions]:
        """Return the conversation as it is sent, and the options that offer the tools."""

    def parse(self, message: Message) -> Move: ...
