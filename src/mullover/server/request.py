"""The body of a chat completion request. Each field is used, reported or refused."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from mullover.core.model import ToolSpec
from mullover.core.text import headline
from mullover.option_schema import OPTIONS
from mullover.server.errors import invalid
from mullover.server.messages import ChatMessage

# These bear on billing, caching or speed, and never on the answer.
_IGNORED = (
    *("user", "safety_identifier", "metadata", "store", "service_tier", "prediction"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
)
# By field, the value that asks for nothing. Many clients send these whatever the user wants.
_NOT_APPLIED = {
    "top_p": 1,
    "top_k": 0,
    "min_p": 0,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "verbosity": "medium",
}
# The same, where the caller's code would depend on the effect.
_UNSUPPORTED = {
    "n": 1,
    "logprobs": False,
    "top_logprobs": 0,
    "logit_bias": {},
    "modalities": ["text"],
    "functions": [],
    "function_call": "none",
}
_CURES = {
    "n": "Send several requests, or ask the model `vote` for the best of several answers.",
    "functions": "Use `tools`.",
    "function_call": "Use `tool_choice`.",
}


class _Function(BaseModel):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None


class Tool(BaseModel):
    """A tool or, in `tool_choice`, its name."""

    type: Literal["function"]
    function: _Function

    def translated(self) -> ToolSpec:
        return ToolSpec(
            name=self.function.name,
            description=self.function.description or "",
            parameters=self.function.parameters or {"type": "object", "properties": {}},
        )


class JsonSchemaFormat(BaseModel):
    name: str | None = None
    description: str | None = None
    body: dict[str, Any] = Field(alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: JsonSchemaFormat | None = None


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    model: str
    messages: list[ChatMessage]
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    stop: Annotated[list[Annotated[str, Field(min_length=1)]], Field(max_length=16)] = []
    seed: int | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    response_format: ResponseFormat = ResponseFormat()
    tools: list[Tool] = []
    tool_choice: Literal["none", "auto", "required"] | Tool = "auto"
    parallel_tool_calls: bool = True
    mullover: dict[str, Any] = {}
    """Options by their names in the option schema."""

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            request = cls.model_validate_json(body)
        except ValidationError as error:
            fault = error.errors()[0]
            param = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
            cause = fault["msg"].removeprefix("Value error, ")
            raise invalid(param or None, f"{param or 'The body'}: {cause}.") from None
        for name, value in (request.model_extra or {}).items():
            _check_other_field(name, value)
        return request

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields

    @field_validator("stop", mode="before")
    @classmethod
    def _listed(cls, stop: object) -> object:
        return [stop] if stop and isinstance(stop, str) else stop or []

    @property
    def token_limit(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens

    @property
    def passes_through(self) -> bool:
        return bool(self.tools) or any(message.is_about_tools for message in self.messages)

    @property
    def warnings(self) -> list[str]:
        return [
            f"`{name}` was not applied."
            for name, value in (self.model_extra or {}).items()
            if value != _NOT_APPLIED.get(name, value)
        ]


def _check_other_field(name: str, value: object) -> None:
    if name in _IGNORED or name in _NOT_APPLIED or (name, value) in _UNSUPPORTED.items():
        return
    cure = _CURES.get(name, "Leave it out.")
    if name in OPTIONS:
        cure = "The options that a client may set go in the object `mullover`."
    name = headline(name)
    raise invalid(name, f"`{name}` is not supported. {cure}", "unsupported_parameter")
