"""A request's options, held to what the option schema lets a client set."""

from typing import Any

from pydantic import ValidationError

from mullover.api.service import ClientSettings, Service
from mullover.config import Settings
from mullover.core.budget import Budget
from mullover.core.errors import suggest
from mullover.core.text import headline
from mullover.option_schema import LIMITS, SERVE, allowed
from mullover.server.errors import ApiError, invalid
from mullover.server.request import ChatRequest
from mullover.techniques.tuning import NAMES
from mullover.workspace.documents import first_fault

MODELS = ("auto", *(name for name in NAMES if name != "repair"))  # That needs a repository.

_REASONING = {"none": "off", "minimal": "low", "xhigh": "high", "max": "high"}


def require_model(name: object) -> None:
    if name not in MODELS:
        name = headline(str(name))
        message = f"There is no model {name!r}. A model is a technique. {suggest(name, MODELS)}"
        raise ApiError(404, "model_not_found", message, "model")


def client_settings(request: ChatRequest, service: Service) -> ClientSettings:
    given = _given(request)
    for name in (request.model, given["technique"]):
        require_model(name)
    for name in sorted(given.keys() - allowed(SERVE)):
        message = f"A client may not set {headline(name)!r}. It may set: "
        raise invalid("mullover", f"{message}{', '.join(allowed(SERVE))}.", "unsupported_parameter")
    try:
        settings = Settings.model_validate(given)
    except ValidationError as error:
        raise invalid("mullover", first_fault(error, Settings)[1]) from None
    options = {name: getattr(settings, name) for name in given if name not in LIMITS}
    return ClientSettings(options, _budget(settings.budget, service), request.temperature)


def _given(request: ChatRequest) -> dict[str, Any]:
    standard: dict[str, Any] = {"technique": request.model, "seed": request.seed}
    if level := request.reasoning_effort:
        reasoning = _REASONING.get(level, level)
        standard |= {"reasoning": reasoning, "effort": "low" if reasoning == "off" else reasoning}
    layers = (standard, request.mullover)
    return {name: value for layer in layers for name, value in layer.items() if value is not None}


def _budget(wanted: Budget, service: Service) -> Budget:
    for name, limit in wanted.model_dump(exclude_none=True).items():
        if limit > (most := getattr(service.budget, name)):
            raise invalid("mullover", f"{name} is above this server's limit. Give at most {most}.")
    priced = all(model.price or model.abilities.explores for model in service.models)
    if wanted.max_cost is not None and not priced:
        message = "max_cost cannot be held, as the model's price is unknown. Use max_tokens."
        raise invalid("mullover", message)
    return wanted.over(service.budget)
