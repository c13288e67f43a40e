"""Emulating prefill for a model without it: ask for the text, then strip it from the reply."""

import re
from collections.abc import Iterable

from mullover.core.model import Message, ModelRequest


def instruction(prefill: str) -> Message:
    words = "Begin your reply with exactly this text, and carry on from there:\n"
    return Message(role="user", content=words + prefill)


def continuation(text: str, request: ModelRequest, *, echoed: bool) -> tuple[str, bool]:
    """The reply without its prefill, up to a stop string; and whether one ended it."""
    if prefill := request.prefill:
        if echoed and prefill.strip():
            text = re.sub(rf"\A\s*{re.escape(prefill.strip())}", "", text)
        text = text.removeprefix(prefill[len(prefill.rstrip()) :])
    return until_stop(text, request.stop)


def until_stop(text: str, stops: Iterable[str]) -> tuple[str, bool]:
    """Cut the text at its first stop string, and say whether there was one."""
    ends = [text.index(stop) for stop in stops if stop and stop in text]
    return text[: min(ends, default=len(text))], bool(ends)
