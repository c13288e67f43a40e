"""How fast the local model writes patches, with n-gram speculation and without.

python benchmarks/speculation.py [KIND:MATCH:DRAFT ...] [-m local] [--split tune] [--first N]
    [--together N]

The requests are those of `debug` on the ordinary bugs. Each choice has a server of its own, and the
servers take turns at each request, from the same computed prompt. Only the writing is timed.
"""

import argparse
import asyncio
import json
import re
import sys
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import httpx2
from bugs import catalogue
from bugs.cache import Cache
from bugs.patch_requests import patch_requests
from platformdirs import user_cache_path
from serving import local_server

import mullover
from mullover.models.local import weights
from mullover.models.local.chat import ChatFormat
from mullover.models.local.client import Client, Tokens
from mullover.models.local.install import server_binary
from mullover.models.local.process import ServerProcess
from mullover.models.local.sampling import Sampling
from mullover.models.local.traits import traits_of
from mullover.models.spec import connect

Kind = Literal["ngram-simple", "ngram-map-k", "ngram-map-k4v", "ngram-mod"]
_CHOICES = ("ngram-simple:2:3", "ngram-simple:3:7")
_PROMPT_FILE = "prompt.slot"


@dataclass(frozen=True)
class Speculation:
    """It holds for a whole server, since llama.cpp takes none of this in a request."""

    kind: Kind
    match: int
    """A draft follows an earlier occurrence of this many of the latest tokens."""
    draft: int
    """The most tokens in a draft. `ngram-simple` drafts nothing if this is below `match`."""

    @property
    def flags(self) -> dict[str, object]:
        if self.kind == "ngram-mod":
            sizes = {"n-match": self.match, "n-max": self.draft, "n-min": 1}
        else:
            sizes = {"size-n": self.match, "size-m": self.draft}
        named = {f"--spec-{self.kind}-{name}": size for name, size in sizes.items()}
        return {"--spec-type": self.kind, **named}


class Reply(NamedTuple):
    text: str
    tokens: int
    drafted: int
    accepted: int


@dataclass
class Side:
    """One server, and what it has written."""

    speculation: Speculation | None
    process: ServerProcess
    client: Client
    replies: list[Reply] = field(default_factory=list)
    seconds: float = 0

    @property
    def speed(self) -> float:
        return sum(reply.tokens for reply in self.replies) / self.seconds

    async def write(self, batch: Sequence[tuple[Tokens, Sampling]]) -> None:
        began = time.monotonic()
        writing = (self._reply(slot, *request) for slot, request in enumerate(batch))
        self.replies += await asyncio.gather(*writing)
        self.seconds += time.monotonic() - began
        for slot, (prompt, _) in enumerate(batch):
            await self.read(slot, prompt)  # A server may still be at a reply that we have ended.

    async def read(self, slot: int, prompt: Tokens) -> None:
        await self.client.complete(slot, prompt[:-1], Sampling({"n_predict": 0}), lambda _: None)

    async def _reply(self, slot: int, prompt: Tokens, sampling: Sampling) -> Reply:
        """End the reply where mullover does, but keep the server's count of drafts."""
        body = {**sampling.options, "prompt": prompt, "id_slot": slot, "cache_prompt": True}
        body |= {"stream": True, "timings_per_token": True}
        key, written = {"Authorization": f"Bearer {self.process.key}"}, ""
        async with (
            httpx2.AsyncClient(timeout=None, trust_env=False, verify=False, headers=key) as http,
            http.stream("POST", f"{self.process.url}/completion", json=body) as response,
        ):
            async for event in httpx2.EventSource(response.raise_for_status()):
                chunk = json.loads(event.data)
                text, stopped = sampling.read(written := written + chunk["content"])
                if stopped or chunk["stop"]:
                    drafts = (chunk["timings"].get(n, 0) for n in ("draft_n", "draft_n_accepted"))
                    return Reply(text, chunk["tokens_predicted"], *drafts)
        raise RuntimeError("The server's reply broke off.")


async def share_prompt(sides: Sequence[Side], slot: int, prompt: Tokens) -> None:
    """Compute the prompt once, since that takes longer than the reply, and load it everywhere."""
    first, *others = sides
    await first.read(slot, prompt)
    await first.client.save(slot, _PROMPT_FILE)
    for side in others:
        (link := side.process.folder / _PROMPT_FILE).unlink(missing_ok=True)
        link.hardlink_to(first.process.folder / _PROMPT_FILE)
        await side.client.restore(slot, _PROMPT_FILE)


async def compare(
    spec: str,
    choices: Sequence[Speculation],
    requests: Sequence[mullover.ModelRequest],
    together: int,
) -> str:
    async with AsyncExitStack() as stack:
        sides, reading = [], 0.0
        for choice in (None, *choices):
            flags = choice.flags if choice else {}
            process = await stack.enter_async_context(local_server(spec, flags))
            stack.push_async_callback((client := Client(process.url, process.key)).close)
            sides.append(Side(choice, process, client))
        source = weights.source(spec.partition(":")[2]) or weights.expected_default(False)
        chat = ChatFormat(sides[0].client, traits_of(source))
        for start in range(0, len(requests), together):
            batch, began = [], time.monotonic()
            for slot, request in enumerate(requests[start : start + together]):
                batch.append((await chat.prompt(request, thinking=False), Sampling.of(request)))
                await share_prompt(sides, slot, batch[-1][0])
            reading += time.monotonic() - began
            for side in sides:
                await side.write(batch)
            speeds = ", ".join(f"{side.speed:.1f}" for side in sides)
            print(f"{start + len(batch)} of {len(requests)}: {speeds} a second", file=sys.stderr)
    note = f"{len(requests)} requests, {together} at a time. Their prompts took {reading:,.0f} s."
    return f"{table(sides, [request.temperature == 0 for request in requests])}\n\n{note}"


def table(sides: Sequence[Side], greedy: Sequence[bool]) -> str:
    head = ["Speculation", "Tokens", "Seconds", "Tokens a second", "Times as fast"]
    head += ["Drafted tokens accepted", "Same greedy replies", "Same sampled replies"]
    lines, plain = [head, ["---"] * len(head)], sides[0]
    for side in sides:
        choice, replies = side.speculation, side.replies
        tokens, drafted, accepted = map(sum, zip(*(reply[1:] for reply in replies), strict=True))
        cells: list[Any] = [f"{choice.kind}:{choice.match}:{choice.draft}" if choice else "None"]
        cells += [f"{tokens:,}", f"{side.seconds:.1f}", f"{side.speed:.1f}"]
        cells += [f"{side.speed / plain.speed:.2f}"]
        cells += [f"{accepted:,} of {drafted:,} ({accepted / drafted:.0%})" if drafted else ""]
        for wanted in (True, False):
            trios = zip(replies, plain.replies, greedy, strict=True)
            same = [one.text == other.text for one, other, kind in trios if kind == wanted]
            cells.append(f"{sum(same)} of {len(same)}" if choice else "")
        lines.append(cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _speculation(text: str) -> Speculation:
    if not (found := re.fullmatch(rf"({'|'.join(get_args(Kind))}):([1-9]\d*):([1-9]\d*)", text)):
        kinds = ", ".join(get_args(Kind))
        raise argparse.ArgumentTypeError(f"write it as KIND:MATCH:DRAFT, with one of {kinds}")
    return Speculation(found[1], int(found[2]), int(found[3]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("choices", nargs="*", type=_speculation, help=f"by default {' '.join(_CHOICES)}")
    add("-m", "--model", default="local:HuggingFaceTB/SmolLM3-3B")
    add("--split", choices=("tune", "report"), default="report")
    add("--first", type=int, metavar="N", help="of the bugs")
    add("--tries", type=int, default=2, choices=range(1, 6), help="requests of each bug")
    add("--together", type=int, default=1, metavar="N", help="requests at a time")
    add("--cache", type=Path, default=user_cache_path("mullover") / "real-bugs")
    arguments = parser.parse_args()
    if arguments.model.partition(":")[0] != "local":
        parser.error("this needs a local model")
    if not server_binary():
        parser.error("this needs a llama-server: see `make llama-server`")
    if not 0 < arguments.together <= (slots := connect(arguments.model).concurrency):
        parser.error(f"--together goes from 1 to the server's {slots} slots")

    (cache := Cache(arguments.cache.resolve())).install()
    bugs = [
        bug for bug in catalogue.load().values() if bug.split == arguments.split and not bug.hard
    ]
    requests = [
        request
        for bug in bugs[: arguments.first]
        for request in patch_requests(bug, cache)[: arguments.tries]
    ]
    choices = arguments.choices or list(map(_speculation, _CHOICES))
    print(asyncio.run(compare(arguments.model, choices, requests, arguments.together)))


if __name__ == "__main__":
    main()
