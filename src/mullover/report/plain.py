"""Results and events as plain text. Nothing in it can steer a terminal."""

from textwrap import indent

from mullover.core.budget import ModelUsage
from mullover.core.check import CheckRun
from mullover.core.event import Event
from mullover.core.result import Result
from mullover.core.text import count, headline, printable
from mullover.core.thought import Evidence


def answer(result: Result) -> str:
    """The answer, and where there is a patch, its evidence and what the check made of it."""
    sections = [result.answer or ""]
    if result.evidence:
        sections.append("## Evidence\n\n" + "\n".join(map(_evidence, result.evidence)))
    if result.patch:
        sections.append(f"## Patch\n\n{result.patch.rstrip()}")
    if result.patch or (result.verification != "unchecked" and result.checks):
        sections.append(_verification(result))
    return printable("\n\n".join(filter(None, sections)))


def _evidence(item: Evidence) -> str:
    if item.kind == "citation":
        return f"{item.source}: {item.text}"
    label = f"$ {item.source}" if item.kind == "probe" else f"A model's test, {item.source}:"
    return f"{label}\n{indent(item.text.rstrip(), '    ')}"


def _verification(result: Result) -> str:
    reason = result.details.get("verdict")
    if result.verification == "unchecked":
        line = "Unchecked: no --check was given."
        line += f" By the model's own test, {reason}." if reason else ""
    elif result.verification == "verified":
        line = f"Verified: {reason}."
    else:
        line = f"Not verified: {reason or 'no patch came as far as the check'}."
    if sizes := result.details.get("refactoring"):
        changes = (
            f"{name} {was} to {sizes['after'][name]}" for name, was in sizes["before"].items()
        )
        line += f" In the files changed: {', '.join(changes)}."
    runs = zip(("before", "after", "confirm"), result.checks, strict=False)
    return "\n".join([line, *(f"  {when:<8}{check_run(run)}" for when, run in runs)])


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
    dollars = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4g}"
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{count(usage.calls, 'call')}, {tokens}{' (estimated)' * usage.estimated}, {dollars}"


def next_step(result: Result) -> str | None:
    run = result.run_id
    if result.verification == "verified":
        return f"To apply the patch: mullover apply {run}"
    if result.stop_reason in ("budget", "deadline"):
        return f"This is the best so far. To go on: mullover resume {run}, with a higher limit"
    if result.stop_reason == "cancelled" or (result.error and result.error.kind == "provider"):
        return f"To go on: mullover resume {run}"
    if result.patch:
        return f"To apply the patch all the same: mullover apply --force {run}"
    if result.stop_reason == "finished" and result.answer is None:
        return "No answer was found. Try a stronger model, or another --seed."
    return None


def event(event: Event) -> str | None:
    """One line of progress, or None for what is not worth a line."""
    thought, assessment = event.thought, event.assessment
    if event.kind == "started":
        line = f"Run {event.run_id}: {event.text}"
    elif event.kind == "progress":
        line = event.text
    elif thought and assessment:
        score = "unscored" if assessment.value is None else f"{assessment.value:.2f}"
        line = f"  {thought.id}   {assessment.source} {score}: {headline(assessment.reason, 70)}"
    elif thought and thought.kind != "problem":
        line = f"  {thought.id} {thought.kind}: {headline(thought.text, 70)}"
    else:
        return None
    return printable(line)
