"""Writing one reply in stages, each under its own limit and grammar: thinking, answer, calls."""

from collections.abc import Callable
from dataclasses import replace

from mullover.core.model import ModelReply, ModelRequest, ToolCall
from mullover.models.local import tool_calls
from mullover.models.local.chat import ChatFormat
from mullover.models.local.client import Completion, Tokens
from mullover.models.local.markup import END_THINK
from mullover.models.local.sampling import Sampling
from mullover.models.local.slots import Lease
from mullover.models.settings import ModelSettings

THINKING_BUDGETS = {"low": 256, "medium": 1024, "high": 32_768}
KEPT_FOR_ANSWER = 1024  # tokens, or half of the limit if that is less
_THINKING_TEMPERATURE = 0.6  # The makers of both families warn that thinking loops below this.
_OUT_OF_TIME = "\n\nMy time to think is up, so I will answer now.\n"
_TOKENS_BETWEEN_CALLS = 3


class Generation:
    """All stages run on one slot, which holds what the earlier ones wrote."""

    def __init__(
        self,
        request: ModelRequest,
        settings: ModelSettings,
        chat: ChatFormat,
        slot: Lease,
        on_text: Callable[[str], None],
    ) -> None:
        self._request, self._settings, self._chat, self._slot = request, settings, chat, slot
        self._on_text = on_text
        self._tokens = list(slot.prompt)
        self._left = request.max_tokens
        self._stages: list[Completion] = []
        self._openings = tool_calls.openings(request.tools)

    async def reply(self) -> ModelReply:
        """Write the reply. If the request has a `reasoning` level, the prompt ends in `<think>`."""
        request = self._request
        budget = THINKING_BUDGETS.get(request.reasoning or "off")
        thinking = await self._think(budget) if budget else Completion("")
        stop = (*request.stop, *self._openings)
        # A schema would leave no way to call a tool.
        schema = None if request.tools else request.json_schema
        answer = await self._write(prefill=request.prefill, stop=stop, json_schema=schema)
        calls, cut_off = await self._calls(answer) if request.tools else ([], answer.cut_off)
        text = answer.text.lstrip("\n") if budget else answer.text
        prompt, computed = len(self._slot.prompt), self._slot.computed + self._stages[0].computed
        return ModelReply(
            text=text.rstrip() if calls else text,
            cut_off=cut_off,
            input_tokens=prompt,
            output_tokens=sum(stage.generated for stage in self._stages),
            cached_tokens=max(prompt - computed, 0),
            tool_calls=tuple(calls),
            thinking=thinking.text.strip(),
            reasoning_tokens=thinking.generated,
        )

    async def _think(self, budget: int) -> Completion:
        """Think up to the budget, and then close the tag, so that an answer still comes."""
        thinking = await self._write(
            min(budget, self._left - min(self._left // 2, KEPT_FOR_ANSWER)),
            stop=(END_THINK,),
            temperature=max(self._request.temperature or 0, _THINKING_TEMPERATURE),
        )
        closing = await self._chat.end_of_thinking()
        await self._extend(thinking, _OUT_OF_TIME if thinking.cut_off else "", closing)
        return thinking

    async def _calls(self, last: Completion) -> tuple[list[ToolCall], bool]:
        """Write a call for each opening. Return them, and whether the limit cut them off."""
        calls: list[ToolCall] = []
        earlier = sum(len(message.tool_calls) for message in self._request.messages)
        while last.stop_word in self._openings:
            await self._extend(last, tool_calls.OPENING)
            body = await self._write(json_schema=tool_calls.call_schema(self._request.tools))
            if body.cut_off:
                return calls, True
            call = tool_calls.read_call(body.text, id=f"call_{earlier + len(calls)}")
            if any((call.name, call.arguments) == (c.name, c.arguments) for c in calls):
                break  # It has begun to loop.
            calls.append(call)
            await self._extend(body, tool_calls.CLOSING)
            # Anything but another call would be a result that the model made up.
            last = await self._write(_TOKENS_BETWEEN_CALLS, stop=self._openings)
        return calls, last.cut_off and not calls

    async def _write(self, limit: int | None = None, **stage: object) -> Completion:
        if self._left < 1:
            return Completion("", cut_off=True)
        fields = {"prefill": "", "stop": (), "json_schema": None, **stage}
        fields["max_tokens"] = min(limit or self._left, self._left)
        if self._settings.temperature is not None:
            fields["temperature"] = self._settings.temperature
        sampling = Sampling.of(self._request.model_copy(update=fields))
        sampling = replace(sampling, options={**self._settings.extra, **sampling.options})
        written = await self._slot.complete(list(self._tokens), sampling, self._on_text)
        self._stages.append(written)
        self._left -= written.generated
        return written

    async def _extend(self, written: Completion, *parts: str) -> None:
        """Add what the model wrote, and then these parts of ours, to the next stage's prompt."""
        ours = await self._chat.encode(parts)
        self._tokens += [*await self._as_sampled(written), *ours]
        self._left -= len(ours)

    async def _as_sampled(self, written: Completion) -> Tokens:
        """The text in the model's own tokens. Any others would have to be computed again."""
        tokens = written.tokens if written.cut_off else written.tokens[:-1]
        # The stream leaves out a token that is part of a character, and a tag may be several.
        if await self._chat.decode(tokens) == written.text:
            return tokens
        return await self._chat.encode([written.text])
