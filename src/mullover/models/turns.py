"""Messages as the turns of a conversation."""

from collections.abc import Iterable
from itertools import groupby

from mullover.core.model import Message
from mullover.core.text import storable


def turns(messages: Iterable[Message]) -> list[Message]:
    """The messages, with neighbours of the same role joined by a blank line."""
    return [
        Message(role=role, content="\n\n".join(storable(part.content) for part in parts))
        for role, parts in groupby(messages, key=lambda message: message.role)
    ]
