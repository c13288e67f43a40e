"""A request in pydantic-ai's terms, and the text of its response in ours."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, cast

from pydantic_ai import messages as ai
from pydantic_ai.models import Model as SdkModel
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings as SdkSettings

from mullover.core.model import Message, ModelRequest
from mullover.core.text import storable
from mullover.models.prefill import continuation, instruction
from mullover.models.remote.dialect import Dialect, schema_name
from mullover.models.turns import turns


@dataclass(frozen=True)
class RequestBuilder:
    request: ModelRequest
    dialect: Dialect
    sdk: SdkModel

    def messages(self) -> list[ai.ModelMessage]:
        messages, prefill = list(self.request.messages), self.request.prefill
        if self._sends("prefill"):
            # Anthropic refuses one that ends in whitespace.
            messages.append(Message(role="assistant", content=prefill.rstrip()))
        elif prefill.strip():
            messages.append(instruction(prefill))
        return [self._turn(list(parts)) for _, parts in groupby(messages, lambda m: m.role)]

    def settings(self) -> SdkSettings:
        request, cap = self.request, self.dialect.cap(self.request)
        settings: dict[str, Any] = {}
        if self._sends("cap_name") or self.sdk.system in ("anthropic", "google"):
            settings["max_tokens"] = cap
        elif self.sdk.profile.get("openai_chat_supports_max_completion_tokens", True):
            settings["extra_body"] = {"max_tokens": cap}
        else:
            settings["extra_body"] = {"max_completion_tokens": cap}
        if self._sends("temperature"):
            settings["temperature"] = request.temperature
        if self._sends("seed") and request.seed is not None:
            settings["seed"] = request.seed % 2**31  # Google takes no more.
        if self._sends("stop"):
            settings["stop_sequences"] = list(request.stop)
        if self._marks_cache and any(m.shared and m.role == "system" for m in request.messages):
            settings["anthropic_cache_instructions"] = True
        return cast(SdkSettings, settings)

    def parameters(self) -> ModelRequestParameters:
        schema = self.request.json_schema
        if not (schema and self._sends("json_schema")):
            return ModelRequestParameters()
        # Given `strict`, pydantic-ai strips the keywords that this provider would refuse.
        shape = OutputObjectDefinition(schema, name=schema_name(schema), strict=True)
        return ModelRequestParameters(output_mode="native", output_object=shape)

    def text(self, response: ai.ModelResponse) -> tuple[str, bool]:
        """The reply without its prefill, up to a stop string; and whether it was cut off."""
        text = "".join(part.content for part in response.parts if isinstance(part, ai.TextPart))
        text, stopped = continuation(text, self.request, echoed=not self._sends("prefill"))
        return text, response.finish_reason == "length" and not stopped

    @property
    def _marks_cache(self) -> bool:
        """Whether cache points must be marked. Other providers detect shared prefixes."""
        return self.sdk.system == "anthropic"

    def _sends(self, option: str) -> bool:
        return option in self.dialect.options(self.request)

    def _turn(self, parts: list[Message]) -> ai.ModelMessage:
        [turn] = turns(parts)
        if turn.role == "assistant":
            return ai.ModelResponse([ai.TextPart(turn.content)])
        if turn.role == "system":
            return ai.ModelRequest([ai.SystemPromptPart(turn.content)])
        content = _with_cache_points(parts) if self._marks_cache else turn.content
        return ai.ModelRequest([ai.UserPromptPart(content)])


def _with_cache_points(parts: Iterable[Message]) -> list[ai.UserContent]:
    blocks: list[ai.UserContent] = []
    for part in parts:
        if part.content.strip():  # Anthropic refuses a blank block.
            blocks.append(("\n\n" if blocks else "") + storable(part.content))
            if part.shared:
                blocks.append(ai.CachePoint())
    return blocks
