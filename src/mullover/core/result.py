"""What a run returns. Its fields are the keys of `--json`."""

import json
from typing import Any, Literal, Self

from mullover.core.budget import Usage
from mullover.core.check import CheckRun, Doubt
from mullover.core.errors import ConfigError, MulloverError
from mullover.core.frozen import Frozen
from mullover.core.text import headline, storable
from mullover.core.thought import Evidence, Thought

StopReason = Literal["finished", "budget", "deadline", "cancelled", "error"]

RAISED_BY_VERIFIER = "The verifier raised this. Fix it, and resume the run."
"""A note on an exception, which is then no fault of mullover's."""
_THOUGHT_KEYS = ("id", "parent", "kind", "text", "model", "score")


class Failure(Frozen):
    kind: str
    message: str

    @classmethod
    def of(cls, error: BaseException) -> Self:
        """Describe an error. One that mullover did not raise on purpose is of kind `internal`."""
        if isinstance(error, MulloverError):
            return cls(kind=error.kind, message=storable(str(error)))
        cause = headline(f"{type(error).__name__}: {error}", 300).rstrip(":. ")
        if RAISED_BY_VERIFIER in getattr(error, "__notes__", ()):
            return cls(kind=ConfigError.kind, message=storable(f"{cause}. {RAISED_BY_VERIFIER}"))
        message = f"Unexpected {cause}. This is a bug in mullover. Please report it."
        return cls(kind=MulloverError.kind, message=storable(message))


class Result(Frozen):
    run_id: str | None = None
    """None only if the run was refused before it began."""
    task: str | None = None
    technique: str | None = None
    answer: str | None = None
    final: str | None = None
    """The short value alone, where the problem has one."""
    output: Any = None
    """The answer as an instance of `output_type`. In a stored result, it is plain JSON data."""
    patch: str | None = None
    verification: Literal["verified", "failed", "unchecked"] = "unchecked"
    doubts: tuple[Doubt, ...] = ()
    """Reasons to distrust the patch, though it passes."""
    checks: tuple[CheckRun, ...] = ()
    """The base's run first, then the winner's."""
    evidence: tuple[Evidence, ...] = ()
    details: dict[str, Any] = {}
    stop_reason: StopReason
    error: Failure | None = None
    usage: Usage = Usage()
    thoughts: tuple[Thought, ...] = ()
    warnings: tuple[str, ...] = ()

    def to_json(self) -> str:
        """What `--json` prints. It is ASCII, so it is safe in any terminal and locale."""
        fields = self.model_dump(mode="json", by_alias=True, exclude={"thoughts"})
        thoughts = [{key: getattr(t, key) for key in _THOUGHT_KEYS} for t in self.thoughts]
        return json.dumps(fields | {"thoughts": thoughts}, indent=2)
