"""Tool calls by the provider's own interface."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mullover.agent.protocol import Move, Output
from mullover.context.context import AskOptions
from mullover.core.model import Message, ToolSpec

_LONGEST_NAME = 64


@dataclass(frozen=True)
class NativeCalls:
    """A prose answer is a turn without calls. A structured one may also come as a call."""

    tools: Sequence[ToolSpec]
    output: Output[Any]

    def request(self, messages: Sequence[Message]) -> tuple[list[Message], AskOptions]:
        tools = [tool.model_copy(update={"name": name}) for name, tool in self._by_name.items()]
        # Few providers take a reply's schema together with tools, and all take one more tool.
        if schema := self.output.schema:
            about = "Give your reply: its JSON object is this call's arguments."
            tools.append(ToolSpec(name=self.output.tool, description=about, parameters=schema))
        return list(messages), AskOptions(tools=tuple(tools))

    def parse(self, message: Message) -> Move:
        calls = [
            call.model_copy(update={"name": self._by_name.get(call.name, call).name})
            for call in message.tool_calls
        ]
        if not calls:
            return Move("", answer=message.content)
        if self.output.schema and all(call.name == self.output.tool for call in calls):
            given = calls[0].arguments
            return Move("", answer=given if isinstance(given, str) else json.dumps(given))
        return Move(message.content.strip(), calls)

    @cached_property
    def _by_name(self) -> dict[str, ToolSpec]:
        """The tools, under names that every provider accepts."""
        named: dict[str, ToolSpec] = {}
        for number, tool in enumerate(self.tools):
            name = re.sub(r"[^\w-]|^(?=[\d-])", "_", tool.name, flags=re.ASCII)[:_LONGEST_NAME]
            named[f"{name[: _LONGEST_NAME - 6]}_{number}" if name in named else name] = tool
        return named
