"""Infill: code says where to look, and the model only writes the lines that go there.

Different kinds of attempt find different fixes, so they take turns: correcting a function,
writing it afresh without seeing the faulty body, and writing one line afresh.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath

from mullover.context import Context, user
from mullover.context.job import Job
from mullover.core.excerpt import Excerpt
from mullover.core.model import Message, ModelRequest
from mullover.core.thought import Thought, verdict_of
from mullover.localization import definitions
from mullover.localization.failure import crux
from mullover.repair import patches
from mullover.repair.citations import citation
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers.request import ExpansionRequest, dead_end
from mullover.tasks.definition import Step
from mullover.tasks.templates import prompts_beside
from mullover.workspace.edits import Edit, EditError
from mullover.workspace.syntax import without_comments

_TURNS = ("correct", "afresh", "correct", "afresh", "line")
_REFACTORING_TURNS = ("correct",)
_LONGEST_REWRITE = 30  # lines; beyond that the model breaks more than it fixes
_LINES_AROUND = 25
_FAILURE = 400  # characters
_SYSTEM = "You are an expert programmer."
_LANGUAGES = {".py": "python", ".js": "javascript", ".ts": "typescript", ".rs": "rust"}
_prompt = prompts_beside(__file__)


def suits(job: Job, model: ModelRef) -> bool:
    return model.profile.repair_strategy == "infill" and bool(job.failure.localization.suspects)


def suits_all(job: Job) -> bool:
    return all(suits(job, model) for model in job.workers)


async def next_suspects(
    ctx: Context, request: ExpansionRequest, step: Step, n: int
) -> list[Thought]:
    """Record the next `n` suspects as causes. No model is asked."""
    taken, causes = sum(thought.kind == step.name for thought in request.tried), []
    for rank, code in enumerate(ctx.job.failure.localization.suspects[taken:][:n], taken + 1):
        cited = citation(code.path, code.start, code.lines[0])
        text = f"Look at {code.name or 'the code'} at {cited.source}."
        cause = ctx.add(request.parent, step.name, text, evidence=(cited,))
        reason = f"suspect {rank} by the evidence"
        causes.append(ctx.assess(cause, 0.2 + 0.6 / rank, "check", reason))
    return causes


@dataclass(frozen=True)
class _Gap:
    """The lines of a definition that the model is to write, following on from those before."""

    action: str
    code: Excerpt
    first: int
    last: int

    def lines(self, first: int, last: int) -> str:
        return self.code.part(first, last).text if first <= last else ""

    @property
    def lead(self) -> str:
        """The reply's opening: the definition up to the gap."""
        code = self.code
        if self.first - code.start > 2 * _LINES_AROUND:
            lead = self.lines(self.first - _LINES_AROUND, self.first - 1)
        else:
            lead = self.lines(code.start, self.first - 1)
        return lead + _indent(self.lines(self.first, self.first))

    @property
    def stops(self) -> tuple[str, ...]:
        if self.action == "line":
            return ("\n",)
        margin = "\n" + _indent(self.code.text)
        after = ("}", "end\n", "def ", "class ", "@", "#", "assert", "print", "if ")
        return ("```", "\n\n\n", *(margin + word for word in after))

    def filled(self, reply: str) -> Edit:
        old = self.lines(self.first, self.last).rstrip("\n")
        first, *rest = reply.strip(" ").split("\n")
        outside = len(_indent(self.code.text))
        ends = (n for n, line in enumerate(rest) if line.strip() and len(_indent(line)) <= outside)
        new = "\n".join([_indent(old) + first, *rest[: next(ends, len(rest))]]).rstrip()
        if without_comments(self.code.path, new) == without_comments(self.code.path, old):
            raise EditError("That changes nothing.")
        return Edit(self.code.path, old, new, line=self.first)


async def attempt(
    ctx: Context, parent: Thought, step: Step, model: ModelRef, number: int
) -> list[Thought]:
    """Try one patch. The attempt's number picks its kind, and its line."""
    job, tree, (problem, path) = ctx.job, patches.base_tree(ctx, parent), ctx.trajectory(parent)
    refactoring = job.definition.is_refactoring
    turns = _REFACTORING_TURNS if refactoring else _TURNS
    gap = _gap(_suspect(job, path, tree), number, turns)
    is_first_of_its_kind = number == 0 or (gap.action == "afresh" and number == 1)
    verdict = verdict_of(parent) if parent.snapshot == tree else None
    suffix = PurePosixPath(gap.code.path).suffix
    language = _LANGUAGES.get(suffix, suffix[1:])
    question = _prompt(
        "refactor" if refactoring else "infill",
        problem=problem,
        code=_without_docstring(gap.code) if refactoring or gap.action == "correct" else "",
        language=language,
        attempt=number,
        failure=crux(verdict.feedback if verdict else job.failure.localization.failure, _FAILURE),
    )
    asked = ModelRequest(
        messages=(Message(role="system", content=_SYSTEM), user(question)),
        prefill=f"```{language}\n{gap.lead}",
        stop=gap.stops,
        max_tokens=48 + len(gap.lines(gap.first, gap.last)) // 2 + (gap.action != "line") * 80,
        temperature=0 if is_first_of_its_kind else 0.4 if refactoring else 0.8,
    )
    try:
        reply = await ctx.request(asked, gap.filled, model=model, tries=1)
        changed = patches.edited(ctx, tree, [reply.value])
    except (ParseError, EditError) as why:
        return [dead_end(ctx, parent, step, model, why)]
    what = f"line {gap.first}" if gap.action == "line" else "the body"
    text = f"Rewrite {what} of {gap.code.name or 'the code'} in {gap.code.path}."
    fields = {"model": reply.model, "action": gap.action}
    return [await patches.submit(ctx, parent, step, text, changed, **fields)]


def _suspect(job: Job, path: list[Thought], tree: str) -> Excerpt:
    """Return the definition that this path first cites, as it stands in `tree`."""
    ranked = job.failure.localization.suspects
    cited = (e.source for thought in path for e in thought.evidence if e.kind == "citation")
    file, _, line = next(cited, ":0").rpartition(":")
    code = next((code for code in ranked if code.holds(file, int(line))), ranked[0])
    if tree == job.failure.tree:
        return code
    now = definitions(code.path, job.code.text(tree, code.path))
    namesakes = (other for other in now if other.name == code.name)
    return min(namesakes, key=lambda other: abs(other.start - code.start), default=code)


def _gap(code: Excerpt, number: int, turns: tuple[str, ...]) -> _Gap:
    closed = len(_indent(code.lines[-1])) <= len(_indent(code.text))  # by a brace, or `end`
    last = code.end - closed
    whole = code.start < code.body <= last < code.body + _LONGEST_REWRITE
    rounds, turn = divmod(number, len(turns))
    if whole and turns[turn] != "line":
        first = next(n for n in range(code.body, code.end + 1) if code.part(n, n).text.strip())
        return _Gap(turns[turn], code, first, last)
    earlier = rounds * turns.count("line") + turns[:turn].count("line") if whole else number
    lines = code.hot_lines or range(max(code.body, code.start), code.end + 1)
    line = lines[earlier % len(lines)]
    return _Gap("line", code, line, line)


def _without_docstring(code: Excerpt) -> str:
    """Drop the docstring, which the prefill repeats: reading it is most of what a try costs."""
    first, last = code.docstring or (0, -1)
    numbered = enumerate(code.lines, code.start)
    return "\n".join(line for number, line in numbered if not first <= number <= last)


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


async def explain(ctx: Context, winner: Thought) -> Thought:
    """Put the cause in words. The model could not find it, but can describe a patch that works."""
    problem = ctx.trajectory(winner).problem
    diff, refactored = patches.diff(ctx.job, winner), ctx.job.definition.is_refactoring
    question = _prompt("explain", problem=problem, diff=diff, refactored=refactored)
    asked = ModelRequest(
        messages=(user(question),),
        prefill=(opening := "The old code"),
        stop=("\n", ". "),
        max_tokens=80,
        temperature=0,
    )
    reply = await ctx.request(asked, str, model=ctx.job.lead, tries=1)
    text = opening + reply.value.rstrip(". ") + "."
    return ctx.add(winner, ctx.job.definition.steps[0].name, text, model=reply.model)
