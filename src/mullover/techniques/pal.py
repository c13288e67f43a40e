"""Program-aided reasoning (Gao et al., 2022): the model writes Python, and the sandbox answers."""

import re

from pydantic import Field

from mullover.context import Context, user
from mullover.core.model import Message
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.search import word_problems
from mullover.techniques.base import Builtin

_OPENING = "```python\n"
_FUNCTION = "def solution():\n    "
# Where it starts to try its function out.
_ENDS = ("```", "\nprint", "\nresult", "\nsolution", "\n#", "\nif ")


class Pal(Builtin):
    repairs: int = Field(2, ge=0, le=10)
    """How often a program that fails is sent back with its traceback."""

    async def run(self, ctx: Context, problem: Thought) -> Thought:
        abilities = ctx.job.lead.abilities
        # Left to itself, a small model works the answer out in prose, and wrongly.
        steer: dict[str, object] = (
            {"prefill": _OPENING, "stop": ("```",)} if abilities.small and abilities.prefill else {}
        )
        turns, parent, read = [user(ctx.prompt("pal"))], problem, _program
        if is_story := bool(steer) and word_problems.suits(ctx, problem):
            turns, read = [user(ctx.prompt("function"))], _function
            steer = {"prefill": _OPENING + _FUNCTION, "stop": _ENDS, "room": word_problems.ROOM}
        for repair in range(self.repairs + 1):
            said = await ctx.ask(problem, turns, read, varied=repair > 0, **steer)
            ran = await ctx.job.tools.python.run(ctx, said.value, problem.snapshot)
            parent = ctx.add(parent, "program", said.value, model=said.model)
            if ran.text and not ran.failed:
                data = {"answer": _final(ran.text)}
                answer = ctx.add(parent, "answer", ran.text, evidence=ran.evidence, data=data)
                return word_problems.vetted(ctx, answer, _code(said.value)) if is_story else answer
            ctx.assess(parent, 0.1, "check", headline(ran.text[-200:]) or "it printed nothing")
            turns.append(Message(role="assistant", content=f"{_OPENING}{said.value}\n```"))
            turns.append(user(ctx.prompt("repair", output=ran.text)))
        ctx.warn(
            f"No program ran to a result. The last: {headline(ran.text[-200:]) or 'no output'}"
        )
        return problem


def _program(reply: str) -> str:
    """The first block that prints, since another may show only a formula or sample output."""
    blocks = replies.code_blocks(reply) or [reply]
    return next((block for block in blocks if "print" in block), blocks[0]).strip("\n")


def _function(reply: str) -> str:
    call = "print(solution())" if re.search(r"^ +return\b", f" {reply}", re.M) else "solution()"
    return f"{_FUNCTION}{reply.rstrip()}\n\n{call}"


def _code(program: str) -> str:
    """Without its comments, in which a number is only mentioned."""
    return re.sub(r"#.*", "", program)


def _final(output: str) -> str | None:
    """The last line, without the words that a program puts before a single value."""
    line = output.rpartition("\n")[2].strip()
    label, *values = re.split(r"(?:[:=]|\b(?:is|are|be)\b):? +", line)
    if len(values) == 1 and not re.search(r"[(\[{]", label):
        line = values[0].rstrip(".")
    return line if len(line) <= 80 else None
