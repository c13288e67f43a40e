"""A critique of a finished thought: by the check where there is one, else by code and a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mullover.context import Context
from mullover.context.selection import is_alive, last_verdict
from mullover.core import arithmetic
from mullover.core.thought import Thought
from mullover.runtime import replies, schemas
from mullover.runtime.replies import ParseError

SEVERITIES = ("minor", "major", "critical")
_WITH_WRONG_SUMS, _PASS_MARK = 0.2, 0.5


@dataclass(frozen=True)
class Critique:
    thought: Thought
    """What the next try follows from."""
    score: float
    passes: bool
    findings: str


async def criticise(ctx: Context, draft: Thought, criteria: Sequence[str]) -> Critique:
    if ctx.job.checked:
        if not (verdict := last_verdict(ctx.trajectory(draft).path)) or not is_alive(draft):
            return Critique(draft, 0, False, verdict.reason if verdict else draft.text)
        return Critique(draft, verdict.progress, verdict.verified, verdict.reason)

    text, seat = ctx.answer(draft).text, ctx.job.judge_of(draft)
    words = schemas.sentence(200, small=seat.abilities.small)
    finding = {
        "criterion": schemas.one_of(list(criteria)),
        "problem": words,
        "fix": words,
        "severity": schemas.one_of(list(SEVERITIES)),
    }
    listed = schemas.many(
        schemas.record("finding", finding), maxItems=2 if seat.abilities.small else 6
    )
    schema = schemas.record(
        "critique", {"findings": listed, "score": schemas.one_of(list(range(11)))}
    )
    question = ctx.prompt("critique", draft=text, criteria=criteria, severities=SEVERITIES)
    said = await ctx.ask(draft, question, _read, model=seat, schema=schema)
    score, found = said.value

    wrong = [f"critical (accuracy): {mistake.correction}." for mistake in arithmetic.mistakes(text)]
    findings = "\n".join([*wrong, *map(_written, found)]) or "No findings."
    score = min(score, _WITH_WRONG_SUMS) if wrong else score
    # Never 0, which would mean refuted, and only a check refutes.
    ctx.assess(draft, max(score, 0.01), "judge", findings, said.model)
    thought = ctx.add(draft, "critique", findings, model=said.model, data={"findings": found})
    minor = all(replies.prose(item.get("severity")).lower() == "minor" for item in found)
    return Critique(thought, score, minor and score >= _PASS_MARK, findings)


def _read(reply: str) -> tuple[float, list[dict[str, Any]]]:
    found = replies.json_object(reply, ["findings"])
    if not isinstance(found["findings"], list):
        raise ParseError('Give "findings" as a list, which may be empty.')
    items = [item if isinstance(item, dict) else {"problem": item} for item in found["findings"]]
    return replies.score(replies.prose(found.get("score"))) / 10, items


def _written(finding: dict[str, Any]) -> str:
    severity, criterion, problem, fix = (
        replies.prose(finding.get(key)) for key in ("severity", "criterion", "problem", "fix")
    )
    return f"{severity or 'major'} ({criterion or 'general'}): {problem} Fix: {fix or 'none given'}"
