"""What to do after a run, as commands to type."""

import re
from typing import NamedTuple

from mullover.core.result import Result
from mullover.report.findings import Findings

_TRANSIENT = ("provider", "store", "internal")


class NextStep(NamedTuple):
    text: str
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text}: {self.command}" if self.command else self.text


def next_steps(findings: Findings) -> list[NextStep]:
    if not findings.result.run_id or findings.status == "running":
        return []
    return _after_review(findings) if findings.is_review else _after_run(findings)


def _after_review(findings: Findings) -> list[NextStep]:
    result = findings.result
    if result.doubts:
        return [
            NextStep("Read the doubts. Where one holds, correct the patch and verify it again.")
        ]
    if result.stop_reason != "finished":
        return [NextStep("The review did not finish. Verify the patch again.")]
    return [] if findings.passes else [NextStep("Correct the patch, and verify it again.")]


def _after_run(findings: Findings) -> list[NextStep]:
    result = findings.result
    run, stop = result.run_id, result.stop_reason
    resume = f"mullover resume {run}"
    hint = [NextStep("To go on with a hint", f'{resume} --hint "..."')] * findings.takes_hint
    force = " --force" * (result.verification != "verified")
    anyway = NextStep("To apply the patch all the same", f"mullover apply{force} {run}")

    if result.doubts:
        return [NextStep("Read the doubts before you apply the patch."), *hint, anyway]
    if result.patch and result.verification == "verified":
        return [NextStep("To apply the patch", f"mullover apply {run}")]
    if stop in ("budget", "deadline"):
        best = "This is the best so far. " * bool(result.answer)
        return [NextStep(f"{best}To go on, with a higher limit", f"{resume} {_limit(result)} N")]
    if stop == "cancelled" or (result.error and result.error.kind in _TRANSIENT):
        return [NextStep("To go on", resume)]
    if result.error:
        return [NextStep("Correct what the error names, and give the command again.")]
    retry = hint or [NextStep("Try a stronger model, or another --seed.")]
    if result.patch:
        return [*retry * findings.is_rejected, anyway]
    if hint or findings.is_rejected or result.answer is None:
        return retry
    return [NextStep("To see the reasoning", f"mullover show {run}")] * (len(result.thoughts) > 1)


def _limit(result: Result) -> str:
    """Return the flag of the limit that stopped the run, which its last warning names."""
    if result.stop_reason == "deadline":
        return "--max-time"
    named: list[str] = re.findall(r"--max-(?:calls|tokens|cost)", " ".join(result.warnings))
    return named[-1] if named else "--max-calls"
