"""Recording an agent's actions as thoughts."""

import json
from typing import Any

from mullover.agent.loop import Turn
from mullover.context import Context
from mullover.core.text import shorten
from mullover.core.thought import Thought


def record(ctx: Context, parent: Thought, turn: Turn[Any]) -> Thought:
    """Record a turn's actions as a chain of thoughts, and return the last."""
    for number, action in enumerate(turn.actions):
        (call, result, repeated), why = action, "" if number else turn.text
        written = f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"
        data = {
            "why": why,
            "arguments": call.arguments,
            "observation": action.observation,
            "failed": result.failed,
            "result": result.text,
            "repeated": repeated,
        }
        parent = ctx.add(
            parent,
            "action",
            f"{why}\n{written}\n{shorten(action.observation, 2000)}".strip(),
            model=turn.reply.model,
            calls=turn.reply.calls,
            action=call.name,
            data=data | result.data,
            snapshot=result.tree or parent.snapshot,
            evidence=result.evidence,
        )
    return parent
