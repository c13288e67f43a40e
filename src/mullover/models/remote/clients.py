"""Each provider's SDK, set to make one attempt, and what pydantic-ai knows of the model."""

import warnings
from typing import Any, cast

import httpx2
from pydantic_ai import UsageExtractionFailedWarning
from pydantic_ai.exceptions import DeprecatedModelWarning, UnsupportedSettingWarning, UserError
from pydantic_ai.models import Model as SdkModel
from pydantic_ai.profiles import DEFAULT_PROFILE, ModelProfile

from mullover.core.errors import ConfigError
from mullover.models.remote.endpoint import Endpoint

SdkProfile = dict[str, Any]
"""What pydantic-ai knows of a model. It is unrelated to our `ModelProfile`."""

# A familiar name on somebody's server says nothing of what that server takes.
_COMPAT_PROFILE: SdkProfile = {
    **DEFAULT_PROFILE,
    "supports_json_schema_output": True,
    # Some servers silently ignore the newer name.
    "openai_chat_supports_max_completion_tokens": False,
}
_OVERRIDES: SdkProfile = {
    # Else pydantic-ai decides, and says nothing. The server decides, and `Dialect` learns.
    "supports_thinking": True,
    "openai_chat_function_tools_require_reasoning_off": False,
    # Usage that comes more than once is a running total.
    "openai_chat_streaming_repeats_usage_totals": True,
}
# Tags that never match. pydantic-ai would cut `<think>` out of code, and make an answer of
# thinking that was never closed.
_CHAT_OVERRIDES: SdkProfile = {"thinking_tags": ("\0<think>", "</think>")}
_NEW_CLAUDE: SdkProfile = {
    "anthropic_supports_adaptive_thinking": True,
    "anthropic_supports_effort": True,
}
_NEW_GPT: SdkProfile = {
    "supports_thinking": True,
    "openai_supports_encrypted_reasoning_content": True,
}


def sdk_model(
    endpoint: Endpoint, http: httpx2.AsyncClient, *, listed: bool
) -> tuple[SdkModel, SdkProfile]:
    """Return the model, and its profile without our overrides."""
    # Techniques ask for a temperature whatever the model, and the user can do nothing about it.
    warnings.filterwarnings("ignore", "Sampling parameters", module="pydantic_ai")
    warnings.filterwarnings("ignore", category=UnsupportedSettingWarning)
    warnings.filterwarnings("ignore", category=DeprecatedModelWarning)  # `open` says it once.
    warnings.filterwarnings("ignore", category=UsageExtractionFailedWarning)  # It is estimated.
    build = {"anthropic": _anthropic, "google": _google}.get(endpoint.api, _openai)
    kind, provider = build(endpoint, http)
    known: SdkProfile = {}

    def overridden(profile: ModelProfile) -> ModelProfile:
        known.update(_COMPAT_PROFILE if endpoint.provider == "compat" else profile)
        known.update({} if listed else _newest(endpoint))
        chat = _CHAT_OVERRIDES if endpoint.api == "chat" else {}
        return cast(ModelProfile, known | _OVERRIDES | chat)

    try:
        model = kind(endpoint.model, provider=provider, profile=overridden)
        _ = model.profile
    except UserError as error:
        raise ConfigError(str(error)) from None
    return model, known


def _newest(endpoint: Endpoint) -> SdkProfile:
    """What to assume of a model that is newer than the price list: it thinks as the latest do."""
    if endpoint.api == "anthropic" and endpoint.model.startswith("claude-"):
        return _NEW_CLAUDE
    return _NEW_GPT if endpoint.api == "responses" else {}


def _anthropic(endpoint: Endpoint, http: httpx2.AsyncClient) -> tuple[Any, object]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=endpoint.key, base_url=endpoint.url, http_client=http, max_retries=0
    )
    return AnthropicModel, AnthropicProvider(anthropic_client=client)


def _google(endpoint: Endpoint, http: httpx2.AsyncClient) -> tuple[Any, object]:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel, GoogleProvider(
        api_key=endpoint.key,
        base_url=endpoint.url,
        http_client=http,
        retry_options=HttpRetryOptions(attempts=1),
    )


def _openai(endpoint: Endpoint, http: httpx2.AsyncClient) -> tuple[Any, object]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(
        api_key=endpoint.key or "none", base_url=endpoint.url, http_client=http, max_retries=0
    )
    if endpoint.provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel, OpenRouterProvider(openai_client=client)
    provider = OllamaProvider if endpoint.provider == "ollama" else OpenAIProvider
    kind = OpenAIResponsesModel if endpoint.api == "responses" else OpenAIChatModel
    return kind, provider(openai_client=client)
