"""Results and events as plain text, with terminal control characters escaped."""

from collections.abc import Iterator
from textwrap import indent

from mullover.core.budget import ModelUsage
from mullover.core.check import CheckRun
from mullover.core.event import Event
from mullover.core.result import Result
from mullover.core.text import count, headline, printable
from mullover.core.thought import Assessment, Evidence, Thought
from mullover.report.run_view import RunView, checks_of, completeness_of
from mullover.report.thought_tree import ThoughtTree


def answer(result: Result) -> str:
    """Format the answer, the patch, the evidence and the check's results."""
    sections = [result.answer or "", culprit(result)]
    if result.patch:
        sections.append(f"## Patch\n\n{result.patch.rstrip()}")
    if result.evidence:
        sections.append("## Evidence\n\n" + "\n".join(map(evidence, result.evidence)))
    if result.patch or (result.verification != "unchecked" and result.checks):
        runs = (f"  {when:<8}{check_run(run)}" for when, run in named_checks(result))
        sections.append("\n".join([_verification(result), *runs]))
    return printable("\n\n".join(filter(None, sections)))


def culprit(result: Result) -> str:
    """Say where `--since` found that the failure began, if it did."""
    if not (found := result.details.get("culprit")):
        return ""
    if not found["commit"]:
        return "The failure began with the uncommitted changes."
    return f"The failure began with {found['commit'][:10]}: {one_line(found['message'], 72)}"


def caption(thought: Thought) -> str:
    """Return a thought's text or, for a tool call, the tool and what it acts on."""
    arguments = thought.data.get("arguments")
    if not (thought.action and isinstance(arguments, dict)):
        return thought.text
    subject = arguments.get("path") or next(iter(arguments.values()), "")
    return f"{thought.action} {subject}{' (failed)' * bool(thought.data.get('failed'))}"


def runners_up(result: Result) -> str | None:
    tree = ThoughtTree.of(result)
    lines = [f"  {runner_up(tree, other, 42)}" for other in tree.runners_up()]
    return "\n".join(["Runners-up:", *lines]) if lines else None


def runner_up(tree: ThoughtTree, other: Thought, limit: int) -> str:
    """Format a runner-up, with the check's reason for rejecting it or else its text."""
    facts = filter(None, [tree.states[other.id], score(other.score)])
    about = other.data.get("verdict", {}).get("reason") or other.text
    return f"{other.id} {one_line(other.kind, 20)} ({', '.join(facts)}): {one_line(about, limit)}"


def status_line(view: RunView) -> str:
    """Say how the run ended, and whether its answer was verified."""
    result, status = view.result, view.summary.status
    stops = {
        "running": "This run is still running.",
        "killed": "This run was killed.",
        "cancelled": "This run was interrupted.",
        "budget": "The budget ran out.",
        "deadline": "The time ran out.",
        "error": f"This run failed. {result.error and result.error.message}",
    }
    nothing = "There is no answer yet." if status == "running" else "There is no answer."
    verdict = _verification(result) if result.answer else nothing
    if result.answer and result.verification == "unchecked" and not result.patch:
        verdict = "Unchecked: no code has tested this answer."
    return f"{stops.get(status, '')} {verdict}".strip()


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
        ("Text", one.text),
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
    for line in patch.rstrip().split("\n"):
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        kind = {"@": "hunk", "+": "added", "-": "removed"}.get(line[:1], "same")
        yield "file" if in_header else kind, line


def evidence(item: Evidence) -> str:
    if item.kind == "citation":
        return f"{item.source}: {item.text}"
    label = f"$ {item.source}" if item.kind == "probe" else f"A model's test, {item.source}:"
    return f"{label}\n{indent(item.text.rstrip(), '    ')}"


def _verification(result: Result) -> str:
    reason = result.details.get("verdict")
    if result.verification == "unchecked":
        line = "Unchecked: no --check was given."
        line += f" {reason[0].upper()}{reason[1:]}." if reason else ""
    elif result.verification == "verified":
        line = f"Verified: {reason}."
    else:
        line = f"Not verified: {reason or 'no patch came as far as the check'}."
    if sizes := result.details.get("refactoring"):
        changes = (
            f"{name} {was} to {sizes['after'][name]}" for name, was in sizes["before"].items()
        )
        line += f" In the files changed: {', '.join(changes)}."
    return line


def named_checks(result: Result) -> list[tuple[str, CheckRun]]:
    has_suite = {"suite", "reproduction"} <= result.details.keys()
    names = ("before", "after", *["suite"] * has_suite, "confirm")
    return list(zip(names, result.checks, strict=False))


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
    return f"{count(usage.calls, 'call')}, {tokens}, {dollars(usage.cost_usd)}"


def dollars(amount: float | None, unknown: str = "cost unknown") -> str:
    return unknown if amount is None else f"${amount:.4g}"


def score(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def one_line(text: str, limit: int) -> str:
    return printable(headline(text, limit))


def next_step(result: Result) -> str | None:
    run = result.run_id
    if result.verification == "verified":
        return f"To apply the patch: mullover apply {run}"
    if result.stop_reason in ("budget", "deadline"):
        return f"This is the best so far. To go on: mullover resume {run}, with a higher limit"
    is_transient = result.error and result.error.kind in ("provider", "store", "internal")
    if result.stop_reason == "cancelled" or is_transient:
        return f"To go on: mullover resume {run}"
    if result.technique == "repair" and result.stop_reason == "finished" and not result.patch:
        return f'To go on with a hint: mullover resume {run} --hint "..."'
    if result.patch:
        return f"To apply the patch all the same: mullover apply --force {run}"
    if result.stop_reason == "finished" and result.answer is None:
        return "No answer was found. Try a stronger model, or another --seed."
    return f"To see the reasoning: mullover show {run}" if len(result.thoughts) > 1 else None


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
