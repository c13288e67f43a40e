"""Making a model's tool calls, and recording each as a thought."""

from mullover.agent.calls import ToolCall
from mullover.context import Context
from mullover.core.model import ToolSpec
from mullover.core.text import headline, shorten
from mullover.core.thought import Thought
from mullover.tasks.templates import prompts_beside
from mullover.tools.code import CodeTools
from mullover.tools.tool import Observation

_KIND = "action"
_prompt = prompts_beside(__file__)


async def available(ctx: Context, thought: Thought, *, may_edit: bool = True) -> list[ToolSpec]:
    return await ctx.job.tools.specs(ctx, _code_tools(ctx, thought, may_edit))


async def observe(
    ctx: Context, parent: Thought, call: ToolCall, *, may_edit: bool = True
) -> Observation:
    """Make the call, unless it is the one that has just succeeded."""
    taken = _actions(ctx, parent)
    earlier = [action for action in taken if _call_of(action) == call]
    if earlier and earlier[-1] is taken[-1] and not taken[-1].data["failed"]:
        seen = Observation(text=taken[-1].data["result"])
    else:
        tools = _code_tools(ctx, parent, may_edit)
        seen = await ctx.job.tools.use(ctx, call.tool, call.arguments, tools)
    repeated = any(action.data["result"] == seen.text for action in earlier)
    data = seen.data | {"result": seen.text, "repeated": repeated}
    text = _prompt("repeated", result=headline(seen.text, 300)) if repeated else seen.text
    return seen.model_copy(update={"text": text, "data": data})


def record(
    ctx: Context, parent: Thought, why: str, call: ToolCall, seen: Observation, model: str | None
) -> Thought:
    result = f"Error: {seen.text}" if seen.failed else seen.text or "(nothing)"
    facts = {"why": why, "arguments": call.arguments, "observation": result}
    return ctx.add(
        parent,
        _KIND,
        f"{why}\n{call}\n{shorten(result, 2000)}".strip(),
        model=model,
        action=call.tool,
        data=facts | {"failed": seen.failed, "result": seen.text} | seen.data,
        snapshot=seen.tree or parent.snapshot,
        evidence=seen.evidence,
    )


def history(ctx: Context, thought: Thought) -> list[tuple[str, ToolCall, str]]:
    """Return each action so far: the reason, the call, and as much of its result as fits."""
    left, shown = ctx.job.lead.profile.history_size, []
    for action in reversed(_actions(ctx, thought)):  # the latest matter most
        result = shorten(action.data["observation"], max(left // 2, 200))
        left -= len(result)
        shown.append((action.data["why"], _call_of(action), result))
    return shown[::-1]


def _actions(ctx: Context, thought: Thought) -> list[Thought]:
    return [t for t in ctx.trajectory(thought).path if t.kind == _KIND and "observation" in t.data]


def _call_of(action: Thought) -> ToolCall:
    return ToolCall(action.action or "", action.data["arguments"])


def _code_tools(ctx: Context, thought: Thought, may_edit: bool) -> CodeTools | None:
    job = ctx.job
    if not (job.repository and thought.snapshot):
        return None
    may_edit = may_edit and not job.subproblem
    return CodeTools(job.code.store, job.code.snapshot, thought.snapshot, may_edit, job.verifier)
