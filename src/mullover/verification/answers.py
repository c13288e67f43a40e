"""The caller's `output_type` and `verifier`, as a `Verifier` of an answer's text."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from mullover.core.check import Verdict
from mullover.core.errors import ConfigError
from mullover.core.result import RAISED_BY_VERIFIER
from mullover.core.text import headline, shorten, storable
from mullover.core.threads import in_background
from mullover.verification.verifier import Candidate

VerifierFunction = Callable[[Any], bool | Awaitable[bool]]
_LONGEST_FEEDBACK = 4000


@dataclass(frozen=True)
class AnswerVerifier:
    """Checks the type, then calls the function. A replay needs neither: verdicts are journaled."""

    output_type: type[BaseModel] | None = None
    function: VerifierFunction | None = None
    _instances: dict[str, BaseModel] = field(default_factory=dict)

    async def __call__(self, candidate: Candidate, /) -> Verdict:
        text = candidate.answer or ""
        try:
            instance = self.typed(text)
        except ValidationError as error:
            return _verdict(text, None, False, "the answer does not fit its type", _faults(error))
        if not self.function:
            return _verdict(text, instance, True, "the answer fits its type")
        passed, feedback = await _ask(self.function, text if instance is None else instance)
        reason = f"the verifier {'accepts' if passed else 'rejects'} the answer"
        return _verdict(text, instance, passed, reason, feedback)

    def typed(self, text: str) -> BaseModel | None:
        """Validate each text once, so that the caller gets the very instance that was verified."""
        if self.output_type and text not in self._instances:
            self._instances[text] = self.output_type.model_validate_json(text)
        return self._instances.get(text)


async def _ask(function: VerifierFunction, value: object) -> tuple[bool, str]:
    try:
        passed = await in_background(function, value)
        passed = await passed if inspect.isawaitable(passed) else passed
    except (ValueError, AssertionError) as error:
        return False, str(error)
    except Exception as error:
        error.add_note(RAISED_BY_VERIFIER)
        raise
    if not isinstance(passed, bool):
        raise ConfigError(
            f"The verifier returned {headline(repr(passed))}, which is not a bool. Return True or "
            "False, or raise ValueError to tell the model what is wrong."
        )
    return passed, ""


def _verdict(
    text: str, instance: BaseModel | None, passed: bool, reason: str, feedback: str = ""
) -> Verdict:
    feedback = shorten(storable(feedback.strip()), _LONGEST_FEEDBACK)
    is_typed = instance is not None
    return Verdict(
        verified=passed,
        progress=1 if passed else is_typed / 2,  # of two that fail, one of the right type is better
        reason=f"{reason}: {headline(feedback, 200).rstrip('.')}" if feedback else reason,
        feedback=feedback,
        answer=text,
        output=None if instance is None else instance.model_dump(mode="json", by_alias=True),
    )


def _faults(error: ValidationError) -> str:
    places = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors())
    return "\n".join(f"{place}: {message}" if place else message for place, message in places)
