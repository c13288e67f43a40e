"""The keywords of `solve`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from mullover.context import Technique
from mullover.core.budget import Budget
from mullover.core.event import Event
from mullover.core.model import Model
from mullover.tasks.task import Task

Models = str | Model | Sequence[str | Model]
OnEvent = Callable[[Event], object]
OnQuestion = Callable[[str], str | Awaitable[str]]
Tools = Sequence[Callable[..., Any]]


class Options(TypedDict, total=False):
    """Each mirrors the flag of its name. None, like leaving it out, means the configured value."""

    models: Models | None
    task: str | Path | Task | None
    technique: str | Technique | None
    repo: str | Path | None
    check: str | None
    budget: Budget | None
    tools: Tools | None
    on_event: OnEvent | None
    on_question: OnQuestion | None

    files: Sequence[str | Path] | None
    confirm: str | None
    setup: str | None
    targets: Sequence[str] | None
    junit: str | None
    repeat: int | None
    check_timeout: float | str | None
    env: Sequence[str] | Mapping[str, str] | None
    mounts: Sequence[str | Path] | None
    protect: Sequence[str] | None
    allow_test_edits: bool | None

    ratio: str | Sequence[int] | None
    judge: str | Model | None
    subagents: bool | None
    effort: str | None
    seed: int | None
    options: Mapping[str, object] | Sequence[str] | None
    save_task: str | Path | None
    algorithm: str | None
    n_generate: int | None
    n_evaluate: int | None
    n_select: int | None
    max_depth: int | None
    method_generate: str | None
    method_evaluate: str | None
    method_select: str | None

    concurrency: int | None
    request_timeout: float | str | None
    sandbox: str | None
    allow_network: bool | None
