"""The specification of a run. It is stored in the journal, and holds no secret."""

from pathlib import Path

from pydantic import ConfigDict, Field, ValidationError

from mullover.context.requirements import Requirements
from mullover.core.budget import Budget
from mullover.core.check import CheckSpec
from mullover.core.errors import ConfigError, StoreError
from mullover.core.excerpt import Excerpt
from mullover.core.frozen import Frozen
from mullover.core.text import storable
from mullover.runtime.journal import Journal
from mullover.runtime.pool import ModelRef
from mullover.tasks.definition import Definition
from mullover.techniques.auto.triage import Triage
from mullover.techniques.tuning import Tuning
from mullover.workspace.snapshot import Snapshot


class SandboxConfig(Frozen):
    """What a command in the sandbox may use."""

    sandbox: str = "auto"
    allow_network: bool = False
    env: tuple[str, ...] = ()
    """Names only."""
    mounts: tuple[Path, ...] = ()


class RunSpec(Frozen):
    # The aliases are the stored keys.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    problem: str
    files: tuple[Excerpt, ...] = ()
    requirements: Requirements = Requirements()
    snapshot: Snapshot | None = None
    check: CheckSpec | None = None
    suite: CheckSpec | None = None
    """How to run the existing tests where no check fails. With `--reproduce` it is the check."""
    since: str | None = None
    audit: bool = False
    challenge: bool = False
    """A model challenges every patch that passes, and not only one that code doubts."""
    strict: bool = False
    patched: str | None = None
    """Under `verify`, the tree after the diff. The snapshot is the code before it."""
    sandbox: SandboxConfig = Field(SandboxConfig(), alias="enclosure")

    tasks: tuple[Definition, ...]
    """More than one for a chain."""
    save_task: Path | None = None
    technique: str
    versions: dict[str, int]
    """Of the built-in techniques that it may use."""
    why: str | None = None
    """Why `auto` chose the technique."""
    triage: Triage | None = None
    """If the model may hand the problem over. That amends the task, technique and snapshot."""
    tuning: Tuning
    seed: int
    own: dict[str, str] = {}
    """What only the caller can hand in again: by keyword, a description of it."""

    models: tuple[ModelRef, ...] = Field(alias="seats")
    """The models that work, then the judge if one was named, then those of `--escalate`."""
    specs: tuple[str, ...]
    """The current spec of each, since a resumed run may be given other models."""
    workers: int
    escalations: int = 0
    subagents: bool = False
    ratio: tuple[int, ...] | None = None
    concurrency: int | None = None
    request_timeout: float | None = None

    budget: Budget
    cost_capped: bool = False
    """The cap on cost is the user's own, so every model needs a known price."""

    @property
    def task_name(self) -> str:
        return ",".join(task.name for task in self.tasks)

    @classmethod
    def read(cls, journal: Journal) -> "RunSpec":
        if not (stored := journal.fact("plan")):
            raise StoreError(f"Run {journal.path.parent.name} ended before it began. Start anew.")
        try:
            return cls.model_validate(stored)
        except ValidationError:
            raise StoreError(
                f"Run {journal.path.parent.name} has settings that this release does not know. "
                "Upgrade mullover."
            ) from None

    def require(self, **handed_in: object) -> None:
        """Check that this release, and this caller, have what the run was made with."""
        techniques = self.tuning.techniques()
        for name, version in self.versions.items():
            if techniques[name].version != version:
                raise StoreError(
                    f"This run used version {version} of the technique {name!r}, which this "
                    "release does not have. Its result still opens; to go on, start a new run."
                )
        for keyword, value in handed_in.items():
            if keyword in self.own and not value:
                raise ConfigError(
                    f"This run used {self.own[keyword]}. Call mullover.resume or mullover.replay "
                    f"from Python, and pass `{keyword}` again."
                )

    def accept_hint(self, hint: object) -> str:
        if not isinstance(hint, str) or not hint.strip():
            raise ConfigError("--hint is empty. Say in a sentence what to do differently.")
        if self.technique != "repair" or not self.snapshot or not self.tasks[-1].patch_step:
            raise ConfigError(
                f"--hint continues a repair, and this run is {self.task_name} by {self.technique}. "
                "Start a new run, with the hint in its problem."
            )
        return storable(hint.strip())

    def write(self, journal: Journal) -> None:
        journal.set_fact("plan", self.model_dump())
