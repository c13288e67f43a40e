"""A request in pydantic-ai's terms."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, cast

from pydantic_ai import messages as ai
from pydantic_ai.models import Model as SdkModel
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings as SdkSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_jsonable_python

from mullover.core.model import Message, ModelRequest, ToolCall
from mullover.core.text import storable
from mullover.models.prefill import instruction
from mullover.models.remote import caching
from mullover.models.remote.clients import SdkProfile
from mullover.models.remote.dialect import Dialect, Option
from mullover.models.remote.endpoint import Endpoint
from mullover.models.remote.provider_state import is_owned, parts_of
from mullover.models.remote.transport import Json
from mullover.models.settings import ModelSettings
from mullover.models.turns import turns

_FEWEST_TOKENS = 16  # that the Responses API takes
_SMALLEST_BUDGET = 1024  # for thinking, at Anthropic. The cap must be above it.
_OTHER_CAP_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True)
class RequestBuilder:
    request: ModelRequest
    dialect: Dialect
    endpoint: Endpoint
    sdk: SdkModel
    profile: SdkProfile
    configured: ModelSettings
    streamed: bool

    @property
    def owner(self) -> str:
        """Who can read the `provider_state` of this request's reply."""
        return f"{self.endpoint.api} {self.endpoint.spec}"

    @cached_property
    def options(self) -> set[Option]:
        """The options that go to the server."""
        request, api = self.request, self.endpoint.api
        thinks = request.reasoning not in (None, "off") and "reasoning" not in self.dialect.refused
        if api == "anthropic" and not self.profile.get("anthropic_supports_adaptive_thinking"):
            thinks &= self.dialect.cap(request) > _SMALLEST_BUDGET
        streamed = self.streamed and "stream" not in self.dialect.refused
        takes_both = self.endpoint.provider in ("anthropic", "openai") or (
            api == "google" and self.profile.get("google_supports_tool_combination", False)
        )
        wanted: dict[Option, object] = {
            "temperature": request.temperature is not None,
            "seed": request.seed is not None and api in ("chat", "google"),
            # A server would also match a stop string in a repeated prefill, or in thinking.
            "stop": request.stop and not (request.prefill or thinks or api == "responses"),
            "json_schema": request.json_schema
            and self.profile["supports_json_schema_output"]
            and not request.prefill
            and (takes_both or not request.tools),
            "prefill": request.prefill.strip() and api == "anthropic" and not thinks,
            "cap_name": True,
            "cache_marks": caching.style_for(self.endpoint, self.profile),
            "past_thinking": any(is_owned(message, self.owner) for message in request.messages),
            "encrypted_thinking": self.profile.get("openai_supports_encrypted_reasoning_content")
            and api == "responses",
            # Without summaries, nothing shows for as long as the model thinks.
            "summary": streamed and api != "chat" and request.reasoning != "off",
            "stream_options": streamed and api == "chat",
            "stream": streamed,
            "tools": request.tools,
            "reasoning": thinks,
            "reasoning_off": request.reasoning == "off",
        }
        return {option for option, used in wanted.items() if used} - self.dialect.refused

    def messages(self) -> list[ai.ModelMessage]:
        numbered, prefill = list(enumerate(self.request.messages)), self.request.prefill
        if "prefill" in self.options:
            # Anthropic refuses one that ends in whitespace.
            numbered.append((-1, Message(role="assistant", content=prefill.rstrip())))
        elif prefill.strip():
            numbered.append((-1, instruction(prefill)))
        messages: list[ai.ModelMessage] = []
        calls: list[ToolCall] = []
        for role, group in groupby(numbered, lambda pair: pair[1].role):
            parts = list(group)
            [turn] = turns(message for _, message in parts)
            if role == "assistant":
                calls = [call for part in parts for call in self._calls(*part)]
                messages.append(self._response(turn.content, calls, parts[-1][1]))
            elif role == "tool":
                messages.append(ai.ModelRequest(list(self._results(parts, calls))))
            elif role == "system":
                messages.append(ai.ModelRequest([ai.SystemPromptPart(turn.content)]))
            else:
                content = self._blocks(parts) if self._cache else turn.content
                messages.append(ai.ModelRequest([ai.UserPromptPart(content or turn.content)]))
        return messages

    def settings(self) -> SdkSettings:
        request, cap = self.request, self.dialect.cap(self.request)
        values: dict[Option, Json] = {
            "temperature": {"temperature": request.temperature},
            "seed": {"seed": (request.seed or 0) % 2**31},  # Google takes no more.
            "stop": {"stop_sequences": list(request.stop)},
            "summary": {"thinking_summary": True},
            "reasoning": {"thinking": request.reasoning},
            "reasoning_off": {"thinking": False},
        }
        settings: Json = {"max_tokens": cap}
        for option in self.options & values.keys():
            settings |= values[option]
        if self.endpoint.api == "responses":
            # Like Chat Completions, leave no copy of the user's code in their OpenAI account.
            settings |= {"max_tokens": max(cap, _FEWEST_TOKENS), "openai_store": False}
        if self._cache and self._marked:
            settings |= self._cache.settings
            if any(request.messages[number].role == "system" for number in self._marked):
                settings[self._cache.system_setting] = True
        return cast(SdkSettings, settings)

    def parameters(self) -> ModelRequestParameters:
        # A strict tool loses its bounds and optional arguments, and Anthropic takes only a few.
        tools = [
            ToolDefinition(
                name=tool.name,
                description=storable(tool.description),
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in self.request.tools
        ]
        schema = self.request.json_schema
        if not (schema and "json_schema" in self.options):
            return ModelRequestParameters(function_tools=tools)
        name = _identifier(schema.get("title", "reply"))
        # Given `strict`, pydantic-ai strips the keywords that this provider would refuse.
        shape = OutputObjectDefinition(schema, name=name, strict=True)
        return ModelRequestParameters(
            function_tools=tools, output_mode="native", output_object=shape
        )

    def edit(self, body: Json) -> Json:
        """Make the changes to the SDK's body that pydantic-ai has no setting for."""
        if self.endpoint.api == "chat":
            if "cap_name" not in self.options:
                body = {_OTHER_CAP_NAME.get(key, key): value for key, value in body.items()}
            if "stream_options" not in self.options:
                body.pop("stream_options", None)
        if self.endpoint.api == "responses" and "encrypted_thinking" not in self.options:
            body.pop("include", None)
        # pydantic-ai silently drops a temperature for some models. The user's own is still tried.
        insisted = self.configured.temperature is not None and "temperature" in self.options
        if insisted and self.endpoint.provider in ("anthropic", "openai", "openrouter"):
            body["temperature"] = self.configured.temperature
        if self._cache and self._cache.tool_mark:
            results = (n for n, m in enumerate(self.request.messages) if m.role == "tool")
            places = {place for place, number in enumerate(results) if number in self._marked}
            caching.mark_tool_results(body, self._cache.tool_mark, places)
        return dict(_merged(body, to_jsonable_python(self.configured.extra)))

    @cached_property
    def _cache(self) -> caching.CacheStyle | None:
        marks = "cache_marks" in self.options
        return caching.style_for(self.endpoint, self.profile) if marks else None

    @cached_property
    def _marked(self) -> set[int]:
        return caching.marked(self.request.messages)

    def _calls(self, number: int, message: Message) -> Iterator[ToolCall]:
        """Give each call an id that this provider takes, and the same one on every turn."""
        for place, call in enumerate(message.tool_calls):
            id = _identifier(call.id) if self.endpoint.api == "anthropic" else call.id
            yield call.model_copy(update={"id": id or f"call_{number}_{place}"})

    def _response(self, text: str, calls: list[ToolCall], last: Message) -> ai.ModelResponse:
        owned = "past_thinking" in self.options and is_owned(last, self.owner)
        parts = parts_of(text, calls, last.provider_state if owned else None)
        return ai.ModelResponse(
            parts or [ai.TextPart(text)],
            provider_name=self.sdk.system,
            provider_url=self.sdk.base_url,
        )

    def _results(
        self, parts: list[tuple[int, Message]], calls: list[ToolCall]
    ) -> Iterator[ai.ModelRequestPart]:
        for (number, message), call in zip(parts, calls, strict=True):
            yield ai.ToolReturnPart(call.name, storable(message.content), call.id)
            if self._cache and not self._cache.tool_mark and number in self._marked:
                yield ai.UserPromptPart([ai.CachePoint()])

    def _blocks(self, parts: list[tuple[int, Message]]) -> list[ai.UserContent]:
        blocks: list[ai.UserContent] = []
        for number, part in parts:
            if part.content.strip():  # Anthropic refuses a blank block.
                blocks.append(("\n\n" if blocks else "") + storable(part.content))
                if number in self._marked:
                    blocks.append(ai.CachePoint())
        return blocks


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


def _merged(base: Any, extra: Any) -> Any:
    """Merge tables at every depth. Any other value of `extra` replaces that of `base`."""
    if not (isinstance(base, dict) and isinstance(extra, dict)):
        return extra
    return base | {key: _merged(base.get(key), value) for key, value in extra.items()}
