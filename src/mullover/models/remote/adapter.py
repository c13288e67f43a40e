"""What every model that is reached through pydantic-ai has in common."""

from abc import abstractmethod
from collections.abc import Callable

from pydantic_ai.models import Model as SdkModel

from mullover.core.errors import PromptTooLong, ProviderError, ToolsUnsupported
from mullover.core.model import Model, ModelReply, ModelRequest
from mullover.models.remote import reading
from mullover.models.remote.clients import SdkProfile
from mullover.models.remote.dialect import Dialect, Option, guess_rejected
from mullover.models.remote.endpoint import PROVIDERS, Endpoint
from mullover.models.remote.failures import ApiFailure, redacted, refusal_in, translate
from mullover.models.remote.request_builder import RequestBuilder
from mullover.models.settings import ModelSettings

THINKING_SECONDS = 600  # Some servers send nothing while the model thinks.
_CHARACTERS_PER_TOKEN = 4.5  # generous, so that what fits is not refused


class Adapter(Model):
    """A model that learns from rejected requests what its server accepts."""

    _sdk: SdkModel
    _profile: SdkProfile

    def __init__(self, endpoint: Endpoint, settings: ModelSettings) -> None:
        self.name, self._endpoint, self._settings = endpoint.spec, endpoint, settings
        self.concurrency = PROVIDERS[endpoint.provider].concurrency
        self._dialect = Dialect()
        self._accepted: set[Option] = set()
        self._notify: Callable[[str], None] = _ignore

    async def open(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        if self._profile.get("deprecation"):
            notify(f"{self.name} is deprecated by its provider. Choose a newer model.")

    async def complete(self, request: ModelRequest) -> ModelReply:
        return await self._attempt(request, _ignore, streamed=False)

    async def stream(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        return await self._attempt(request, on_text, streamed=True)

    @abstractmethod
    async def _send(self, builder: RequestBuilder, on_text: Callable[[str], None]) -> ModelReply:
        """Make the request, and return the reply with its cost. Raise `ApiFailure` if it fails."""

    def _builder(self, request: ModelRequest, *, streamed: bool) -> RequestBuilder:
        temperatures = (self._settings.temperature, request.temperature)
        settled = {
            "temperature": next((t for t in temperatures if t is not None), None),
            "reasoning": request.reasoning or self._settings.reasoning,
        }
        return RequestBuilder(
            request.model_copy(update=settled),
            self._dialect,
            self._endpoint,
            self._sdk,
            self._profile,
            self._settings,
            streamed,
        )

    async def _attempt(
        self, request: ModelRequest, on_text: Callable[[str], None], *, streamed: bool
    ) -> ModelReply:
        self._refuse_what_would_fail(request)
        builder = self._builder(request, streamed=streamed)
        try:
            reply = await self._send(builder, on_text)
        except ApiFailure as error:
            if reason := refusal_in(error, self._endpoint):
                spent = None if error.accepted else 0
                return ModelReply(text="", refusal=reason, input_tokens=spent, output_tokens=spent)
            # Not chained, since the server's own words may hold the key.
            raise self._learn(error, builder) from None
        self._accepted |= builder.options
        if self._endpoint.provider == "compat" and request.tools and reading.is_raw_call(reply):
            self._dialect = self._dialect.merged(Dialect(frozenset({"tools"})))
            raise ToolsUnsupported(f"{self.name} does not parse its tool calls.", billed=True)
        return reply

    def _refuse_what_would_fail(self, request: ModelRequest) -> None:
        if request.tools and "tools" in self._dialect.refused:
            raise ToolsUnsupported(f"{self.name} does not take tools.")
        context, size = self.abilities.context, sum(len(m.content) for m in request.messages)
        if PROVIDERS[self._endpoint.provider].truncates and size > context * _CHARACTERS_PER_TOKEN:
            raise PromptTooLong(
                f"{self.name} would cut this prompt to {context:,} tokens. "
                "If its server takes more, set this model's `context` in your configuration."
            )

    def _learn(self, error: ApiFailure, sent: RequestBuilder) -> ProviderError:
        """Return the error to raise. It is retryable at once if the next request will differ."""
        failure = translate(error, self._endpoint)
        if not (learnt := self._restrictions(error, failure, sent)):
            return failure
        cause, known = redacted(error.text, self._endpoint), self._dialect.refused
        self._dialect = self._dialect.merged(learnt)
        if "tools" in learnt.refused:
            return ToolsUnsupported(f"{self.name} does not take tools ({cause}).")
        chosen = f"reasoning {sent.request.reasoning!r}"
        settings: dict[Option, str] = {"reasoning": chosen, "reasoning_off": chosen}
        if self._settings.temperature is not None:
            settings["temperature"] = f"temperature {self._settings.temperature:g}"
        for option in settings.keys() & (learnt.refused - known):
            self._notify(
                f"{self.name} does not take {settings[option]} ({cause}), "
                "so that is left to the model."
            )
        return ProviderError(str(failure), retryable=True, retry_after=0)

    def _restrictions(
        self, error: ApiFailure, failure: ProviderError, sent: RequestBuilder
    ) -> Dialect | None:
        # Judged by what this request sent, since others in flight may have taught us the same.
        dialect, request, options = sent.dialect, sent.request, sent.options
        if error.status in (404, 500, 501):
            return dialect.missing_feature(request, options, error.text)
        if error.status not in (400, 422) or failure.retryable:
            return None
        if (lower := dialect.overflow(request, error.text)) or type(failure) is PromptTooLong:
            return lower
        untried = options - self._accepted if self._endpoint.provider == "compat" else set()
        named = dialect.restrictions(request, options, error.text)
        return named or guess_rejected(untried, error.text)


def _ignore(text: str) -> None:
    pass
