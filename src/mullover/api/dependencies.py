"""The objects that a run needs and a journal cannot store. Each session gets them anew."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mullover.api.options import OnEvent, OnQuestion, Tools
from mullover.context import Technique
from mullover.core.errors import ConfigError
from mullover.core.model import Model
from mullover.runtime.ledger import ParentBudget
from mullover.tasks.task import Task
from mullover.tools.servers import Server
from mullover.tools.tool import Tool
from mullover.verification.answers import AnswerVerifier


@dataclass(frozen=True)
class RunDependencies:
    models: Sequence[Model] = ()
    """One for each of the spec's models, except in a replay."""
    is_replay: bool = False
    task: Task | None = None
    """The caller's own subclass."""
    technique: Technique | None = None
    """The caller's own technique."""
    answer_verifier: AnswerVerifier = field(default_factory=AnswerVerifier)
    tools: Sequence[Tool] = ()
    servers: Mapping[str, Server] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    on_event: OnEvent | None = None
    parent_budget: ParentBudget | None = None


def as_tools(functions: Tools, on_question: OnQuestion | None) -> list[Tool]:
    async def ask_user(question: str) -> str:
        """Ask the user something that only they can know."""
        assert on_question
        answer = on_question(question)
        return await answer if inspect.isawaitable(answer) else answer

    tools = list(map(Tool.of, [*functions, *([ask_user] if on_question else [])]))
    names = ["finish", "split", *(tool.spec.name for tool in tools)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ConfigError(f"The name {twice!r} is taken by another tool. Rename the function.")
    return tools
