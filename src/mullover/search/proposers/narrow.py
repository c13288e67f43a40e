"""Narrow questions for a small model: code says where to look, and the model only writes code.

Different kinds of attempt find different fixes, so they take turns: correcting a function,
writing it afresh without seeing the faulty body, and writing one line afresh.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath

from mullover.context import Context, user
from mullover.context.job import Job
from mullover.context.selection import verdict_of
from mullover.core.excerpt import Excerpt
from mullover.core.model import Message, ModelRequest
from mullover.core.thought import Evidence, Thought
from mullover.localization import definitions
from mullover.localization.failure import crux
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers import patches
from mullover.search.proposers.order import ExpansionRequest
from mullover.tasks.definition import Step
from mullover.workspace.edits import Edit, EditError
from mullover.workspace.syntax import without_comments

_TURNS = ("correct", "afresh", "correct", "afresh", "line")
_TIDYING = ("correct",)
_LONGEST_REWRITE = 30  # lines; beyond that a small model loses more than it mends
_LINES_AROUND = 25
_FAILURE = 400  # characters
_LANGUAGES = {".py": "python", ".js": "javascript", ".ts": "typescript", ".rs": "rust"}


async def suspects(ctx: Context, order: ExpansionRequest, step: Step, n: int) -> list[Thought]:
    """The next places that the evidence points to, as causes. No model is asked."""
    taken = sum(thought.kind == step.name for thought in order.tried)
    ranked = list(enumerate(ctx.job.case.localization.suspects, 1))[taken : taken + n]
    return [_accuse(ctx, order.parent, step, code, rank) for rank, code in ranked]


def _accuse(ctx: Context, parent: Thought, step: Step, code: Excerpt, rank: int) -> Thought:
    place = f"{code.path}:{code.start}"
    thought = ctx.add(
        parent,
        step.name,
        f"Look at {code.name or 'the code'} at {place}.",
        evidence=(Evidence(kind="citation", source=place, text=code.lines[0].strip()),),
    )
    return ctx.assess(thought, 0.2 + 0.6 / rank, "check", f"suspect {rank} by the evidence")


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


async def mend(
    ctx: Context, parent: Thought, step: Step, seat: ModelRef, attempt: int
) -> list[Thought]:
    """One try at a patch. The number of the attempt picks its kind, and its line."""
    job, tree, (problem, path) = ctx.job, patches.base_tree(ctx, parent), ctx.trajectory(parent)
    refactoring = job.definition.baseline == "passes"
    turns = _TIDYING if refactoring else _TURNS
    gap = _gap(_suspect(job, path, tree), attempt, turns)
    is_first_of_its_kind = attempt == 0 or (gap.action == "afresh" and attempt == 1)
    verdict = verdict_of(parent) if parent.snapshot == tree else None
    suffix = PurePosixPath(gap.code.path).suffix
    language = _LANGUAGES.get(suffix, suffix[1:])
    question = ctx.prompt(
        "tidy" if refactoring else "narrow",
        problem=problem,
        code=_without_docstring(gap.code) if refactoring or gap.action == "correct" else "",
        language=language,
        attempt=attempt,
        failure=crux(verdict.feedback if verdict else job.case.localization.failure, _FAILURE),
    )
    request = ModelRequest(
        messages=(Message(role="system", content=ctx.prompt("coder")), user(question)),
        prefill=f"```{language}\n{gap.lead}",
        stop=gap.stops,
        max_tokens=48 + len(gap.lines(gap.first, gap.last)) // 2 + (gap.action != "line") * 80,
        temperature=0 if is_first_of_its_kind else 0.4 if refactoring else 0.8,
    )
    try:
        said = await ctx.request(request, gap.filled, model=seat, tries=1)
        changed = patches.edited(job, tree, [said.value])
    except (ParseError, EditError) as why:
        return [patches.dead_end(ctx, parent, step, seat, why)]
    what = f"line {gap.first}" if gap.action == "line" else "the body"
    text = f"Rewrite {what} of {gap.code.name or 'the code'} in {gap.code.path}."
    fields = {"model": said.model, "action": gap.action}
    return [await patches.submit(ctx, parent, step, text, changed, **fields)]


def _suspect(job: Job, path: list[Thought], tree: str) -> Excerpt:
    """The definition that this line of thought first cites, as it stands in `tree`."""
    ranked = job.case.localization.suspects
    cited = (e.source for thought in path for e in thought.evidence if e.kind == "citation")
    file, _, line = next(cited, ":0").rpartition(":")
    code = next((code for code in ranked if code.holds(file, int(line))), ranked[0])
    if tree == job.case.tree:
        return code
    now = definitions(code.path, job.code.text(tree, code.path))
    namesakes = (other for other in now if other.name == code.name)
    return min(namesakes, key=lambda other: abs(other.start - code.start), default=code)


def _gap(code: Excerpt, attempt: int, turns: tuple[str, ...]) -> _Gap:
    closed = len(_indent(code.lines[-1])) <= len(_indent(code.text))  # by a brace, or `end`
    last = code.end - closed
    whole = code.start < code.body <= last < code.body + _LONGEST_REWRITE
    rounds, turn = divmod(attempt, len(turns))
    if whole and turns[turn] != "line":
        first = next(n for n in range(code.body, code.end + 1) if code.part(n, n).text.strip())
        return _Gap(turns[turn], code, first, last)
    earlier = rounds * turns.count("line") + turns[:turn].count("line") if whole else attempt
    lines = code.hot_lines or range(max(code.body, code.start), code.end + 1)
    line = lines[earlier % len(lines)]
    return _Gap("line", code, line, line)


def _without_docstring(code: Excerpt) -> str:
    """The reply's opening has the docstring, and reading it is most of what a try costs."""
    first, last = code.docstring or (0, -1)
    numbered = enumerate(code.lines, code.start)
    return "\n".join(line for number, line in numbered if not first <= number <= last)


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


async def explain(ctx: Context, winner: Thought, seat: ModelRef) -> Thought:
    """The cause in words. A small model cannot find one, but can describe a patch that works."""
    problem = ctx.trajectory(winner).problem
    diff, tidied = patches.diff(ctx.job, winner), ctx.job.definition.baseline == "passes"
    question = ctx.prompt("explain", problem=problem, diff=diff, tidied=tidied)
    request = ModelRequest(
        messages=(user(question),),
        prefill=(opening := ctx.prompt("explanation")),
        stop=("\n", ". "),
        max_tokens=80,
        temperature=0,
    )
    said = await ctx.request(request, str, model=seat, tries=1)
    text = opening + said.value.rstrip(". ") + "."
    return ctx.add(winner, ctx.job.definition.steps[0].name, text, model=said.model)
