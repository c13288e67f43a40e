"""A tree search on the local model, beside its requests sent one at a time with no prefix reuse.

python benchmarks/prefix_reuse.py [--repeat 3] [--file FILE] [-n 3] [-s 1] [-m local]

The search's time is its whole run. The other side's is that of the requests alone.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import httpx2
from serving import MODEL, serve
from timing import with_interval

import mullover
from mullover.models.local import weights
from mullover.models.local.chat import ChatFormat
from mullover.models.local.client import Client
from mullover.models.local.sampling import Sampling
from mullover.models.local.traits import traits_of
from mullover.models.spec import connect
from mullover.runtime.shared import SharedModel

_SHOP = Path(__file__).resolve().parent.parent / "examples" / "shop" / "shop"
_PROBLEM = "Review this code. What is most likely to go wrong with it?"
_TASK = """\
name: review
steps:
  - {name: risk, prompt: "In one short sentence, name one thing that could go wrong."}
  - {name: remedy, prompt: "In one short sentence, say what change would prevent that."}
"""

Exchange = tuple[mullover.ModelRequest, mullover.ModelReply]


class Recorder(SharedModel):
    def __init__(self, model: mullover.Model) -> None:
        super().__init__(model)
        self.abilities = model.abilities.model_copy(update={"streams": False})
        self.exchanges: list[Exchange] = []

    async def complete(self, request: mullover.ModelRequest) -> mullover.ModelReply:
        reply = await super().complete(request)
        self.exchanges.append((request, reply))
        return reply


class Trial(NamedTuple):
    exchanges: list[Exchange]
    searched: float
    replayed: float


async def trial(arguments: argparse.Namespace, seed: int) -> Trial:
    """Each side has a server of its own, so both start cold."""
    async with Recorder(connect(arguments.model)) as recorder:
        await recorder.open(print)
        with tempfile.TemporaryDirectory() as scratch:
            (task := Path(scratch, "review.yaml")).write_text(_TASK)
            began = time.monotonic()
            await mullover.solve(
                _PROBLEM,
                models=recorder,
                files=arguments.file or [_SHOP / "cart.py", _SHOP / "money.py"],
                task=task,
                technique="tree",
                n_generate=arguments.n_generate,
                n_select=arguments.n_select,
                n_evaluate=1,
                seed=seed,
                budget=mullover.Budget(max_calls=arguments.max_calls),
            )
            searched = time.monotonic() - began
    return Trial(recorder.exchanges, searched, await replay(arguments.model, recorder.exchanges))


async def replay(spec: str, exchanges: list[Exchange]) -> float:
    """Each reply is made as long as it was in the search, so that both sides write as much."""
    async with serve(spec) as server, httpx2.AsyncClient(timeout=None, trust_env=False) as http:
        client, seconds = Client(server.url, server.key), 0.0
        source = weights.source(spec.partition(":")[2]) or weights.expected_default(False)
        chat = ChatFormat(client, traits_of(source))
        for request, reply in exchanges:
            options = Sampling.of(request).options
            body = {
                "prompt": await chat.prompt(request, thinking=bool(reply.thinking)),
                **{name: options[name] for name in ("temperature", "seed") if name in options},
                "n_predict": reply.output_tokens,
                "ignore_eos": True,
                "cache_prompt": False,
            }
            key, began = {"Authorization": f"Bearer {server.key}"}, time.monotonic()
            response = await http.post(f"{server.url}/completion", json=body, headers=key)
            seconds += time.monotonic() - began
            if response.raise_for_status().json()["timings"]["prompt_n"] != reply.input_tokens:
                raise RuntimeError("The server did not read just the prompt that was recorded.")
        await client.close()
    return seconds


def _total(run: Trial, tokens: str) -> int:
    return sum(getattr(reply, tokens) for _, reply in run.exchanges)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--file", type=Path, action="append", help="by default two of the shop's")
    parser.add_argument("-n", "--n-generate", type=int, default=3)
    parser.add_argument("-s", "--n-select", type=int, default=1)
    parser.add_argument("--max-calls", type=int, default=16)
    parser.add_argument("--repeat", type=int, default=1, help="each with another seed")
    parser.add_argument("-m", "--model", default=MODEL)
    arguments = parser.parse_args()

    runs = [asyncio.run(trial(arguments, seed)) for seed in range(arguments.repeat)]
    shares = [_total(run, "cached_tokens") / _total(run, "input_tokens") for run in runs]
    figures = {
        "Requests": ([len(run.exchanges) for run in runs], 0),
        "Tokens in": ([_total(run, "input_tokens") for run in runs], 0),
        "Tokens out": ([_total(run, "output_tokens") for run in runs], 0),
        "Prompt tokens from the cache, %": ([100 * share for share in shares], 1),
        "The search, s": ([run.searched for run in runs], 1),
        "One at a time with no reuse, s": ([run.replayed for run in runs], 1),
        "Times as fast": ([run.replayed / run.searched for run in runs], 2),
    }
    print(f"| Figure | Mean of {len(runs)} (95%) |\n|---|---|")
    for name, (samples, digits) in figures.items():
        print(f"| {name} | {with_interval(samples, digits)} |")


if __name__ == "__main__":
    main()
