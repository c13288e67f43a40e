"""A llama.cpp server, as dspy is to know it."""

from typing import Any


def language_model(url: str, **settings: Any) -> Any:
    import dspy
    from dspy import lm15

    # Unless it is told that the server can keep to a schema, dspy sends none.
    access = lm15.AccessPolicy(
        provider="loopback",
        supports=lm15.EndpointSupport(complete=True),
        auth_modes=("bearer",),
        base_url=url,
    )
    lm15.register_provider(
        lm15.ProviderDefinition.chat(
            access, compat=lm15.OpenAIChatCompat(max_tokens_field="max_tokens")
        ),
        supports=lm15.ModelSupport(response_schema=True),
        replace=True,
    )
    return dspy.LM("loopback/model", api_key="none", cache=False, num_retries=0, **settings)
