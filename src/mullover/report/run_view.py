"""A stored run as the views need it: its result, calls, assessments and diffs."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from mullover.core.budget import Budget, Charge, ModelUsage
from mullover.core.check import CheckRun
from mullover.core.errors import ConfigError, suggest
from mullover.core.frozen import Frozen
from mullover.core.model import ToolCall
from mullover.core.result import Result
from mullover.core.text import count
from mullover.core.thought import Assessment, Thought
from mullover.report.findings import Findings
from mullover.report.thought_tree import ThoughtTree
from mullover.runtime.journal import Journal, RecordedAttempt, Role


class RunSummary(Frozen):
    """One row of `mullover runs`. Its fields are the keys of `--json`."""

    run_id: str
    started: datetime
    status: str
    """A `stop_reason`, or else `running`, `killed` or `unreadable`."""
    repository: str | None = None
    problem: str | None = None
    task: str | None = None
    technique: str | None = None
    verification: str | None = None
    calls: int | None = None
    cost_usd: float | None = None
    doubts: int = 0

    @property
    def outcome(self) -> str:
        if self.verification == "verified":
            outcome = "verified"
        else:
            failed = (self.status, self.verification) == ("finished", "failed")
            outcome = "not verified" if failed else self.status
        return f"{outcome}, {count(self.doubts, 'doubt')}" if self.doubts else outcome


@dataclass
class CallView:
    """One request to a model, with every attempt at it."""

    attempts: list[RecordedAttempt] = field(default_factory=list)
    prompt: list[tuple[str, str]] = field(default_factory=list)
    """Role and text. Empty until a reply has come, since the two are stored together."""
    reply: str = "(No reply is on record.)"
    thought_roles: list[tuple[str, Role]] = field(default_factory=list)
    """The thoughts that it wrote or judged."""

    @property
    def model(self) -> str:
        return self.attempts[-1].charge.model

    @property
    def usage(self) -> ModelUsage:
        return ModelUsage.of([attempt.charge for attempt in self.attempts])

    @classmethod
    def all(cls, journal: Journal) -> list[Self]:
        calls: dict[str, Self] = defaultdict(cls)
        for attempt in journal.attempts():
            calls[attempt.key].attempts.append(attempt)
        for key, (asked, (failure, outcome)) in journal.exchanges().items():
            if call := calls.get(key):
                call.prompt = [
                    (turn["role"], _written(turn, "content")) for turn in asked["messages"]
                ]
                call.prompt += [("assistant", asked["prefill"])] if "prefill" in asked else []
                reply = {"text": f"({outcome})"} if failure else json.loads(outcome)["reply"]
                call.reply = _written(reply, "text")
        for thought, key, role in journal.sources():
            if call := calls.get(key):
                call.thought_roles.append((thought, role))
        return list(calls.values())


def _written(turn: dict[str, Any], text_key: str) -> str:
    """Return a stored message or reply as text, with its thinking, tool calls and refusal."""
    calls = map(ToolCall.model_validate, turn.get("tool_calls", ()))
    parts = (
        turn.get("thinking") and f"(Thinking: {turn['thinking']})",
        turn[text_key],
        *(f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})" for call in calls),
        turn.get("refusal") and f"(Refused: {turn['refusal']})",
    )
    return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class RunView:
    summary: RunSummary
    result: Result
    budget: Budget
    seconds: float
    calls: list[CallView]
    assessments: list[Assessment]
    diff: Callable[[str], str]
    """Returns the diff from the captured code to a given snapshot."""

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.result, self.summary.status)

    @property
    def tree(self) -> ThoughtTree:
        return self.findings.tree

    def thought(self, key: str) -> Thought:
        if key not in self.tree.thoughts:
            cure = suggest(key, list(self.tree.thoughts)[:20])
            raise ConfigError(
                f"Run {self.summary.run_id} has no thought {key!r}. "
                + (cure if self.tree.thoughts else "It has none yet.")
            )
        return self.tree.thoughts[key]

    def change(self, thought: Thought) -> str:
        """Return the whole patch as of this thought, or "" if it changed or checked no code."""
        parent = self.tree.thoughts.get(thought.parent or "")
        snapshot = thought.snapshot
        is_patch = parent and (snapshot != parent.snapshot or "verdict" in thought.data)
        return self.diff(snapshot) if snapshot and is_patch else ""

    def step(self, call: CallView) -> str:
        """Return a call's purpose: the kind of thought that it wrote, or `judging`."""
        if not call.thought_roles:
            return "other" if call.prompt else "unanswered"
        key, role = call.thought_roles[-1]  # its subagents come first
        thought = self.tree.thoughts.get(key)
        return thought.kind if thought and role == "wrote" else "judging"

    def by_step(self) -> dict[str, ModelUsage]:
        charges: dict[str, list[Charge]] = defaultdict(list)
        for call in self.calls:
            charges[self.step(call)] += [attempt.charge for attempt in call.attempts]
        return {step: ModelUsage.of(each) for step, each in charges.items()}


def checks_of(thought: Thought) -> list[CheckRun]:
    """The check on a thought's patch or, for the problem, on the untouched code."""
    own = thought.kind == "problem" and "run" in thought.data
    runs: list[Any] = [thought.data["run"]] if own else []
    return list(map(CheckRun.model_validate, thought.data.get("verdict", {}).get("runs", runs)))


def completeness_of(thought: Thought) -> str | None:
    """Format a think note's completeness, with the parts that it lacks."""
    if not (note := thought.data.get("think")):
        return None
    missing = f" (no {', '.join(note['missing'])})" if note["missing"] else ""
    return f"{note['completeness']:.0%}{missing}"
