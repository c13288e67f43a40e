"""A request as the tokens of a model's chat template."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from mullover.core.model import Message, ModelRequest
from mullover.models.local import tool_calls
from mullover.models.local.client import Client, Tokens
from mullover.models.local.markup import END_THINK, THINK, Markup, pieces
from mullover.models.local.sampling import split_prefill
from mullover.models.local.traits import Traits

_PLACEHOLDER = re.compile(r"MULLOVER(\d+)TURN")
_SYSTEM = "You are a helpful AI assistant."


class ChatFormat:
    """Only markup is read for special tokens, so `<|im_end|>` in a message stays text."""

    def __init__(self, client: Client, traits: Traits) -> None:
        self._client, self._traits = client, traits
        self._templates: dict[tuple[tuple[str, ...], bool], list[str]] = {}
        self._markup: dict[tuple[str, bool], Tokens] = {}

    async def prompt(self, request: ModelRequest, *, thinking: bool) -> Tokens:
        """The template around the messages, and then the prefill, or else an open `<think>`."""
        turns = self._turns(request, thinking)
        template = await self._template(tuple(role for role, _ in turns), thinking)
        parts: list[str] = []
        for number, part in enumerate(template):
            parts += turns[int(part)][1] if number % 2 else [Markup(part)]
        return await self.encode([*parts, split_prefill(request.prefill)[0]], first=True)

    async def end_of_thinking(self) -> Markup:
        """The closing tag, and the line breaks that this model expects before its answer."""
        _, tag, after = (await self._template(("user",), thinking=False))[-1].rpartition(END_THINK)
        return Markup(tag + after if tag else f"{END_THINK}\n\n")

    async def encode(self, parts: Iterable[str], *, first: bool = False) -> Tokens:
        """Tokenise text and markup. The `first` part of a prompt may need a start token."""
        mixed: list[str | int] = []
        stretches = pieces(parts)
        if first and not (stretches and isinstance(stretches[0], Markup)):
            stretches.insert(0, Markup())
        for number, piece in enumerate(stretches):
            if not isinstance(piece, Markup):
                mixed.append(piece)
                continue
            if (key := (piece, first and not number)) not in self._markup:
                self._markup[key] = await self._client.tokenize(piece, special=True, first=key[1])
            mixed += self._markup[key]
        return await self._client.tokenize(mixed) if mixed else []

    async def decode(self, tokens: Tokens) -> str:
        return await self._client.detokenize(tokens)

    def _turns(self, request: ModelRequest, thinking: bool) -> list[tuple[str, list[str]]]:
        turns: list[tuple[str, list[str]]] = [
            (role, _content(list(messages)))
            for role, messages in groupby(request.messages, key=_role)
        ]
        system = turns.pop(0)[1] if turns and turns[0][0] == "system" else []
        if self._traits.system_override:
            # The template's own header, without today's date and 200 tokens on how to think.
            mode = "/think" if thinking else "/no_think"
            header = f"## Metadata\n\nReasoning Mode: {mode}\n\n## Custom Instructions\n\n"
            system = [header, *(system or [_SYSTEM])]
        if request.tools:
            system += ["\n\n" if system else "", *tool_calls.describe(request.tools)]
        return [("system", system), *turns] if system else turns

    async def _template(self, roles: tuple[str, ...], thinking: bool) -> list[str]:
        """Return the template's text for these roles, with a turn's index at each odd place."""
        if (roles, thinking) not in self._templates:
            chat = [{"role": role, "content": f"MULLOVER{n}TURN"} for n, role in enumerate(roles)]
            if roles[:1] == ("system",):
                chat[0]["content"] += self._traits.system_override
            text = await self._client.apply_template(chat, thinking=thinking)
            is_open = text.rstrip().endswith(THINK)  # Some templates always start to think.
            if thinking != is_open:
                text += f"{THINK}\n" if thinking else f"\n{END_THINK}\n\n"
            self._templates[roles, thinking] = _PLACEHOLDER.split(text)
        return self._templates[roles, thinking]


def _role(message: Message) -> str:
    return "user" if message.role == "tool" else message.role


def _content(messages: Sequence[Message]) -> list[str]:
    """Join the messages of one turn. Earlier thinking is left out, as in training."""
    parts: list[str] = []
    for number, message in enumerate(messages):
        is_result = message.role == "tool"
        if number:
            parts.append("\n" if is_result else "\n\n")
        parts += tool_calls.write_result(message.content) if is_result else [message.content]
        for index, call in enumerate(message.tool_calls):
            parts += ["\n" if index or message.content else "", *tool_calls.write_call(call)]
    return parts
