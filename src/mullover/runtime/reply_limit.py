"""How many tokens a reply may have, and how that follows what a model turns out to need."""

from mullover.core.model import Abilities, ModelReply, ModelRequest
from mullover.models.profile import THINKING_LIMIT, profile_for
from mullover.runtime import replies
from mullover.runtime.journal import Journal

_SHORTEST = 256
_USUAL = 8192  # Most replies are shorter, thinking included.


def spent_on_thinking(reply: ModelReply) -> bool:
    """Return whether thinking, shown or hidden, took most of the reply."""
    written = replies.visible(reply.text).strip()
    return (
        not (written or reply.tool_calls)
        or 2 * reply.reasoning_tokens > (reply.output_tokens or 0)
        or len(reply.thinking) > len(written) + len(str(reply.tool_calls))
    )


def raised_limit(request: ModelRequest, reply: ModelReply, abilities: Abilities) -> int:
    """Return the limit for another try at a reply that was cut off."""
    if spent_on_thinking(reply):
        wanted = max(THINKING_LIMIT, 2 * (reply.output_tokens or request.max_tokens))
        fitting = abilities.context - (reply.input_tokens or abilities.context // 4)
    else:
        wanted, fitting = 3 * request.max_tokens, abilities.context // 2
    return max(request.max_tokens, min(wanted, fitting, abilities.max_output or wanted))


class ReplyLimit:
    """One model's limit over a run. Requests are journaled without it, so replays still match."""

    def __init__(self, journal: Journal, name: str, abilities: Abilities) -> None:
        self._journal, self._fact, self._abilities = journal, f"reply limit of {name}", abilities
        self._raised: int = journal.fact(self._fact) or 0
        self._usual = max(_USUAL, self._raised)
        self._needed = 0

    def range_for(self, request: ModelRequest) -> tuple[int, int, int]:
        """Return the most, the usual and the least for this request. See `Quote`."""
        if request.prefill:  # A reply that is already begun has no thinking.
            return request.max_tokens, request.max_tokens, min(request.max_tokens, _SHORTEST)
        most = max(request.max_tokens, self._raised)
        least = min(most, self._needed + _SHORTEST)
        return most, min(most, max(self._usual, least)), least

    def learn(self, request: ModelRequest, reply: ModelReply) -> None:
        """Take note of the reply to a request as it was sent."""
        if request.prefill:
            return
        written = reply.output_tokens or (request.max_tokens if reply.cut_off else 0)
        # For a model that rambles, a higher limit would only buy more rambling.
        rambled = profile_for(self._abilities).bounded_replies and not spent_on_thinking(reply)
        if not reply.cut_off:
            self._needed, self._usual = reply.reasoning_tokens, max(self._usual, written * 3 // 2)
        elif written >= request.max_tokens // 2 and not rambled:
            self._raised = max(self._raised, raised_limit(request, reply, self._abilities))
            self._needed, self._usual = written * 5 // 4, max(self._usual, self._raised)
            self._journal.set_fact(self._fact, self._raised)
