"""Answering a request by a technique."""

from dataclasses import replace
from typing import cast

from mullover.api.options import OnEvent, Options
from mullover.api.preparation import MAX_PROBLEM
from mullover.api.service import Service
from mullover.context.trajectory import steps_of
from mullover.core.result import Result
from mullover.runtime.replies import Refusal
from mullover.server import errors
from mullover.server.answer_line import without_answer_line
from mullover.server.completion import REFUSED, Answer, FinishReason, until_stop
from mullover.server.formats import format_of
from mullover.server.messages import Conversation
from mullover.server.options import client_settings
from mullover.server.request import ChatRequest

_BYTES_PER_TOKEN = 4  # No tokenizer is at hand for a remote model.


class TechniqueRun:
    """A run on the last message. Creating it checks the request, and spends nothing."""

    def __init__(self, request: ChatRequest, service: Service) -> None:
        self._request, self._service = request, service
        self._settings = client_settings(request, service)
        self._conversation = system, turns = Conversation.of(request.messages).in_words()
        self._output_type, self._warnings = format_of(request.response_format)
        if request.must_call:
            raise errors.invalid("tool_choice", "`tool_choice` needs `tools`. Add them.")
        if len(system) + sum(len(turn.content) for turn in turns) > MAX_PROBLEM:
            raise errors.too_long()

    async def __call__(self, on_event: OnEvent) -> Answer:
        system, (*history, problem) = self._conversation
        given = {"system": system or None, "history": history, "output_type": self._output_type}
        try:
            result = await self._service.solve(
                problem.content, cast(Options, given), self._settings, on_event
            )
        except Refusal:
            return replace(REFUSED, technique=self._settings.options["technique"])
        whole = until_stop(self._text_of(result), self._request.stops)
        text = _within(whole, self._request.token_limit, result.usage.output_tokens)
        warnings = list(self._warnings)
        if out_of_budget := result.stop_reason != "finished":
            warnings.append("The budget ran out, so this is the best answer so far.")
        elif result.details.get("unsolved"):
            warnings.append("The technique did not reach a complete answer.")
        is_partial = out_of_budget and not (self._output_type or _is_whole(result))
        finish_reason: FinishReason = "length" if is_partial or text != whole else "stop"
        return Answer(text, finish_reason, technique=result.technique, warnings=warnings)

    def _text_of(self, result: Result) -> str:
        if result.answer and result.verification != "failed":
            system, turns = self._conversation
            asked = "\n".join([system, *(turn.content for turn in turns if turn.role == "user")])
            return result.answer if self._output_type else without_answer_line(result.answer, asked)
        if result.stop_reason != "finished":
            raise errors.budget_exhausted()
        what = "answer that fits `response_format`" if self._output_type else "usable answer"
        raise errors.ApiError(502, "no_answer", f"The model gave no {what}. {errors.SEE_LOG}")


def _is_whole(result: Result) -> bool:
    """Whether the best so far is an answer, and not only the first steps to one."""
    winner, kinds = result.details.get("winner"), ("answer", *steps_of(result.thoughts)[-1:])
    return any(thought.id == winner and thought.kind in kinds for thought in result.thoughts)


def _within(text: str, limit: int | None, written: int) -> str:
    """Cut the answer to about `limit` tokens, unless the whole run has written no more."""
    if limit is None or written <= limit:
        return text
    return text.encode()[: limit * _BYTES_PER_TOKEN].decode(errors="ignore")
