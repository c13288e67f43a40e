"""Reading `system`, `history`, `output_type` and `verifier`. Bad ones are refused here."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, PydanticUserError

from mullover.api.options import Options
from mullover.context.requirements import Requirements
from mullover.core.errors import ConfigError
from mullover.core.model import Message
from mullover.core.text import headline, storable
from mullover.verification.answers import AnswerVerifier, VerifierFunction

_RETRIES = {"low": 1, "medium": 3, "high": 6}
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


def requirements_of(options: Options, verifier: AnswerVerifier, effort: str) -> Requirements:
    history = options.get("history") or ()
    if isinstance(history, str) or not isinstance(history, Sequence):
        raise ConfigError("`history` must be a list of messages, oldest first.")
    messages = [_message(number, entry) for number, entry in enumerate(history)]
    system = [storable(options.get("system") or "")]
    system += [message.content for message in messages if message.role == "system"]
    return Requirements(
        system="\n\n".join(filter(None, system)).strip(),
        history=tuple(m for m in messages if m.role != "system" and m.content.strip()),
        output_schema=schema_of(verifier.output_type),
        has_verifier=verifier.function is not None,
        retries=_RETRIES[effort],
    )


def answer_verifier(
    output_type: type[BaseModel] | None, function: VerifierFunction | None
) -> AnswerVerifier:
    if function is not None and not callable(function):
        raise ConfigError(
            "`verifier` must be a function of the answer. For a shell command, use `check`."
        )
    is_model = isinstance(output_type, type) and issubclass(output_type, BaseModel)
    if output_type is not None and not is_model:
        raise ConfigError(
            f"`output_type` must be a pydantic model's class, not {headline(repr(output_type))}. "
            "For a list or a plain value, use one such as RootModel[list[str]]."
        )
    return AnswerVerifier(output_type, function)


def schema_of(output_type: type[BaseModel] | None) -> dict[str, Any] | None:
    try:
        schema = output_type.model_json_schema() if output_type else None
    except PydanticUserError as error:
        cause = headline(str(error), 200)
        raise ConfigError(f"`output_type` needs fields that JSON can hold: {cause}") from None
    return json.loads(json.dumps(schema))  # type: ignore[no-any-return]  # as it will be stored


def _message(number: int, entry: object) -> Message:
    fields = dict(entry) if isinstance(entry, Message | Mapping) else {}
    role, content = _ROLES.get(str(fields.get("role")).lower()), fields.get("content")
    if not role or not isinstance(content, str) or fields.get("tool_calls"):
        raise ConfigError(
            f"`history[{number}]` must be a Message or a dict, with a `role` of user, assistant or "
            "system, and text as its `content`. Leave out tool calls and their results."
        )
    return Message.model_validate({"role": role, "content": storable(content)})
