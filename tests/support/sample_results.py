"""Results made without a run, for what the views say of them."""

from dataclasses import replace
from datetime import UTC, datetime

from mullover import Budget, Result, Thought
from mullover.core.check import Audit, CheckRun, Doubt, Verdict
from mullover.core.thought import Evidence, verdict_data
from mullover.report.run_view import RunSummary, RunView

RUN = "20260101-000000-0000000"
CAUSE = "The rate is wrong."
PATCH = """\
diff --git a/prices.py b/prices.py
--- a/prices.py
+++ b/prices.py
@@ -1,2 +1,2 @@
 def tax(cents):
-    return cents // 4
+    return cents // 5
"""
TARGETS = ["test_prices.py::test_total", "test_prices.py::test_tax"]
DOUBT = Doubt(
    kind="regression",
    text="A float worked before the patch, and now raises AttributeError.",
    evidence="from prices import tax\ntax(19.99)",
)


def check_run(passed, failed=0):
    counts = {"passed": passed, "failed": failed, "skipped": 0, "exit_status": min(failed, 1)}
    return CheckRun(command="pytest", seconds=1, sandbox="none", log="", **counts)


def passing(*doubts, after=None):
    audit = Audit(doubts=doubts, tried=("214 inputs behave as before.",), untested=("No C ran.",))
    reason, runs = "2 failing tests fixed, and no test broken", (after or check_run(8),)
    return Verdict(verified=True, progress=1, reason=reason, runs=runs, audit=audit)


def failing(after, broken=(), reason="1 of 2 failing tests still fails"):
    return Verdict(
        verified=False, progress=0.4, reason=reason, runs=(after,), fixed=TARGETS[:1], broken=broken
    )


def repaired(verdict, details=None, **fields):
    """The result of a repair in which 6 tests passed and 2 failed before the patch."""
    filler, audit = "A change to prices.py:2.", verdict.audit
    problem = Thought(id="0", kind="problem", text="too high", snapshot="old")
    patch = Thought(
        id="1", parent="0", kind="solution", text=filler, snapshot="new", data=verdict_data(verdict)
    )
    facts = {"winner": "1", "verdict": verdict.reason, "targets": TARGETS}
    facts |= {"audit": audit.model_dump(exclude={"doubts"})} if audit else {}
    usual = {
        "run_id": RUN,
        "task": "debug",
        "technique": "repair",
        "answer": f"## Root cause\n\n{CAUSE}\n\n## Solution\n\n{filler}",
        "patch": PATCH,
        "verification": "verified" if verdict.verified else "failed",
        "doubts": audit.doubts if audit else (),
        "checks": (check_run(6, 2), *verdict.runs),
        "evidence": (Evidence(kind="citation", source="prices.py:2", text="return cents // 4"),),
        "details": facts | (details or {}),
        "stop_reason": "finished",
        "thoughts": (problem, patch),
    }
    return Result(**usual | fields)


def reviewed(verdict, **details):
    """The result of `verify`."""
    fields = {"task": "verify", "technique": "verify", "answer": "A diff of 1 file."}
    return repaired(verdict, {"strict": True, **details}, evidence=(), **fields)


def answered(text):
    return Result(
        run_id=RUN, task="custom", technique="direct", answer=text, stop_reason="finished"
    )


def view_of(result, problem="too high"):
    summary = RunSummary(
        run_id=RUN,
        started=datetime(2026, 1, 1, tzinfo=UTC),
        status=result.stop_reason,
        problem=problem,
        **result.model_dump(include={"task", "technique", "verification"}),
    )
    return RunView(summary, result, Budget(), 1, [], [], lambda tree: result.patch or "")


def changed(view, **fields):
    return replace(view, result=view.result.model_copy(update=fields))
