"""What mullover's own arms have in common."""

import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import mullover
from arms.rows import ArmResult
from mullover.models.spec import ModelSettings, connect
from mullover.runtime.shared import SharedModel

# Problems share the server, so the clock must not be what ends one.
_UNHURRIED = {"max_time": 24 * 3600}


@asynccontextmanager
async def shared_model(spec: str, context: int | None = None) -> AsyncIterator[SharedModel]:
    """Started at once, so that no problem's time includes that."""
    async with SharedModel(connect(spec, ModelSettings(context=context))) as model:
        await model.open(partial(print, file=sys.stderr))
        yield model


def keywords(recipe: str, limits: Mapping[str, int] | None = None) -> dict[str, Any]:
    """For `solve`, from `TECHNIQUE[,KEY=VALUE...]`. A key is a keyword, a limit or one of `-o`."""
    technique, *pairs = recipe.split(",")
    found: dict[str, Any] = {"technique": technique, "options": {}}
    budget: dict[str, Any] = {**_UNHURRIED, **(limits or {})}
    for key, _, value in (pair.partition("=") for pair in pairs):
        if key in mullover.Budget.model_fields:
            budget[key] = value
        else:
            (found["options"] if "." in key else found)[key] = value
    return found | {"budget": mullover.Budget.model_validate(budget)}


def arm_result(result: mullover.Result, *, right: bool, final: str | None) -> ArmResult:
    return ArmResult(
        right=right,
        claimed=result.verification == "verified" and not result.doubts,
        doubts=tuple(doubt.kind for doubt in result.doubts),
        calls=result.usage.calls,
        input_tokens=result.usage.input_tokens,
        output_tokens=result.usage.output_tokens,
        final=final,
        run_id=result.run_id,
    )
