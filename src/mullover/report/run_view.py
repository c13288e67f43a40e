"""All that a stored run can tell, beyond its `Result`."""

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
from mullover.core.result import Result
from mullover.core.thought import Assessment, Thought
from mullover.report.outline import Outline
from mullover.runtime.journal import Attempt, Journal, Role


class RunSummary(Frozen):
    """A line of `mullover runs`. Its fields are the keys of `--json`."""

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

    @property
    def outcome(self) -> str:
        if self.verification == "verified":
            return "verified"
        failed = (self.status, self.verification) == ("finished", "failed")
        return "not verified" if failed else self.status


@dataclass
class CallView:
    """One request to a model, with every attempt at it."""

    attempts: list[Attempt] = field(default_factory=list)
    prompt: list[tuple[str, str]] = field(default_factory=list)
    """Role and text. Empty until a reply has come, since the two are stored together."""
    reply: str = "(No reply is on record.)"
    served: list[tuple[str, Role]] = field(default_factory=list)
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
        for key, (request, (failure, outcome)) in journal.exchanges().items():
            if call := calls.get(key):
                asked = json.loads(request)
                call.prompt = [(turn["role"], turn["content"]) for turn in asked["messages"]]
                call.prompt += [("assistant", asked["prefill"])] if "prefill" in asked else []
                call.reply = f"({outcome})" if failure else json.loads(outcome)["reply"]["text"]
        for thought, key, role in journal.sources():
            if call := calls.get(key):
                call.served.append((thought, role))
        return list(calls.values())


@dataclass(frozen=True)
class RunView:
    summary: RunSummary
    result: Result
    budget: Budget
    seconds: float
    calls: list[CallView]
    assessments: list[Assessment]
    diff: Callable[[str], str]
    """From the captured code to a snapshot."""

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.result, going=self.summary.status == "running")

    def thought(self, key: str) -> Thought:
        if key not in self.outline.thoughts:
            cure = suggest(key, list(self.outline.thoughts)[:20])
            raise ConfigError(
                f"Run {self.summary.run_id} has no thought {key!r}. "
                + (cure if self.outline.thoughts else "It has none yet.")
            )
        return self.outline.thoughts[key]

    def change(self, thought: Thought) -> str:
        """The whole patch as this thought leaves it, if it changed the code."""
        parent = self.outline.thoughts.get(thought.parent or "")
        tree = thought.snapshot
        return self.diff(tree) if tree and parent and tree != parent.snapshot else ""

    def step(self, call: CallView) -> str:
        """What a call was for: the kind of thought that it wrote, or judging."""
        if not call.served:
            return "other" if call.prompt else "unanswered"
        key, role = call.served[-1]  # its subagents come first
        thought = self.outline.thoughts.get(key)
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


def framing_of(thought: Thought) -> str | None:
    """What the think tool made of a note."""
    if not (framing := thought.data.get("think")):
        return None
    missing = f" (no {', '.join(framing['missing'])})" if framing["missing"] else ""
    return f"{framing['completeness']:.0%}{missing}"
