"""How a reply is generated, and where it starts and ends."""

import json
import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from mullover.core.model import ModelRequest
from mullover.models.prefill import until_stop

_SPACE = " \t\r\n"


def split_prefill(prefill: str) -> tuple[str, str]:
    """The part that goes into the prompt, and the end, which may be only a part of a token.

    A line break and the indentation after it are one token, as are a space and the next word. So
    a prompt that ends in a line break tells the model that the next line is not indented. Llama 3's
    tokenizer also joins a line break to the punctuation before it, and parted from that, the model
    writes blank lines. So a grammar makes it write this end itself, in the tokens it is used to.
    """
    head = prefill.rstrip(_SPACE)
    if prefill.startswith(("\r", "\n"), len(head)):
        head = head.rstrip(string.punctuation + _SPACE)
    return head, prefill[len(head) :]


@dataclass(frozen=True)
class Sampling:
    options: Mapping[str, Any]
    """The sampling fields of the request to the server."""
    lead: str = ""
    """The end of the prefill, which the model is made to write first."""
    stop: tuple[str, ...] = ()

    @classmethod
    def of(cls, request: ModelRequest) -> Self:
        lead = split_prefill(request.prefill)[1]
        stop = tuple(filter(None, request.stop))
        options = {
            "n_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": None if request.seed is None else request.seed % 2**31,
            "repeat_penalty": 1.0,  # A fix is mostly a copy of the code in the prompt.
            # The server stops a token or two sooner than we can, but would stop in the lead too.
            "stop": [text for text in stop if text[0] not in lead],
            "grammar": f"root ::= {json.dumps(lead)} .*" if lead else None,
            # A schema starts at the first new token, so it cannot continue a prefill.
            "json_schema": None if request.prefill else request.json_schema,
        }
        return cls({k: v for k, v in options.items() if v is not None}, lead, stop)

    def read(self, written: str) -> tuple[str, bool]:
        """Return the reply generated so far, and whether a stop string has ended it."""
        return until_stop(written[len(self.lead) :], self.stop)
