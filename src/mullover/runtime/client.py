"""The client of one model: the only place where requests are sent, paid for and retried."""

import asyncio
import random
from collections.abc import Callable

from mullover.core.budget import Charge, ModelUsage
from mullover.core.errors import ProviderError, RateLimited
from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.runtime.attempt import ModelAttempt
from mullover.runtime.lazy_start import LazyStart
from mullover.runtime.ledger import Account
from mullover.runtime.limiter import ConcurrencyLimiter
from mullover.runtime.prefixes import SharedPrefixes
from mullover.runtime.quote import Quote
from mullover.runtime.reply_limit import ReplyLimit
from mullover.runtime.run import Run
from mullover.runtime.shared import SharedModel

ATTEMPTS = 7
FIRST_WAIT = 0.5
LONGEST_WAIT = 8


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
        self._reply_limit = ReplyLimit(run.journal, model.name, model.abilities)
        self._prefixes = SharedPrefixes(cached=model.abilities.caches)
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
        model, attempt = self.model, None
        prompt, limits = await model.count_tokens(request), self._reply_limit.range_for(request)
        quote = Quote(model.name, model.price, prompt, *limits, floor=self._most_expensive)
        limit = await account.reserve(quote)
        request = request.model_copy(update={"max_tokens": limit})
        try:
            async with self._prefixes.in_turn(request) as on_begun:
                attempt = ModelAttempt(self._run, model, request, quote, key)
                reply = await attempt.make(self._timeout, on_begun, record)
            if model.abilities.explores:
                self._most_expensive = attempt.charge.at_least(self._most_expensive)
            self._reply_limit.learn(request, reply)
            self._limiter.increase()
            return reply
        finally:
            account.settle(quote.at(limit), attempt.charge if attempt else None)
            if attempt:
                self._run.emit("call", model.name, usage=ModelUsage.of([attempt.charge]))
