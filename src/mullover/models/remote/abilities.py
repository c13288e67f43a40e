"""What a remote model can do: from the user's settings, its server, its profile and its listing."""

from genai_prices.types import ModelInfo

from mullover.core.model import Abilities
from mullover.models.remote import prices
from mullover.models.remote.clients import SdkProfile
from mullover.models.remote.endpoint import PROVIDERS, Endpoint
from mullover.models.remote.ollama import OllamaInfo
from mullover.models.settings import ModelSettings


def abilities_of(
    endpoint: Endpoint,
    settings: ModelSettings,
    profile: SdkProfile,
    listing: ModelInfo | None,
    served: OllamaInfo | None,
) -> Abilities:
    return Abilities(
        context=(served and served.context)
        or settings.context
        or (listing and listing.context_window)
        or prices.makers_context(endpoint)
        or PROVIDERS[endpoint.provider].context,
        json_schema=profile["supports_json_schema_output"],
        prefill=endpoint.provider == "anthropic",
        small=bool(settings.small),
        tools=settings.tools and (served.tools if served else profile["supports_tools"]),
        thinks=served.thinks if served else _thinks(endpoint, settings, profile),
        reasoning=settings.reasoning,
        max_output=settings.max_output,
        streams=True,
        caches=endpoint.provider not in ("ollama", "compat"),
    )


def _thinks(endpoint: Endpoint, settings: ModelSettings, profile: SdkProfile) -> bool:
    return bool(
        profile["supports_thinking"]
        or profile["thinking_always_enabled"]
        or settings.reasoning not in (None, "off")
        or endpoint.provider == "ollama"  # which thinks whenever the model can
    )
