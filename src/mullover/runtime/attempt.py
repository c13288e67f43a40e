"""One attempt at a model call: sent under a time-out, and charged whatever becomes of it."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from mullover.core.budget import Charge
from mullover.core.errors import MulloverError, ProviderError
from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.core.text import storable
from mullover.models.prefill import continuation, instruction
from mullover.runtime.quote import Quote
from mullover.runtime.run import Run
from mullover.runtime.tracing import chat_span

_BYTES_PER_TOKEN = 3  # on the safe side for English, code and Korean alike
# A stream that is abandoned may have hidden thinking. These bound it by the time that it ran.
_HEAD_START = 4096
_TOKENS_PER_SECOND = 300
# Far more than any one call uses, even an agent's whole launch.
_MOST_TOKENS, _MOST_DOLLARS = 10**9, 10**5


class ModelAttempt:
    def __init__(
        self, run: Run, model: Model, request: ModelRequest, quote: Quote, key: str
    ) -> None:
        self._run, self._model, self._request, self._quote = run, model, request, quote
        self._began = self._noted = run.clock.elapsed
        self._streamed = 0
        self.charge = self._bound_so_far()
        self._id = run.journal.begin_attempt(key, self._began, self.charge)

    async def make(
        self, timeout: float, on_begun: Callable[[], None], record: Callable[[ModelReply], None]
    ) -> ModelReply:
        """Return the reply. `record` commits it, in one transaction with its cost."""
        with chat_span(self._model.name, self._request) as span:
            try:
                span.replied(reply := await self._settled_reply(timeout, on_begun, record))
                return reply
            finally:
                span.charged(self.charge)

    async def _settled_reply(
        self, timeout: float, on_begun: Callable[[], None], record: Callable[[ModelReply], None]
    ) -> ModelReply:
        try:
            reply = await self._complete(timeout, on_begun)
        except (ProviderError, asyncio.CancelledError) as error:
            free = isinstance(error, ProviderError) and not error.billed
            self._settle(self._priced(0, 0) if free else self._bound_so_far())
            raise
        finally:
            self._run.streams.end(self._id)
        with self._run.journal.transaction():
            self._settle(self._actual(reply))
            record(reply)
        self._run.clock.note_call(self._run.clock.elapsed - self._began)
        return reply

    async def _complete(self, timeout: float, on_begun: Callable[[], None]) -> ModelReply:
        model, request = self._model, self._request
        sent = request
        if request.prefill and not model.abilities.prefill:  # as another model's fallback
            messages = (*request.messages, instruction(request.prefill))
            sent = request.model_copy(update={"messages": messages, "prefill": "", "stop": ()})

        def on_text(text: str) -> None:
            if not timer.expired():
                timer.reschedule(asyncio.get_running_loop().time() + timeout)
            if text:
                on_begun()
            self._note_progress(text)

        try:
            async with asyncio.timeout(timeout) as timer:
                streams = model.abilities.streams
                reply = await (model.stream(sent, on_text) if streams else model.complete(sent))
        except TimeoutError:
            what = "was silent for" if self._streamed else "gave no reply in"
            message = f"{model.name} {what} {timeout:g} s. Raise --request-timeout."
            raise ProviderError(message, retryable=True, billed=True) from None
        except MulloverError:
            raise
        except Exception as error:
            raise ProviderError(f"{model.name} raised {error!r}.", billed=True) from error
        text = reply.text if sent is request else continuation(reply.text, request, echoed=True)[0]
        texts = {"text": text, "thinking": reply.thinking, "refusal": reply.refusal}
        reply = reply.model_copy(update={name: storable(text) for name, text in texts.items()})
        return _with_credible_usage(reply)

    def _note_progress(self, text: str) -> None:
        self._streamed += len(text)
        if text:
            self._run.streams.update(self._id, self._streamed)
        if (now := self._run.clock.elapsed) - self._noted >= 1:  # so that a kill is charged too
            self._noted, self.charge = now, self._bound_so_far()
            self._run.journal.update_attempt(self._id, self.charge)

    def _bound_so_far(self) -> Charge:
        """Return the most that it costs if it ends now. Only a stream stops when it is closed."""
        limit = self._request.max_tokens
        if self._model.abilities.streams:
            by_time = (self._run.clock.elapsed - self._began) * _TOKENS_PER_SECOND
            limit = min(limit, _HEAD_START + max(int(by_time), self._streamed // _BYTES_PER_TOKEN))
        return self._quote.at(limit)

    def _settle(self, charge: Charge) -> None:
        self.charge = charge
        self._run.journal.update_attempt(self._id, charge, ended=self._run.clock.elapsed)

    def _actual(self, reply: ModelReply) -> Charge:
        if reply.input_tokens is None or reply.output_tokens is None:
            return self._estimated(reply)
        charge = self._priced(reply.input_tokens, reply.output_tokens)
        return replace(
            charge,
            cost_usd=charge.cost_usd if reply.cost_usd is None else reply.cost_usd,
            cached_tokens=reply.cached_tokens,
            reasoning_tokens=reply.reasoning_tokens,
        )

    def _estimated(self, reply: ModelReply) -> Charge:
        request = self._request
        bound = self._quote.at(request.max_tokens)
        calls = (call for message in request.messages for call in message.tool_calls)
        read = _tokens(
            request.prefill,
            *(message.content for message in request.messages),
            *(part.model_dump_json() for part in (*calls, *request.tools)),
        )
        written = _tokens(reply.text, reply.thinking, *map(str, reply.tool_calls))
        charge = self._priced(min(read, bound.input_tokens), min(written, bound.output_tokens))
        return replace(charge, estimated=True)

    def _priced(self, input_tokens: int, output_tokens: int) -> Charge:
        price = self._model.price
        cost = price.of(input_tokens, output_tokens) if price else None
        return Charge(self._model.name, input_tokens, output_tokens, cost)


def _with_credible_usage(reply: ModelReply) -> ModelReply:
    """Treat a count or a cost that cannot be true as missing, so that it is estimated."""

    def credible(amount: float | None, most: int) -> bool:
        return amount is None or 0 <= amount <= most

    missing: dict[str, int | None] = {}
    if not all(credible(n, _MOST_TOKENS) for n in (reply.input_tokens, reply.output_tokens)):
        missing |= {"input_tokens": None, "output_tokens": None}
    for part in ("cached_tokens", "reasoning_tokens"):
        if not credible(getattr(reply, part), _MOST_TOKENS):
            missing[part] = 0
    if missing or not credible(reply.cost_usd, _MOST_DOLLARS):
        missing["cost_usd"] = None
    return reply.model_copy(update=missing)


def _tokens(*texts: str) -> int:
    return -(-len("".join(texts).encode(errors="replace")) // _BYTES_PER_TOKEN)
