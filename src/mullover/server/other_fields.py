"""The fields of a request that the server does not use: ignored, reported or refused."""

from collections.abc import Mapping

from mullover.api.options import Options
from mullover.config import Settings
from mullover.core.text import headline
from mullover.option_schema import OPTIONS
from mullover.server.errors import invalid

# These bear on billing, caching or speed, and never on the answer.
_IGNORED = (
    *("user", "safety_identifier", "metadata", "store", "service_tier", "prediction"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
)
# By field, the values that ask for nothing. Many clients send these whatever the user wants.
_NEUTRAL: dict[str, tuple[object, ...]] = {
    "top_p": (1,),
    "top_k": (0, -1),
    "min_p": (0,),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "repetition_penalty": (1,),
    "verbosity": ("medium",),
    "logit_bias": ({},),
    "n": (1,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "modalities": (["text"],),
    "functions": ([],),
    "function_call": ("none", "auto"),
}
_CONSTRAINTS = (
    *("grammar", "json_schema", "structured_outputs"),
    *("guided_choice", "guided_grammar", "guided_json", "guided_regex"),
)
# The caller's code would depend on the effect of these. By field, the cure.
_NEEDED = {
    "n": "Send several requests, or ask the model `vote` for the best of several answers.",
    "functions": "Use `tools`.",
    "function_call": "Use `tool_choice`.",
    **dict.fromkeys(("logprobs", "top_logprobs", "modalities"), "Leave it out."),
    **dict.fromkeys(_CONSTRAINTS, "Use `response_format`."),
}
_OWN = {*OPTIONS, *Options.__annotations__, *Settings.model_fields, "base_url"}
# OpenRouter and Ollama use these names too, for values of a type that mullover's never have.
_NAMESAKES = {"reasoning": dict, "think": bool}
_MOST_NAMED = 20


def require_dispensable(fields: Mapping[str, object]) -> None:
    """Refuse a field that the client cannot do without, or that names an option of mullover's."""
    for name in _asking(fields):
        cure = _NEEDED.get(name)
        if name in _OWN and type(fields[name]) is not _NAMESAKES.get(name):
            cure = "The options that a client may set go in the object `mullover`."
        if cure:
            raise invalid(name, f"`{name}` is not supported. {cure}", "unsupported_parameter")


def not_applied(fields: Mapping[str, object]) -> list[str]:
    names = _asking(fields)
    warnings = [f"`{headline(name)}` was not applied." for name in names[:_MOST_NAMED]]
    return warnings + ["Further fields were not applied."] * (len(names) > _MOST_NAMED)


def _asking(fields: Mapping[str, object]) -> list[str]:
    return [
        name
        for name, value in fields.items()
        if name not in _IGNORED and value not in _NEUTRAL.get(name, ())
    ]
