"""Program-aided reasoning (Gao et al., 2022): the model writes Python, and the sandbox answers."""

import re

from pydantic import Field

from mullover.context import Context, user
from mullover.context.context import AskOptions
from mullover.core.model import Message
from mullover.core.text import headline
from mullover.core.thought import Thought
from mullover.domains.math import solving
from mullover.runtime import replies
from mullover.runtime.pool import ParsedReply
from mullover.tasks.templates import prompts_beside
from mullover.techniques.base import Builtin
from mullover.techniques.pal import explanation

_OPENING = "```python\n"
_FUNCTION = "def solution():\n    "
# A reply is stopped where the model starts to try its function out.
_ENDS = ("```", "\nprint", "\nresult", "\nsolution", "\n#", "\nif ")
_prompt = prompts_beside(__file__)


class Pal(Builtin):
    repairs: int = Field(2, ge=0, le=10)
    """How often a program that fails is sent back with its traceback."""

    async def run(
        self, ctx: Context, problem: Thought, draft: ParsedReply[str] | None = None
    ) -> Thought:
        """`draft` is a first program that a model has written already."""
        model, is_word_problem, explains = ctx.job.lead, False, explanation.is_wanted(ctx)
        turns = [user(_prompt("pal", explains=explains))]
        parent, parse, options = problem, program_in, AskOptions()
        # Unless its reply is started for it, a guided model works the answer out in prose.
        # But a started reply has no thinking.
        guided = model.profile.is_guided and not model.profile.thinks
        if guided and model.abilities.prefill:
            options = AskOptions(prefill=_OPENING, stop=("```",))
            if is_word_problem := solving.needs_guidance(ctx, problem):
                turns, parse = [user("Solve it in Python.")], _function
                options = AskOptions(
                    prefill=_OPENING + _FUNCTION, stop=_ENDS, max_tokens=solving.MAX_TOKENS
                )
        for repair in range(self.repairs + 1):
            options["varied"] = repair > 0
            reply = draft or await ctx.ask(problem, turns, parse, **options)
            program, draft = reply.value, None
            run = await ctx.job.tools.python.run(ctx, program, problem.snapshot)
            parent = ctx.add(parent, "program", program, model=reply.model)
            if run.text and not run.failed:
                data = {"answer": _final(run.text)}
                answer = ctx.add(parent, "answer", run.text, evidence=run.evidence, data=data)
                if explains:
                    return await explanation.explained(ctx, parent, answer)
                return solving.vetted(ctx, answer, _code(program)) if is_word_problem else answer
            ctx.assess(parent, 0.1, "check", headline(run.text[-200:]) or "it printed nothing")
            turns.append(Message(role="assistant", content=f"{_OPENING}{program}\n```"))
            turns.append(user(_prompt("repair", output=run.text)))
        ctx.warn(
            f"No program ran to a result. The last: {headline(run.text[-200:]) or 'no output'}"
        )
        return problem


def program_in(reply: str) -> str:
    """Return the first block that prints, since another may be a formula or sample output."""
    blocks = replies.code_blocks(reply) or [reply]
    return next((block for block in blocks if "print" in block), blocks[0]).strip("\n")


def _function(reply: str) -> str:
    call = "print(solution())" if re.search(r"^ +return\b", f" {reply}", re.M) else "solution()"
    return f"{_FUNCTION}{reply.rstrip()}\n\n{call}"


def _code(program: str) -> str:
    """Strip the comments, in which a number is only mentioned."""
    return re.sub(r"#.*", "", program)


def _final(output: str) -> str | None:
    """Return the last line, without the words that a program puts before a single value."""
    line = output.rpartition("\n")[2].strip()
    label, *values = re.split(r"(?:[:=]|\b(?:is|are|be)\b):? +", line)
    if len(values) == 1 and not re.search(r"[(\[{]", label):
        line = values[0].rstrip(".")
    return line if len(line) <= 80 else None
