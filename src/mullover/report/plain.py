"""Results and events as plain text, with terminal control characters escaped."""

import re
from collections.abc import Iterator
from decimal import Decimal
from textwrap import indent

from mullover.core.budget import ModelUsage
from mullover.core.check import CheckRun
from mullover.core.event import Event
from mullover.core.result import Result
from mullover.core.text import count, headline, printable
from mullover.core.thought import Assessment, Evidence, Thought, verdict_of
from mullover.report.answers import FILLER
from mullover.report.findings import reason_of
from mullover.report.run_view import RunView, checks_of, completeness_of
from mullover.report.thought_tree import ThoughtTree

_FATES = {
    "verified": "Also passed",
    "doubted": "Doubted",
    "refuted": "Rejected",
    "pruned": "Passed over",
}
_CHANGED_FILE = re.compile(r'^diff --git .* "?b/(.+?)"?\r?$', re.M)


def culprit(result: Result) -> str:
    """Say where `--since` found that the failure began, if it did."""
    if not (found := result.details.get("culprit")):
        return ""
    if not found["commit"]:
        return "The failure began with the uncommitted changes."
    return f"The failure began with {found['commit'][:10]}: {one_line(found['message'], 72)}"


def text_of(thought: Thought) -> str:
    """Return a thought's text or, for a patch that came with none, the lines that it changes."""
    filler = FILLER.fullmatch(thought.text)
    return f"at {filler['places']}" if filler and thought.snapshot else thought.text


def caption(thought: Thought) -> str:
    """Return a thought's text or, for a tool call, the tool and what it acts on."""
    if not (thought.action and isinstance(thought.data.get("arguments"), dict)):
        return text_of(thought)
    return f"{thought.action} {subject(thought)}{' (failed)' * bool(thought.data.get('failed'))}"


def subject(call: Thought) -> str:
    """Return what a tool call acts on: a file, a command, or the text that it looks for."""
    if not isinstance(arguments := call.data["arguments"], dict):
        return str(arguments)
    values = [str(value) for name, value in arguments.items() if value and name != "path"]
    path = str(arguments.get("path") or "")
    if call.action == "grep" and values and path:
        return f"{values[0]} in {path}"
    return path or next(iter(values), "")


def runners_up(tree: ThoughtTree) -> str | None:
    lines = [f"  {runner_up(tree, other, 70)}" for other in tree.runners_up()]
    return "\n".join(["Runners-up:", *lines]) if lines else None


def runner_up(tree: ThoughtTree, other: Thought, limit: int) -> str:
    """Format a runner-up, with the check's reason for rejecting it or else its text."""
    fate, verdict = _FATES.get(tree.states[other.id], "Still open"), verdict_of(other)
    about = reason_of(verdict) if verdict else text_of(other)
    kind = one_line(other.kind, 20)
    return f"{fate} as the {kind} (thought {other.id}): {one_line(about, limit)}"


def thought(view: RunView, one: Thought) -> str:
    """Format one thought in full. The model calls come last, since they are long."""
    facts = {
        "Kind": one.kind,
        "State": view.tree.states[one.id],
        "Score": score(one.score),
        "Model": one.model,
        "Parent": one.parent,
        "Links": ", ".join(f"{link.relation} {link.target}" for link in one.links),
        "Action": one.action,
        "Completeness": completeness_of(one),
    }
    sections = [
        (f"Thought {one.id}", "\n".join(f"{name}: {fact}" for name, fact in facts.items() if fact)),
        ("Text", text_of(one)),
        ("Assessments", "\n".join(assessment(a) for a in view.assessments if a.thought == one.id)),
        ("Patch", view.change(one)),
        ("Evidence", "\n".join(map(evidence, one.evidence))),
        *((f"Check: {check_run(run)}", run.log or "(no output)") for run in checks_of(one)),
    ]
    for call in view.calls:
        if (one.id, "wrote") in call.thought_roles:
            turns = "\n\n".join(f"[{role}]\n{text}" for role, text in call.prompt)
            sections += [("Prompt", turns), (f"Reply: {cost(call.usage)}", call.reply)]
    return printable(
        "\n\n".join(f"## {name}\n\n{text.rstrip()}" for name, text in sections if text)
    )


def assessment(one: Assessment) -> str:
    source = f"{one.source} ({one.model})" if one.model else one.source
    return f"{score(one.value) or 'unscored'} by {source}{f': {one.reason}' if one.reason else ''}"


def diff_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind: `file`, `hunk`, `added`, `removed` or `same`."""
    in_header = False
    for line in patch.removesuffix("\n").split("\n"):
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        kind = {"@": "hunk", "+": "added", "-": "removed"}.get(line[:1], "same")
        yield "file" if in_header else kind, line


def changed_files(patch: str) -> list[str]:
    return _CHANGED_FILE.findall(patch)


def evidence(item: Evidence) -> str:
    if item.kind == "citation":
        return f"{item.source}: {item.text}"
    label = f"$ {item.source}" if item.kind == "probe" else f"A model's test, {item.source}:"
    return f"{label}\n{indent(item.text.rstrip(), '    ')}"


def check_run(run: CheckRun) -> str:
    counts = {"passed": run.passed, "failed": run.failed, "skipped": run.skipped}
    facts = [
        *(f"{number} {name}" for name, number in counts.items() if number),
        "ended at a limit" if run.exit_status is None else f"exit {run.exit_status}",
        f"{run.seconds:.1f} s",
        f"sandbox: {run.sandbox}",
    ]
    return printable(f"{headline(run.command, 60)} ({', '.join(facts)})")


def cost(usage: ModelUsage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    reasoning = f" ({usage.reasoning_tokens:,} reasoning)" if usage.reasoning_tokens else ""
    tokens = f"{usage.input_tokens:,} tokens in{cached} and {usage.output_tokens:,} out{reasoning}"
    tokens += " (estimated)" * usage.estimated
    return f"{count(usage.calls, 'call')}, {tokens}, {cents(usage.cost_usd)}"


def dollars(amount: float | None, unknown: str = "cost unknown") -> str:
    """Format an amount to four digits, for comparing costs that may all be below a cent."""
    return unknown if amount is None else f"${Decimal(f'{amount:.4g}'):f}"


def cents(amount: float | None, unknown: str = "cost unknown") -> str:
    """Format an amount to the cent."""
    if not amount:
        return dollars(amount, unknown)
    return "<$0.01" if amount < 0.01 else f"${amount:,.2f}"


def score(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def one_line(text: str, limit: int) -> str:
    return printable(headline(text, limit))


def event(event: Event) -> str | None:
    """Format an event as one line of progress, or return None if it is not shown."""
    thought, assessment = event.thought, event.assessment
    if event.kind == "started":
        line = f"Run {event.run_id}: {event.text}"
    elif event.kind == "progress":
        line = event.text
    elif thought and assessment:
        value = score(assessment.value) or "unscored"
        line = f"  {thought.id}   {assessment.source} {value}: {headline(assessment.reason, 70)}"
    elif event.kind == "thought" and thought and thought.kind != "problem":
        line = f"  {thought.id} {thought.kind}: {headline(caption(thought), 70)}"
    else:
        return None
    return printable(line)
