"""The caller's `output_type` and `verifier`, as a `Verifier` of an answer's text."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from mullover.core.check import Verdict
from mullover.core.errors import ConfigError
from mullover.core.text import headline, shorten, storable
from mullover.core.threads import in_background
from mullover.verification.verifier import Candidate

VerifierFunction = Callable[[Any], bool | Awaitable[bool]]
_LONGEST_FEEDBACK = 4000


@dataclass(frozen=True)
class AnswerVerifier:
    """A replay needs neither part, since every verdict is in the journal."""

    output_type: type[BaseModel] | None = None
    function: VerifierFunction | None = None

    async def __call__(self, candidate: Candidate, /) -> Verdict:
        value: Any = candidate.answer
        output = None
        if self.output_type:
            try:
                value = self.output_type.model_validate_json(value)
            except ValidationError as error:
                return _rejected("the answer does not fit its type", _faults(error))
            output = value.model_dump(mode="json")
        if not self.function:
            return _accepted("the answer fits its type", output)
        try:
            passed = await in_background(self.function, value)
            passed = await passed if inspect.isawaitable(passed) else passed
        except (ValueError, AssertionError) as error:
            return _rejected("the verifier rejects the answer", str(error), output)
        if not isinstance(passed, bool):
            raise ConfigError(
                f"The verifier returned {headline(repr(passed))}, which is not a bool. Return True "
                "or False, or raise ValueError to tell the model what is wrong."
            )
        if passed:
            return _accepted("the verifier accepts the answer", output)
        return _rejected("the verifier rejects the answer", "", output)


def _accepted(reason: str, output: object) -> Verdict:
    return Verdict(verified=True, progress=1, reason=reason, subject="answer", output=output)


def _rejected(reason: str, feedback: str, output: object = None) -> Verdict:
    feedback = shorten(storable(feedback.strip()), _LONGEST_FEEDBACK)
    return Verdict(
        verified=False,
        progress=0 if output is None else 0.5,  # an answer of the right type is the better one
        reason=f"{reason}: {headline(feedback, 200).rstrip('.')}" if feedback else reason,
        feedback=feedback,
        subject="answer",
        output=output,
    )


def _faults(error: ValidationError) -> str:
    places = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors())
    return "\n".join(f"{place}: {message}" if place else message for place, message in places)
