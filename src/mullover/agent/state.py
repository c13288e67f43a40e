"""An agent's state: its conversation, and the code as its edits leave it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from mullover.context import user
from mullover.core.model import Message, ToolCall
from mullover.core.text import headline
from mullover.tasks.templates import prompts_beside
from mullover.tools.tool import Observation

_REMOVED = "[This result was removed to fit the context. Call the tool again if you need it.]"
_prompt = prompts_beside(__file__)


class Action(NamedTuple):
    call: ToolCall
    result: Observation
    repeated: bool = False
    """The same call gave the same result before."""

    @property
    def observation(self) -> str:
        """The result as the model reads it."""
        text = self.result.text
        text = _prompt("repeated", result=headline(text, 300)) if self.repeated else text
        return f"Error: {text}" if self.result.failed else text or "(nothing)"


@dataclass(frozen=True)
class AgentState:
    """Messages are only appended, so each request begins with the one before it."""

    messages: tuple[Message, ...]
    tree: str | None = None
    actions: tuple[Action, ...] = ()
    native: bool = True
    """False once the conversation has had to fall back to the text form."""

    def fork(self, *instruction: str) -> Self:
        """Continue with this instruction. States never change, so one can be forked many times."""
        return replace(self, messages=(*self.messages, user(*instruction)))

    @property
    def size(self) -> int:
        """The characters of the conversation."""
        return sum(len(m.content) + len(str(m.tool_calls)) for m in self.messages)

    def trimmed(self, size: int) -> Self:
        """Remove the oldest tool results until the rest has this size. The last turn's stay."""
        messages, excess = list(self.messages), self.size - size
        last_turn = max((n for n, m in enumerate(messages) if m.role == "assistant"), default=0)
        for number, message in enumerate(messages[:last_turn]):
            if excess > 0 and message.role == "tool" and len(message.content) > len(_REMOVED):
                excess -= len(message.content) - len(_REMOVED)
                messages[number] = message.model_copy(update={"content": _REMOVED})
        return replace(self, messages=tuple(messages))
