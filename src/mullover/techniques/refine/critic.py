"""A critique of a finished thought: by the verifier if there is one, else by code and a model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field

from mullover.context import Context
from mullover.context.output import Hint, Reply, Text, bare_as, bounded, one_of, sentence
from mullover.context.selection import is_alive, last_verdict
from mullover.core.text import headline, shorten
from mullover.core.thought import Thought
from mullover.domains.math import solving
from mullover.runtime import replies
from mullover.tasks.templates import prompts_beside

_SEVERITIES = ("minor", "major", "critical")
_WITH_WRONG_SUMS, _PASS_MARK = 0.2, 0.5
_SHORTEST_RESULT = 300
_prompt = prompts_beside(__file__)

_Mark = Annotated[float, BeforeValidator(lambda value: replies.score(replies.prose(value)))]


class Flaw(Reply, title="finding"):
    criterion: Text = ""
    problem: Annotated[Text, sentence(200)] = ""
    fix: Annotated[Text, sentence(200)] = ""
    severity: Annotated[Text, one_of(_SEVERITIES)] = ""

    def __str__(self) -> str:
        kind = f"{self.severity or 'major'} ({self.criterion or 'general'})"
        return f"{kind}: {self.problem} Fix: {self.fix or 'none given'}"


class CritiqueReply(Reply, title="critique"):
    feedback = 'Give "findings" as a list, which may be empty.'

    findings: Annotated[
        list[Annotated[Flaw, bare_as("problem")]], Hint(maxItems=6), bounded(maxItems=2)
    ]
    score: Annotated[_Mark, one_of(range(11))] = Field("", validate_default=True)


@dataclass(frozen=True)
class Critique:
    thought: Thought
    """The parent of the next try."""
    score: float
    passes: bool
    text: str


async def criticise(ctx: Context, draft: Thought, criteria: Sequence[str]) -> Critique:
    if ctx.job.can_verify:
        if not (verdict := last_verdict(ctx.trajectory(draft).path)) or not is_alive(draft):
            return Critique(draft, 0, False, verdict.reason if verdict else draft.text)
        said = verdict.feedback if verdict.answer else ""
        return Critique(draft, verdict.progress, verdict.verified, said or verdict.reason)

    answer, judge = ctx.answer(draft).text, ctx.job.judge_of(draft)
    results = _tool_results(ctx, draft, (ctx.capacity(draft, judge) - len(answer)) // 2)
    question = _prompt(
        "critique", draft=answer, results=results, criteria=criteria, severities=_SEVERITIES
    )
    schema = CritiqueReply.shape(criterion=one_of(criteria))
    reply = await ctx.ask(draft, question, CritiqueReply, model=judge, schema=schema)

    flaws, score = reply.value.findings, reply.value.score / 10
    corrections = solving.corrections(ctx.trajectory(draft).problem, answer, ctx.job.lead.profile)
    wrong = [f"critical (accuracy): {correction}." for correction in corrections]
    text = "\n".join([*wrong, *map(str, flaws)]) or "No findings."
    score = min(score, _WITH_WRONG_SUMS) if wrong else score
    # Never 0, which would mean refuted, and only a check refutes.
    ctx.assess(draft, max(score, 0.01), "judge", text, reply.model)
    data = reply.value.model_dump(include={"findings"}, exclude_unset=True)
    thought = ctx.add(draft, "critique", text, model=reply.model, data=data)
    minor = all(flaw.severity.lower() == "minor" for flaw in flaws)
    return Critique(thought, score, minor and score >= _PASS_MARK, text)


def _tool_results(ctx: Context, draft: Thought, size: int) -> list[tuple[str, str]]:
    """Return the calls that led to the draft and their results: the latest, in about this size."""
    path = ctx.trajectory(draft).path
    made = [t for t in path if "observation" in t.data and t.action != "think"]
    made = made[-max(size // (2 * _SHORTEST_RESULT), 1) :]
    each = max(size // max(len(made), 1) - _SHORTEST_RESULT, _SHORTEST_RESULT)
    return [(_call(action), shorten(action.data["observation"], each)) for action in made]


def _call(action: Thought) -> str:
    arguments = json.dumps(action.data["arguments"], ensure_ascii=False)
    return f"{action.action}({headline(arguments, _SHORTEST_RESULT)})"
