"""Each provider's SDK, set to make one attempt and to send only the endpoint's own key."""

import warnings

import httpx2
from pydantic_ai.exceptions import DeprecatedModelWarning, UserError
from pydantic_ai.models import Model as SdkModel

from mullover.core.errors import ConfigError
from mullover.models.remote import route
from mullover.models.remote.endpoint import Endpoint

_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length"}
# The runtime ends a request at the user's time-out. This only has to be longer.
_TIMEOUT = httpx2.Timeout(24 * 3600, connect=route.CONNECT_SECONDS)


def http_client(url: str) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            timeout=_TIMEOUT,
            limits=httpx2.Limits(max_connections=None),
            verify=route.certificates(url),
            trust_env=not route.is_loopback(url),
        )
    except ImportError:
        raise ConfigError("A SOCKS proxy is set. To use it, pip install 'httpx2[socks]'.") from None
    except (ValueError, httpx2.InvalidURL):
        raise ConfigError(
            "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not valid. Write it as http://HOST:PORT."
        ) from None


def sdk_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> SdkModel:
    # Techniques ask for a temperature whatever the model, and the user can do nothing about it.
    warnings.filterwarnings("ignore", "Sampling parameters", module="pydantic_ai")
    warnings.filterwarnings("ignore", category=DeprecatedModelWarning)  # `open` says it once.
    build = {"anthropic": _anthropic, "google": _google}.get(endpoint.provider, _chat_completions)
    try:
        return build(endpoint, http)
    except UserError as error:
        raise ConfigError(str(error)) from None


def _anthropic(endpoint: Endpoint, http: httpx2.AsyncClient) -> SdkModel:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=endpoint.key, base_url=endpoint.url, http_client=http, max_retries=0
    )
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))


def _google(endpoint: Endpoint, http: httpx2.AsyncClient) -> SdkModel:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(
        api_key=endpoint.key,
        base_url=endpoint.url,
        http_client=http,
        retry_options=HttpRetryOptions(attempts=1),
    )
    return GoogleModel(endpoint.model, provider=provider)


def _chat_completions(endpoint: Endpoint, http: httpx2.AsyncClient) -> SdkModel:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    async def send_only_our_key(request: httpx2.Request) -> None:
        """The SDK adds headers from OPENAI_* variables, which are for OpenAI alone."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers["User-Agent"] = "mullover"
        if endpoint.key:
            request.headers["Authorization"] = f"Bearer {endpoint.key}"

    if endpoint.provider != "openai":
        http.event_hooks["request"].append(send_only_our_key)
    client = AsyncOpenAI(
        api_key=endpoint.key or "none", base_url=endpoint.url, http_client=http, max_retries=0
    )
    name = endpoint.model
    if endpoint.provider == "openrouter":
        return OpenRouterModel(name, provider=OpenRouterProvider(openai_client=client))
    provider = OllamaProvider if endpoint.provider == "ollama" else OpenAIProvider
    return OpenAIChatModel(name, provider=provider(openai_client=client))
