"""The request options that a server accepts, learnt from the requests that it rejects."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal

from mullover.core.model import ModelRequest

Option = Literal[
    "temperature",
    "seed",
    "stop",
    "json_schema",
    "prefill",
    "cap_name",  # the usual name for the output cap, of the two that Chat Completions has
    "cache_marks",
    "past_thinking",
    "encrypted_thinking",  # in the reply, to hand back
    "summary",
    "stream_options",
    "stream",
    "tools",
    "reasoning",
    "reasoning_off",  # A model that cannot stop thinking may still take a level.
]

_CAP = r"max_?(completion_?|output_?|new_)?tokens"
_UNKNOWN = r"unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected|instead"
_REASONING = r"reasoning[._ ]?effort|\b(reasoning|effort|think)\b|thinking"
# A message may name two options that do not go together, so the one least missed comes first.
_NAMES: tuple[dict[Option, str], ...] = (
    {
        "temperature": r"temperature",
        "seed": r"\bseed\b",
        "stop": r"\bstop(_?sequences)?\b",
        "json_schema": r"response.?format|schema|output_(config\.)?format|text\.format"
        r"|structured output|json mode",
        "prefill": r"prefill|must end with a user",
        "cap_name": rf"(?s)\A(?=.*{_CAP})(?=.*({_UNKNOWN}))",
        "cache_marks": r"cache_control|prompt_cache",
        "past_thinking": r"reasoning_(content|details)|signature|encrypted.content"
        r"|thinking\W{1,3}block|type 'reasoning'|messages\b.{0,80}reasoning",
        "encrypted_thinking": r"encrypted.content.*not supported",
        "summary": r"summar(y|ies)|thinking\S*\.display",
        "stream_options": r"stream_options|include_usage",
    },
    {"stream": r"\bstream(ing)?\b"},
    {"tools": r"\btools?\b|tool_(choice|call|use)|function.?(call|declaration)|for function"},
    {"reasoning": _REASONING, "reasoning_off": _REASONING},
)
_LACKS = re.compile(r"support|requires|not (implemented|enabled)", re.IGNORECASE)
_RECENT: tuple[Option, ...] = ("stream", "reasoning", "reasoning_off", "tools")
"""What a plain Chat Completions server may lack, the least missed first."""
_CONVERSATION = re.compile(r"\bmessages[.\[]|\broles?\b", re.IGNORECASE)
_CONTEXT = re.compile(
    r"(?:maximum context length (?:is|of)|max_model_len=(?:\w+=)?|must be <=|\+ \d+ >) ?(\d+)"
)
_PROMPT = re.compile(
    r"(?<!least )(?<!for )\b(\d+) (?:tokens )?"
    r"(?:in (?:the|your) (?:messages|prompt)|`?inputs?`? tokens|from the input|\+ \d+ >)"
)
_SMALLEST_CAP = 512
_SMALLEST_REPLY = 64
_BYTES_PER_TOKEN = 3
_TEMPLATE_TOKENS = 64


@dataclass(frozen=True)
class Dialect:
    refused: frozenset[Option] = frozenset()
    max_tokens: int | None = None
    """The longest reply that may be asked for."""
    context: int | None = None
    """Of a server that rejects a cap which does not fit beside the prompt."""
    caps: Mapping[int, int] = field(default_factory=dict)
    """By the size of a prompt that was rejected so, the cap that fits beside it."""

    def cap(self, request: ModelRequest) -> int:
        cap = min(request.max_tokens, self.max_tokens or request.max_tokens)
        if not self.context:
            return cap
        size = _size(request)
        # The estimate is on the safe side, so a long prompt leaves more tokens than it seems to.
        left = max(self.context - size // _BYTES_PER_TOKEN - _TEMPLATE_TOKENS, self.context // 4)
        return min(cap, self.caps.get(size, left))

    def restrictions(
        self, request: ModelRequest, sent: Set[Option], message: str
    ) -> "Dialect | None":
        """Return the restrictions that a rejection's message reveals, or None."""
        message = message.lower()
        # The other name may be ignored, so it is no cure for a cap that is merely too high.
        too_high = re.search(_CAP, message) and not re.search(_UNKNOWN, message)
        if too_high and (most := _limit_in(message, self.cap(request))):
            return Dialect(max_tokens=most)
        for names in _NAMES:
            if named := {o for o, name in names.items() if o in sent and re.search(name, message)}:
                return Dialect(frozenset(named))
        return None

    def missing_feature(
        self, request: ModelRequest, sent: Set[Option], message: str
    ) -> "Dialect | None":
        """Like `restrictions`, for a status that does not blame the request."""
        features: set[Option] = {"tools", "stream"}
        lacks = _LACKS.search(message)
        return self.restrictions(request, sent & features, message) if lacks else None

    def overflow(self, request: ModelRequest, message: str) -> "Dialect | None":
        """Return a lower cap, if it is the cap that does not fit the context and not the prompt."""
        cap, context = self.cap(request), _CONTEXT.search(message)
        if not (context and re.search(rf"\b{cap}\b", message)):
            return None
        most, size = int(context[1]), _size(request)
        if prompt := _PROMPT.search(message):
            lower = most - int(prompt[1])
        else:
            lower = Dialect(context=most).cap(request)
            lower = lower if lower < cap else cap // 2
        return Dialect(context=most, caps={size: lower}) if _SMALLEST_REPLY <= lower < cap else None

    def merged(self, learnt: "Dialect") -> "Dialect":
        return Dialect(
            self.refused | learnt.refused,
            min(filter(None, (self.max_tokens, learnt.max_tokens)), default=None),
            learnt.context or self.context,
            {**self.caps, **learnt.caps},
        )


def guess_rejected(untried: Set[Option], message: str) -> Dialect | None:
    """Guess which option a server rejected without naming it."""
    if _CONVERSATION.search(message):
        return None
    return next((Dialect(frozenset({option})) for option in _RECENT if option in untried), None)


def _limit_in(message: str, cap: int) -> int | None:
    """Find the limit that a message names. The date in a model's name is none."""
    found = re.findall(r"(?<![\w-])(\d{1,9})\b( \(exclusive\))?", message)
    numbers = (int(number) - bool(exclusive) for number, exclusive in found)
    return min((n for n in numbers if _SMALLEST_CAP <= n < cap), default=None)


def _size(request: ModelRequest) -> int:
    parts = [request.prefill, *(repr(tool.model_dump()) for tool in request.tools)]
    for message in request.messages:
        parts += [message.content, *(repr(call.arguments) for call in message.tool_calls)]
    return sum(len(part.encode(errors="replace")) for part in parts)
