"""Reading the repository once, for all the steps that follow."""

from collections import defaultdict
from dataclasses import replace
from posixpath import dirname, split
from typing import Literal

from mullover.agent.loop import Agent, Turn
from mullover.agent.protocol import Output
from mullover.agent.state import AgentState
from mullover.agent.thoughts import record
from mullover.context import Context, user
from mullover.context.context import AskOptions
from mullover.context.job import Job
from mullover.context.output import Reply, Text, Texts
from mullover.core.paths import is_secret
from mullover.core.text import some_of
from mullover.core.thought import Thought
from mullover.localization import listing
from mullover.localization.codebase import is_searchable
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.tree.design import excerpts
from mullover.techniques.tree.design.dossier import DRAFT
from mullover.techniques.tree.design.sizes import Sizes, clip, clip_all
from mullover.tools.code import ReadingTools

_TOOLS = ("read", "outline", "grep")
_SHARES = (0.15, 0.55, 1)
"""How much may have been read after each turn. What comes early is sent most often."""
_ROUNDS = len(_SHARES)
_KEYWORD_HITS = 8
_FILES_OF_A_FOLDER = 25
_CHARACTERS_PER_LINE = 45
_prompt = prompts_beside(__file__)


class Findings(Reply):
    notes: Texts
    code: Texts = []
    draft: Text = ""


class Survey:
    """What is known of the repository. If the reading is cut short, the code read so far."""

    def __init__(self, job: Job, problem: Thought) -> None:
        self._job, self._problem, self._sizes = job, problem, Sizes.of(job)
        self._tree = problem.snapshot if job.repository else None
        self._findings = Findings(notes=[])
        self._passages: list[str] = []
        """All the code that was read."""

    def informing(self, ctx: Context, code: Literal["none", "picked", "all"] = "picked") -> Context:
        """Return a context whose every prompt begins with the findings, and so much of the code."""
        if not self._tree:
            return ctx.scope()
        sizes, found = self._sizes, self._findings
        size = {"none": 0, "picked": sizes.code, "all": sizes.passages}[code]
        shown = "\n\n".join(self._passages)
        if code != "all" or not 0 < len(shown) <= size:
            shown = excerpts.show(self._job.code.store, self._tree, found.code, size)
        notes = clip("\n".join(f"- {note}" for note in found.notes), sizes.notes)
        files = "" if notes else self._files(self._tree)
        return ctx.with_job(briefing=_prompt("findings", files=files, notes=notes, code=shown))

    async def read(self, ctx: Context) -> None:
        if not (tree := self._tree):
            return
        ctx.progress("Reading the repository")
        hits = listing.index(ctx.job.failure.localization.suspects[:_KEYWORD_HITS])
        ctx = ctx.with_job(briefing=_prompt("repository", files=self._files(tree), hits=hits))
        toolbox, model = ctx.job.tools.builtin(_TOOLS), ctx.job.lead
        tools = await toolbox.specs(ctx, _reading_tools(ctx, tree))
        output, options = Output(Findings.parse, Findings.shape()), AskOptions(free_retries=0)
        agent = Agent(self._problem, model, toolbox, tools, output, _reading_tools, options=options)
        try:
            async with agent.in_one_launch() as agent:
                await self._take_turns(ctx, agent)
        except ParseError as why:
            ctx.warn(f"{model.name} left no notes on the repository. {why}")

    async def _take_turns(self, ctx: Context, agent: Agent[Findings]) -> None:
        sizes, last = self._sizes, self._problem
        brief = _prompt(
            "survey",
            rounds=_ROUNDS,
            lines=_lines(_SHARES[0] * sizes.reading),
            later=_lines((1 - _SHARES[0]) * sizes.reading),
            kept=_lines(sizes.code),
        )
        state = AgentState((user(brief),), self._tree)
        allowed = [state.size + int(share * sizes.reading) for share in _SHARES]
        for done in range(1, _ROUNDS + 2):
            turn = await agent.step(ctx, state)
            if found := turn.answer:
                self._findings = Findings(notes=found.notes, code=found.code or self._findings.code)
                text = "\n".join(f"- {line}" for line in (*found.notes, *found.code))
                ctx.add(last, "findings", text, model=turn.reply.model, calls=turn.reply.calls)
                if found.draft:
                    ctx.add(last, DRAFT, found.draft, model=turn.reply.model, calls=())
                return
            last, made = record(ctx, last, turn), (action.call for action in turn.actions)
            asked = (c.arguments for c in made if c.name == "read")
            self._findings.code += [str(a.get("path")) for a in asked if isinstance(a, dict)]
            if done <= _ROUNDS:
                state = _within(turn.state, len(turn.calls), allowed[done - 1])
                self._keep_passages(turn, state)
                left = _lines(allowed[done] - state.size) if done < _ROUNDS else 0
                state = state.fork(_prompt("go_on", turns=_ROUNDS - done, lines=left))
        raise ParseError("It was still reading when its turns were over.")

    def _keep_passages(self, turn: Turn[Findings], state: AgentState) -> None:
        """Keep what the turn read, as it was cut in `state`."""
        failed = [action.call for action in turn.actions if action.result.failed]
        for call, result in zip(turn.calls, state.messages[-len(turn.calls) :], strict=True):
            if call.name == "read" and call not in failed:
                self._passages.append(result.content)

    def _files(self, tree: str) -> str:
        """List the files by folder: those with keyword hits first, then code, then the rest."""
        entries, folders = self._job.code.store.files(tree), defaultdict(list)
        hits = [found.path for found in self._job.failure.localization.suspects]
        near = {dirname(path) for path in hits[:_KEYWORD_HITS]}

        def order(path: str) -> tuple[object, ...]:
            folder = dirname(path)
            return bool(folder), folder not in near, not is_searchable(path), folder.count("/")

        for path in sorted(entries, key=lambda path: (*order(path), path not in hits, path)):
            if not is_secret(path):
                folder, name = split(path)
                size = entries[path].size // 1000
                folders[folder].append(f"{name} {size}k" if size >= 10 else name)
        lines = (
            f"{f or '.'}/: {some_of(names, _FILES_OF_A_FOLDER)}" for f, names in folders.items()
        )
        return clip("\n".join(lines), self._sizes.files)


def _lines(characters: float) -> int:
    return int(round(characters / _CHARACTERS_PER_LINE, -1))


def _within(state: AgentState, results: int, size: int) -> AgentState:
    """Cut the last so many messages, which are tool results, until the whole has this size."""
    earlier, new = replace(state, messages=state.messages[:-results]), state.messages[-results:]
    texts = clip_all([message.content for message in new], max(size - earlier.size, 0))
    cut = (m.model_copy(update={"content": text}) for m, text in zip(new, texts, strict=True))
    return replace(state, messages=(*earlier.messages, *cut))


def _reading_tools(ctx: Context, tree: str | None) -> ReadingTools | None:
    code = ctx.job.code
    return ReadingTools(code.store, code.snapshot, tree, False, None) if tree else None
