"""Asking for a step on code: the model is told of failed patches, and may read more code."""

from functools import cached_property
from typing import ClassVar

from mullover.agent.loop import Agent, code_tools
from mullover.agent.protocol import Output
from mullover.agent.state import AgentState
from mullover.context.context import AskOptions
from mullover.context.selection import doubts_of
from mullover.core.text import shorten
from mullover.core.thought import verdict_of
from mullover.repair import patches
from mullover.runtime.pool import ParsedReply
from mullover.search.proposers.writer import Draft, StepWriter
from mullover.tasks.templates import prompts_beside

_LOOK_UPS = ("read", "grep")
_LOOK_UP_ROUNDS = 2
_prompt = prompts_beside(__file__)


class CodeWriter(StepWriter):
    answer_tool: ClassVar[str] = "finish"

    @cached_property
    def tree(self) -> str:
        return patches.base_tree(self.ctx, self.parent)

    async def ask(self, options: AskOptions) -> ParsedReply[list[Draft]]:
        if not self.proof.model_fields or self.model.profile.tool_style == "basic":
            return await super().ask(options)
        if self.model.abilities.explores:  # an agent has tools of its own
            return await super().ask(options | AskOptions(tree=self.tree))

        toolbox = self.job.tools.builtin(_LOOK_UPS)
        tools = await toolbox.specs(self.ctx, code_tools(self.ctx, self.tree))
        output = Output(self.parse, self.output.schema, self.answer_tool)
        agent = Agent(self.parent, self.model, toolbox, tools, output, options=options)
        state = AgentState((self.question(),), self.tree)
        drafts, turns = await agent.run(self.ctx, state, _LOOK_UP_ROUNDS)
        return ParsedReply(drafts, turns[-1].reply.model)

    def notes(self) -> list[str]:
        """Describe this path's last patch, if it fell short, and those tried from this parent."""
        notes, path = [], self.ctx.trajectory(self.parent).path
        last = next(filter(verdict_of, reversed(path)), self.parent)
        if (verdict := verdict_of(last)) and not verdict.verified:
            facts = {"reason": verdict.reason, "feedback": shorten(verdict.feedback, 3000)}
            kept = self.tree == last.snapshot
            notes.append(_prompt("revise", diff=patches.diff(self.job, last), kept=kept, **facts))
        elif doubts := doubts_of(last):
            diff = patches.diff(self.job, last)
            notes.append(_prompt("doubted", doubts=doubts, diff=diff, may_stand=False))
        tried = (t for t in self.request.tried if t.kind != self.step.name and verdict_of(t))
        return notes + [_prompt("failed", diff=patches.diff(self.job, t)) for t in tried]
