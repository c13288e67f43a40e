"""The task of a structured search: small moves, any number of them, and then a conclusion."""

from collections.abc import Sequence

from mullover.core.thought import Thought
from mullover.tasks.definition import Definition, Step
from mullover.tasks.task import Task, redefined

MOVES = "_moves"
MOVE, CONCLUSION = "move", "conclusion"
_MOVE_PROMPT = (
    "Write only the next step of the solution, in one or two sentences, with any calculation "
    "worked out."
)
_CONCLUSION_PROMPT = (
    'State what these steps come to. End with a line that reads "Answer:" and then the answer '
    "alone."
)


class Moves(Task):
    @classmethod
    def within(cls, task: Definition) -> Task:
        """Return the task of moves, with that task's framing and way of judging."""
        steps = (
            Step(name=MOVE, title="Step", prompt=_MOVE_PROMPT),
            Step(name=CONCLUSION, prompt=_CONCLUSION_PROMPT, branch=False),
        )
        shape = {"name": MOVES, "steps": steps, "planned": False, "sizes": ()}
        return redefined(cls("custom"), task.model_copy(update=shape))

    def current_step(self, problem: str, path: Sequence[Thought]) -> str | None:
        return None if path and path[-1].kind == CONCLUSION else MOVE

    def format(self, problem: str, path: Sequence[Thought]) -> str:
        return "\n".join(thought.text for thought in path)

    def final(self, problem: str, path: Sequence[Thought]) -> str | None:
        return path[-1].data.get("answer") or super().final(problem, path)
