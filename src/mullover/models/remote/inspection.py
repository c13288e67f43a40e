"""What can be read off the pydantic-ai models that a caller made: one, or those of a fallback."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote, urlsplit

from pydantic_ai.models import Model as SdkModel
from pydantic_ai.profiles import DEFAULT_PROFILE

from mullover.models.remote.clients import SdkProfile
from mullover.models.remote.endpoint import PROVIDERS, Api, Endpoint

# By name, since to import a class is to import its provider's SDK.
_APIS: dict[str, Api] = {
    "AnthropicModel": "anthropic",
    "GoogleModel": "google",
    "OpenAIResponsesModel": "responses",
}
_PLAIN_HEADER = re.compile(r"accept|content-type|user-agent|x-stainless-|anthropic-", re.IGNORECASE)


def endpoint_of(members: Sequence[SdkModel]) -> Endpoint:
    """Describe where requests go. Models of several kinds get only what any server takes."""
    kinds = set(map(_kind, members))
    provider, api = kinds.pop() if len(kinds) == 1 else ("compat", "chat")
    names = ",".join(map(_name, members))
    return Endpoint(
        spec=names if len(members) == 1 else f"fallback:{names}",
        provider=provider,
        model=members[0].model_name,
        url=_origin(members[0].base_url) or "its address",
        api=api,
        key=None,
        key_source="the key of its pydantic-ai provider",
        headers={},
        secrets=tuple(secret for member in members for secret in _secrets(member)),
    )


def profile_of(members: Sequence[SdkModel]) -> SdkProfile:
    """Return what every one of them supports. If any thinks, a reply needs room for that."""
    profiles: list[SdkProfile] = [{**DEFAULT_PROFILE, **member.profile} for member in members]
    needed = ("supports_tools", "supports_json_schema_output")
    thinking = ("supports_thinking", "thinking_always_enabled")
    return (
        profiles[0]
        | {key: all(profile[key] for profile in profiles) for key in needed}
        | {key: any(profile[key] for profile in profiles) for key in thinking}
    )


def _kind(model: SdkModel) -> tuple[str, Api]:
    classes = [c.__name__ for c in type(model).__mro__ if c.__name__ in _APIS]
    api: Api = _APIS[classes[0]] if classes else "chat"
    if api in PROVIDERS:
        return api, api
    # OpenAI's client is also the usual way to somebody else's server.
    is_known = model.system in PROVIDERS and (model.system != "openai" or model.context_window)
    return model.system if is_known else "compat", api


def _name(model: SdkModel) -> str:
    name = f"{model.system}:{model.model_name.removeprefix(f'{model.system}:').rstrip(':')}"
    origin, usual = _origin(model.base_url), PROVIDERS.get(model.system)
    return f"{name}@{origin}" if origin and usual and origin != _origin(usual.url) else name


def _origin(url: str | None) -> str:
    """Leave out the user, the path and the query: any of them may hold a secret."""
    parts = urlsplit(url or "")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else ""


def _secrets(model: SdkModel) -> Iterator[str]:
    """Yield what the model's requests hold and a server's error may echo."""
    client = model.provider.client if model.provider else None
    client = getattr(client, "_api_client", client)  # where Google's keeps the key
    headers = {
        **getattr(client, "default_headers", {}),
        **(model.settings or {}).get("extra_headers", {}),
    }
    values = [value for name, value in headers.items() if not _PLAIN_HEADER.match(name)]
    password = unquote(urlsplit(model.base_url or "").password or "")
    for value in (getattr(client, "api_key", None), password, *values):
        if value and isinstance(value, str):
            yield value
