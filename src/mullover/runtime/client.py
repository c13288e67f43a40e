"""The client of one model: the only place where requests are sent, paid for and retried."""

import asyncio
import random
from collections.abc import Callable
from dataclasses import replace

from mullover.core.budget import Charge, ModelUsage
from mullover.core.errors import MulloverError, ProviderError, RateLimited
from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.core.text import storable
from mullover.models.prefill import continuation, instruction
from mullover.runtime.lazy_start import LazyStart
from mullover.runtime.ledger import Account
from mullover.runtime.limiter import ConcurrencyLimiter
from mullover.runtime.run import Run
from mullover.runtime.shared import SharedModel

ATTEMPTS = 7
FIRST_WAIT = 0.5
LONGEST_WAIT = 8
_BYTES_PER_TOKEN = 3  # on the safe side for English, code and Korean alike


class ModelClient:
    def __init__(
        self, run: Run, model: Model, *, concurrency: int | None, timeout: float | None
    ) -> None:
        self.model = model
        self.failure: ProviderError | None = None
        """Set once the model has failed for good, so that no other call need find that out."""
        self._run = run
        shared = model.limiter if isinstance(model, SharedModel) else None
        self._limiter = shared or ConcurrencyLimiter(concurrency or model.concurrency)
        provider = model.name.partition(":")[0] + model.name.partition("@")[2]
        self._provider_limiters = run.limiters.setdefault(provider, [])
        self._provider_limiters.append(self._limiter)
        self._timeout = timeout or model.request_timeout
        self._most_expensive = Charge(model.name)
        start = LazyStart(model, self._start)
        self.open, self.close = start.wait, start.close

    async def _start(self) -> None:
        """Open the model with the clock paused, since that may take a download."""
        with self._run.clock.paused(), self._run.busy(self.model.name):
            await self.model.open(self._run.warn)

    async def send(
        self,
        request: ModelRequest,
        key: str,
        account: Account,
        record: Callable[[ModelReply], None],
    ) -> ModelReply:
        """Return the reply, after bounded retries. `record` commits it along with its cost."""
        for attempt in range(1, ATTEMPTS + 1):
            async with self._limiter.acquire():
                if self.failure:
                    raise self.failure
                try:
                    return await self._attempt(request, key, account, record)
                except ProviderError as error:
                    if not error.retryable:
                        raise
                    wait, last = self._back_off(error, attempt), error
            if attempt < ATTEMPTS:
                self._run.emit("progress", f"Trying again: {last}")
                await asyncio.sleep(wait)
        raise ProviderError(f"{self.model.name} failed {ATTEMPTS} times in a row. {last}")

    def _back_off(self, error: ProviderError, attempt: int) -> float:
        """Return the seconds for this call to wait. A rate limit pauses all the others too."""
        wait = error.retry_after
        if wait is None:
            wait = min(FIRST_WAIT * 2 ** (attempt - 1), LONGEST_WAIT) * random.uniform(0.5, 1)
        if isinstance(error, RateLimited):
            self._limiter.halve()
            self._limiter.pause(wait)
        if error.retry_after:
            for limiter in self._provider_limiters:
                limiter.pause(wait)
        return wait

    async def _attempt(
        self,
        request: ModelRequest,
        key: str,
        account: Account,
        record: Callable[[ModelReply], None],
    ) -> ModelReply:
        journal, clock = self._run.journal, self._run.clock
        request, bound = await self._affordable(request, account)
        await account.reserve(bound)
        charge = bound  # kept if the cost is never known, as when the call is cancelled
        try:
            attempt = journal.begin_attempt(key, began := clock.elapsed, bound)
            try:
                reply = await self._complete(request)
            except ProviderError as error:
                charge = bound if error.billed else self._charge(0, 0)
                journal.settle_attempt(attempt, clock.elapsed, charge)
                raise
            except asyncio.CancelledError:
                journal.settle_attempt(attempt, clock.elapsed, bound)
                raise
            charge = self._actual(request, reply, bound)
            if self.model.abilities.explores:
                self._most_expensive = _greater(charge, self._most_expensive)
            with journal.transaction():
                journal.settle_attempt(attempt, clock.elapsed, charge)
                record(reply)
            self._limiter.increase()
            clock.note_call(clock.elapsed - began)
            return reply
        finally:
            account.settle(bound, charge)
            self._run.emit("call", self.model.name, usage=ModelUsage.of([charge]))

    async def _complete(self, request: ModelRequest) -> ModelReply:
        name, sent = self.model.name, request
        if request.prefill and not self.model.abilities.prefill:  # as another model's fallback
            messages = (*request.messages, instruction(request.prefill))
            sent = request.model_copy(update={"messages": messages, "prefill": "", "stop": ()})
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self.model.complete(sent)
        except TimeoutError:
            message = f"{name} gave no reply in {self._timeout:g} s. Raise --request-timeout."
            raise ProviderError(message, retryable=True, billed=True) from None
        except MulloverError:
            raise
        except Exception as error:
            raise ProviderError(f"{name} raised {error!r}.", billed=True) from error
        text = reply.text if sent is request else continuation(reply.text, request, echoed=True)[0]
        return reply.model_copy(update={"text": storable(text)})

    async def _affordable(
        self, request: ModelRequest, account: Account
    ) -> tuple[ModelRequest, Charge]:
        """Return the request and its upper bound. A budget nearly spent lowers `max_tokens`."""
        prompt = await self.model.count_tokens(request)
        for share in (1, 2, 4, 8):
            max_tokens = max(request.max_tokens // share, min(request.max_tokens, 256))
            # An agent's launch has no upper bound, so use the most expensive so far.
            bound = replace(
                _greater(self._charge(prompt, max_tokens), self._most_expensive), estimated=True
            )
            if not account.exceeded_limit(bound):
                break
        return request.model_copy(update={"max_tokens": max_tokens}), bound

    def _actual(self, request: ModelRequest, reply: ModelReply, bound: Charge) -> Charge:
        if reply.input_tokens is not None and reply.output_tokens is not None:
            charge = self._charge(reply.input_tokens, reply.output_tokens)
            return charge if reply.cost_usd is None else replace(charge, cost_usd=reply.cost_usd)
        prompt = request.prefill + "".join(message.content for message in request.messages)
        estimate = self._charge(
            min(_estimate(prompt), bound.input_tokens),
            min(_estimate(reply.text), bound.output_tokens),
        )
        return replace(estimate, estimated=True)

    def _charge(self, input_tokens: int, output_tokens: int) -> Charge:
        price = self.model.price
        cost = price.of(input_tokens, output_tokens) if price else None
        return Charge(self.model.name, input_tokens, output_tokens, cost)


def _greater(a: Charge, b: Charge) -> Charge:
    costs = [charge.cost_usd for charge in (a, b) if charge.cost_usd is not None]
    tokens = max(a.input_tokens, b.input_tokens), max(a.output_tokens, b.output_tokens)
    return Charge(a.model, *tokens, max(costs, default=None))


def _estimate(text: str) -> int:
    return -(-len(text.encode()) // _BYTES_PER_TOKEN)
