"""The body of a chat completion request. Each field is used, reported or refused."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from mullover.core.model import ToolSpec
from mullover.server import other_fields
from mullover.server.errors import invalid
from mullover.server.messages import ChatMessage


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


class _Allowed(BaseModel):
    mode: Literal["auto", "required"] = "auto"
    tools: list[Tool]


class _AllowedTools(BaseModel):
    type: Literal["allowed_tools"]
    allowed_tools: _Allowed


class JsonSchemaFormat(BaseModel):
    name: str | None = None
    description: str | None = None
    body: dict[str, Any] = Field({"type": "object"}, alias="schema")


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
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    stop: Annotated[list[str], Field(max_length=16)] = []
    seed: int | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    response_format: ResponseFormat = ResponseFormat()
    tools: list[Tool] = []
    tool_choice: Literal["none", "auto", "required"] | Tool | _AllowedTools = "auto"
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
        other_fields.require_dispensable(request.model_extra or {})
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
        """The limit on the reply, if any. Some clients send -1 or 0 for none."""
        limits = (self.max_completion_tokens, self.max_tokens)
        return next((limit for limit in limits if limit and limit > 0), None)

    @property
    def stops(self) -> list[str]:
        """The stop sequences. JSON gets none, since a cut would break it."""
        return list(filter(None, self.stop)) if self.response_format.type == "text" else []

    @property
    def passes_through(self) -> bool:
        return bool(self.tools)

    @property
    def must_call(self) -> bool:
        if isinstance(self.tool_choice, _AllowedTools):
            return self.tool_choice.allowed_tools.mode == "required"
        return self.tool_choice not in ("auto", "none")

    @property
    def offered_tools(self) -> list[ToolSpec]:
        match self.tool_choice:
            case Tool():
                chosen = [self.tool_choice]
            case _AllowedTools():
                chosen = self.tool_choice.allowed_tools.tools
            case mode:
                chosen = [] if mode == "none" else self.tools
        names = {tool.function.name for tool in chosen}
        return [tool.translated() for tool in self.tools if tool.function.name in names]

    @property
    def warnings(self) -> list[str]:
        warnings = other_fields.not_applied(self.model_extra or {})
        if any(self.stop) and not self.stops:
            warnings.append("`stop` was not applied, since it could break the JSON.")
        technique = self.mullover.get("technique") or self.model
        if self.passes_through and technique not in ("auto", "direct"):
            warnings.append("The technique was not used: a request with `tools` is one call.")
        return warnings
