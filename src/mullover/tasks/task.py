"""A kind of problem: its steps, its prompts, and what code can tell about an answer."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from mullover.core.errors import ConfigError
from mullover.core.thought import Thought
from mullover.runtime import replies
from mullover.runtime.answers import final_answer
from mullover.tasks import loading, templates
from mullover.tasks.definition import Definition
from mullover.tasks.scoring import read_score


class Task:
    """A task file, by built-in name or by path. A subclass can replace any hook.

    `path` is always the thoughts so far, oldest first, without the problem. A hook must give the
    same result for the same arguments, because a resumed run calls it again.
    """

    source: ClassVar[str | Path | None] = None

    def __init__(self, source: str | Path | None = None) -> None:
        if not (source := source or self.source):
            raise ConfigError("A Task needs a built-in name or a file: pass it, or set `source`.")
        self._definition = loading.load(source)

    @property
    def name(self) -> str:
        return self._definition.name

    def state(self, problem: str, path: Sequence[Thought]) -> str:
        """Return the state that the path reaches. One step's thoughts with equal states merge."""
        return "\n\n".join(thought.text for thought in path)

    def current_step(self, problem: str, path: Sequence[Thought]) -> str | None:
        """Return the name of the step to take next, or None when the path is complete."""
        names = [step.name for step in self._definition.steps]
        done = [thought.kind for thought in path if thought.kind in names]
        ahead = names[names.index(done[-1]) + 1 :] if done else names
        return ahead[0] if ahead else None

    def propose_prompt(self, problem: str, path: Sequence[Thought], step: str, count: int) -> str:
        """Return the prompt for `count` thoughts. The problem and the evidence go ahead of it."""
        values = self._values(problem, path)
        wanted = self._definition.step(step)
        instruction = templates.render(wanted.prompt, values, name=step)
        return self._definition.render(
            "propose", **values, step=wanted.heading, instruction=instruction, count=count
        )

    def value_prompt(self, problem: str, path: Sequence[Thought]) -> str:
        """Return the prompt for a judge of the path's last thought."""
        return self._definition.render(
            "value",
            **self._values(problem, path[:-1]) | {"state": self.state(problem, path)},
            step=self._definition.step(path[-1].kind).heading,
            candidate=path[-1].text,
            verdicts=self._definition.ladder,
            rubric=list(self._definition.rubric),
        )

    def read_value(self, reply: str) -> float | None:
        """Return the score in [0, 1] that a judge's reply gives, or None if it gives none."""
        try:
            return read_score(reply, self._definition)
        except replies.ParseError:
            return None

    def vote_prompt(self, problem: str, paths: Sequence[Sequence[Thought]]) -> str:
        """Return the prompt for a judge who is to pick the best of these paths, numbered from 1."""
        levels = zip(*(path[:-1] for path in paths), strict=False)
        shared = sum(len({thought.id for thought in level}) == 1 for level in levels)
        candidates = ["\n\n".join(thought.text for thought in path[shared:]) for path in paths]
        values = self._values(problem, paths[0][:shared])
        return self._definition.render("vote", **values, candidates=candidates)

    def read_vote(self, reply: str, count: int) -> int | None:
        """Return the index, from 0, of the path that a judge's reply picks, or None."""
        try:
            return replies.choice(reply, count)
        except replies.ParseError:
            return None

    def check(self, problem: str, path: Sequence[Thought]) -> float | None:
        """Score the last thought, if code can: 0 prunes it. None leaves it to a judge."""
        return None

    def is_goal(self, problem: str, path: Sequence[Thought]) -> bool:
        """Whether code can tell that this path solves the problem. That ends the search."""
        return False

    def format(self, problem: str, path: Sequence[Thought]) -> str:
        """Return the answer as the user reads it."""
        if len(self._definition.steps) == 1:
            return path[-1].text
        return "\n\n".join(f"## {step['step']}\n\n{step['text']}" for step in self._shown(path))

    def final(self, problem: str, path: Sequence[Thought]) -> str | None:
        """Return the short value alone, where the problem has one."""
        return final_answer(path[-1].text)

    def _values(self, problem: str, path: Sequence[Thought]) -> dict[str, object]:
        return {"problem": problem, "path": self._shown(path), "state": self.state(problem, path)}

    def _shown(self, path: Sequence[Thought]) -> list[dict[str, str]]:
        # Steps and texts only, so that no template can tell a judge who wrote what.
        headings = {step.name: step.heading for step in self._definition.steps}
        return [{"step": headings.get(t.kind, t.kind.capitalize()), "text": t.text} for t in path]


# Functions and not methods, to keep them out of the public class.


def definition_of(task: Task) -> Definition:
    return task._definition


def is_builtin(task: Task, name: str) -> bool:
    """Whether it is this built-in task as it comes, and no subclass or file of that name."""
    return type(task) is Task and task._definition == loading.load(name)


def overrides(task: Task, hook: str) -> bool:
    return getattr(type(task), hook) is not getattr(Task, hook)


def redefined(task: Task, definition: Definition) -> Task:
    """Return the same hooks over another definition."""
    twin = copy.copy(task)
    twin._definition = definition
    return twin
