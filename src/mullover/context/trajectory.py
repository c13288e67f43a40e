"""The path from a problem to a thought, and the answer that it amounts to."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from mullover.core.thought import PROBLEM_KINDS, Thought
from mullover.runtime.answers import final_answer
from mullover.tasks.definition import Definition
from mullover.tasks.moves import MOVES, Moves
from mullover.tasks.task import Task, definition_of, redefined


class Trajectory(NamedTuple):
    """A problem and the thoughts since, as a task's hooks take them."""

    problem: str
    path: list[Thought]

    @classmethod
    def of(cls, lineage: Sequence[Thought]) -> Self:
        start = max(n for n, thought in enumerate(lineage) if thought.kind in PROBLEM_KINDS)
        return cls(lineage[start].text, list(lineage[start + 1 :]))


class Answer(NamedTuple):
    text: str
    final: str | None
    """The short value alone, where there is one."""

    @property
    def short(self) -> str | None:
        """What to compare with other answers: that value, a closing number, or a few words."""
        # A closing number is a result, unless it belongs to a name, as in "Python 3".
        ending = re.search(r"(\b[A-Z]\w* )?(-?\d[\d,]*(?:\.\d+)?)\W*$", self.text[-60:])
        result = ending[2] if ending and not ending[1] else None
        return self.final or result or (self.text if len(self.text.split()) <= 5 else None)


def task_data(task: Task) -> dict[str, object]:
    """Return what a problem's thought stores of its task, to format a stored run's answer."""
    return {"task": definition_of(task).model_dump(exclude={"prompts"}, exclude_defaults=True)}


def steps_of(lineage: Sequence[Thought]) -> list[str]:
    """Return the step names of the task of the lineage's last problem."""
    return [step["name"] for step in _stored_task(lineage)["steps"]]


def _stored_task(lineage: Sequence[Thought]) -> dict[str, list[dict[str, str]]]:
    tasks = (thought.data["task"] for thought in reversed(lineage) if "task" in thought.data)
    return next(tasks, {"steps": []})


def answer_of(lineage: Sequence[Thought], hooks: Task) -> Answer:
    """Return the last thought or, if it is a step of a task, all the steps that led to it."""
    last, steps = lineage[-1], steps_of(lineage)
    if last.data.get("gave_up"):
        return Answer(last.text, None)
    problem, since = Trajectory.of(lineage)
    # A task may have a step called "answer", and a technique's own answer is none of its steps.
    path = [thought for thought in since if thought.kind in steps]
    if last not in path or (last.kind == "answer" and len(path) < len(steps)):
        return Answer(last.text, last.data.get("answer") or final_answer(last.text))
    definition = Definition.model_validate(_stored_task(lineage))
    task = redefined(Moves("custom") if definition.name == MOVES else hooks, definition)
    if last.snapshot and definition.on_code:
        # Of a patch and its revisions, or a guess and the cause found, the last is the one.
        latest = {thought.kind: thought for thought in path}
        path = [latest[step] for step in steps if step in latest]
    complete = task.current_step(problem, path) is None or task.is_goal(problem, path)
    return Answer(task.format(problem, path), task.final(problem, path) if complete else None)
