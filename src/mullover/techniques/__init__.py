"""Ways of reasoning, one a file. Bound to a job and a method, each is a `Technique`."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from mullover.core.thought import Thought
from mullover.runtime.context import Context
from mullover.search.job import Job
from mullover.techniques.direct import direct
from mullover.techniques.method import Method
from mullover.techniques.tree import tree


class Entry(NamedTuple):
    run: Callable[[Job, Method, Context, Thought], Awaitable[Thought]]
    version: int
    """Raise it with any change to what the technique asks, or when. Older runs then still open,
    but say that they cannot be resumed or replayed."""


TECHNIQUES = {"direct": Entry(direct, 1), "tree": Entry(tree, 1)}


def choose(*, check: bool, task_named: bool) -> tuple[str, str]:
    """What `auto` stands for, and why."""
    if check:
        return "tree", "there is a check to search against"
    if task_named:
        return "tree", "the task has steps to work through"
    return "direct", "there is no check, and no task was named"
