"""The keywords of `solve`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from mullover.core.budget import Budget
from mullover.core.event import Event
from mullover.core.model import Model
from mullover.tasks.task import Task

Models = str | Model | Sequence[str | Model]
OnEvent = Callable[[Event], object]


class Options(TypedDict, total=False):
    """Each mirrors the flag of its name. None, like leaving it out, means the configured value."""

    models: Models | None
    task: str | Path | Task | None
    technique: str | None
    repo: str | Path | None
    check: str | None
    budget: Budget | None
    on_event: OnEvent | None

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
    seed: int | None
    n_generate: int | None
    n_evaluate: int | None
    n_select: int | None
    max_depth: int | None
    method_generate: str | None

    concurrency: int | None
    request_timeout: float | str | None
    sandbox: str | None
    allow_network: bool | None
