"""The request options that a server accepts, learnt from the requests that it rejects."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from mullover.core.model import ModelRequest

Option = Literal["temperature", "seed", "stop", "json_schema", "prefill", "cap_name"]
"""`cap_name` is the usual name for the output cap, of the two that Chat Completions has."""

_NAMES: dict[Option, str] = {
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "stop": r"\bstop(_?sequences)?\b",
    "json_schema": r"response.?format|schema|output_(config\.)?format|structured output|json mode",
    "prefill": r"prefill|must end with a user",
}
_CAP = r"max_?(completion_?|output_?)?tokens"
_UNKNOWN = r"unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected|instead"
_SMALLEST_CAP = 512


def schema_name(schema: dict[str, Any]) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", schema.get("title", "reply"))[:64]


@dataclass(frozen=True)
class Dialect:
    refused: frozenset[Option] = frozenset()
    max_tokens: int | None = None
    """The longest reply that may be asked for."""

    def options(self, request: ModelRequest) -> set[Option]:
        """Which of the request's options go to the server."""
        wanted: dict[Option, bool] = {
            "temperature": request.temperature is not None,
            "seed": request.seed is not None,
            # A schema cannot continue a prefill, and a stop string might match inside it.
            "stop": bool(request.stop) and not request.prefill,
            "json_schema": bool(request.json_schema) and not request.prefill,
            "prefill": bool(request.prefill.strip()),
            "cap_name": True,
        }
        return {option for option, used in wanted.items() if used} - self.refused

    def cap(self, request: ModelRequest) -> int:
        return min(request.max_tokens, self.max_tokens or request.max_tokens)

    def restrictions(self, request: ModelRequest, message: str) -> "Dialect | None":
        """Return the restrictions that a rejection's message reveals, or None."""
        message = message.lower()
        named = {option for option, name in _NAMES.items() if re.search(name, message)}
        most = None
        if re.search(_CAP, message):
            # The other name may be ignored, so it is no cure for a cap that is merely too high.
            if re.search(_UNKNOWN, message):
                named.add("cap_name")
            else:
                numbers = map(int, re.findall(r"\b\d{1,9}\b", message))
                cap = self.cap(request)
                most = min((n for n in numbers if _SMALLEST_CAP <= n < cap), default=None)
        named &= self.options(request)
        return Dialect(frozenset(named), most) if named or most else None

    def after(self, restrictions: "Dialect") -> Self:
        most = min(filter(None, (self.max_tokens, restrictions.max_tokens)), default=None)
        return replace(self, refused=self.refused | restrictions.refused, max_tokens=most)
