"""Recorded replies of real providers, served from loopback and read by the remote adapter.

python benchmarks/provider_replies.py FILE

Each line of FILE has `provider`, `api` (chat, responses, anthropic or google), `case`, `status`,
`stream` and `body`. What a reply says is worked out here from its JSON, with no SDK and none of
the adapter's code.
"""

import argparse
import asyncio
import json
import re
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from unittest.mock import patch

from mullover.core.errors import ProviderError, RateLimited
from mullover.core.model import Message, ModelRequest
from mullover.models.remote.endpoint import PROVIDERS
from mullover.models.spec import ModelSettings, connect

Json = dict[str, Any]

REQUEST = ModelRequest(messages=(Message(role="user", content="Hello"),), max_tokens=4096)
PIECE = 61  # bytes in a write, so that events and characters are split


@dataclass
class Reading:
    text: str = ""
    thinking: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    call_ids: list[str] = field(default_factory=list)
    """Those that the provider gave."""
    signatures: list[str] = field(default_factory=list)
    """Signed or encrypted thinking, which the next request must carry."""
    cut_off: bool = False
    refused: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass
class Failure:
    kind: str
    """`rate limit`, `transient` or `permanent`."""
    message: str


def expected(record: Json) -> Reading | Failure:
    if record["stream"]:
        data = re.findall(r"^data: *(\{.*)", record["body"], re.M)
        events = [json.loads(event) for event in data]
    else:
        events = [json.loads(record["body"])]
    if record["status"] != 200:
        return expected_failure(record["status"], events[0]["error"])
    if record["api"] == "chat" and not any("choices" in event for event in events):
        return Failure("transient", "")
    read = {"chat": chat, "responses": responses, "anthropic": anthropic, "google": google}
    reading = read[record["api"]](events)
    # One provider counts more tokens of thinking than of output.
    reading.reasoning_tokens = min(reading.reasoning_tokens, reading.output_tokens or 0)
    return reading


def expected_failure(status: int, error: Json) -> Failure:
    # `failed_generation` is the model's own bad output, and another sample may be good.
    transient = status >= 500 or "failed_generation" in error
    kind = "rate limit" if status == 429 else "transient" if transient else "permanent"
    return Failure(kind, (error.get("metadata") or {}).get("raw") or error["message"])


def chat(events: list[Json]) -> Reading:
    reading, calls = Reading(), {}
    for choice in (choice for event in events for choice in event.get("choices", ())):
        message = choice.get("message") or choice["delta"]
        content = message.get("content") or ""
        for part in [{"text": content}] if isinstance(content, str) else content:
            reading.text += part.get("text", "")
            reading.thinking += "".join(piece["text"] for piece in part.get("thinking", ()))
        reading.thinking += message.get("reasoning") or message.get("reasoning_content") or ""
        for detail in message.get("reasoning_details") or ():
            reading.signatures += filter(None, [detail.get("signature"), detail.get("data")])
        for place, call in enumerate(message.get("tool_calls") or ()):
            whole = calls.setdefault(call.get("index", place), {"name": "", "arguments": ""})
            for key in whole:
                whole[key] += call["function"].get(key) or ""
            reading.call_ids += filter(None, [call.get("id")])
        reading.cut_off |= choice.get("finish_reason") == "length"
        reading.refused |= choice.get("finish_reason") == "content_filter"
    if tagged := re.fullmatch(r"\s*<think>(.*?)</think>\n*(.*)", reading.text, re.S):
        reading.thinking, reading.text = tagged.groups()
    reading.calls = [(call["name"], json.loads(call["arguments"])) for call in calls.values()]
    for usage in filter(None, (event.get("usage") for event in events)):
        # Some bill for thinking that only the total shows.
        reading.input_tokens = usage["prompt_tokens"]
        reading.output_tokens = usage["total_tokens"] - usage["prompt_tokens"]
        reading.cached_tokens = count(usage, "prompt_tokens_details", "cached_tokens")
        reading.reasoning_tokens = (
            count(usage, "completion_tokens_details", "reasoning_tokens")
            or reading.output_tokens - usage["completion_tokens"]
        )
    return reading


def responses(events: list[Json]) -> Reading:
    """The last event repeats the whole reply, so the deltas that the adapter reads are not used."""
    response, reading = events[-1].get("response", events[-1]), Reading()
    for item in response["output"]:
        texts = [part["text"] for key in ("summary", "content") for part in item.get(key) or ()]
        if item["type"] == "message":
            reading.text += "".join(texts)
        elif item["type"] == "reasoning":
            reading.thinking += "".join(texts)
        elif item["type"] == "function_call":
            reading.calls.append((item["name"], json.loads(item["arguments"])))
            reading.call_ids.append(item["call_id"])
    # A stream encrypts the same thinking anew for each event that carries it.
    done = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    for item in done or response["output"]:
        reading.signatures += filter(None, [item.get("encrypted_content")])
    reading.cut_off = response["status"] == "incomplete"
    usage = response["usage"]
    reading.input_tokens, reading.output_tokens = usage["input_tokens"], usage["output_tokens"]
    reading.cached_tokens = count(usage, "input_tokens_details", "cached_tokens")
    reading.reasoning_tokens = count(usage, "output_tokens_details", "reasoning_tokens")
    return reading


def anthropic(events: list[Json]) -> Reading:
    message = events[0].get("message", events[0])
    blocks, usage, stop = message["content"], message["usage"], message["stop_reason"]
    for event in events[1:]:
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for key in event["delta"].keys() - {"type"}:
                block[key] = block.get(key, "") + event["delta"][key]
        elif event["type"] == "message_delta":
            usage, stop = usage | event["usage"], event["delta"]["stop_reason"]
    reading = Reading(cut_off=stop == "max_tokens", refused=stop == "refusal")
    for block in blocks:
        reading.text += block.get("text", "")
        reading.thinking += block.get("thinking", "")
        reading.signatures += filter(None, [block.get("signature"), block.get("data")])
        if block["type"] == "tool_use":
            streamed = block.get("partial_json")
            arguments = json.loads(streamed) if streamed else block["input"]
            reading.calls.append((block["name"], arguments))
            reading.call_ids.append(block["id"])
    reading.cached_tokens = count(usage, "cache_read_input_tokens")
    written = count(usage, "cache_creation_input_tokens")
    reading.input_tokens = usage["input_tokens"] + reading.cached_tokens + written
    reading.output_tokens = usage["output_tokens"]
    reading.reasoning_tokens = count(usage, "output_tokens_details", "thinking_tokens")
    return reading


def google(events: list[Json]) -> Reading:
    finish, usage = events[-1]["candidates"][0]["finishReason"], events[-1]["usageMetadata"]
    reading = Reading(cut_off=finish == "MAX_TOKENS", refused=finish == "SAFETY")
    for event in events:
        for part in event["candidates"][0].get("content", {}).get("parts", ()):
            if part.get("thought"):
                reading.thinking += part["text"]
            else:
                reading.text += part.get("text", "")
            if call := part.get("functionCall"):
                reading.calls.append((call["name"], call.get("args", {})))
            reading.signatures += filter(None, [part.get("thoughtSignature")])
    reading.input_tokens = usage["promptTokenCount"]
    reading.output_tokens = usage["totalTokenCount"] - usage["promptTokenCount"]
    reading.cached_tokens = count(usage, "cachedContentTokenCount")
    reading.reasoning_tokens = count(usage, "thoughtsTokenCount")
    return reading


def count(usage: Any, *keys: str) -> int:
    for key in keys:
        usage = (usage or {}).get(key)
    return usage or 0


@contextmanager
def serving(record: Json, requests: list[str]) -> Iterator[str]:
    """Answer every request with this reply. Yield the server's URL."""
    body = record["body"].encode()

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(record["status"])
            kind = "text/event-stream" if record["stream"] else "application/json"
            self.send_header("Content-Type", kind)
            self.end_headers()
            for start in range(0, len(body), PIECE):
                self.wfile.write(body[start : start + PIECE])

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def specs(record: Json) -> list[str]:
    """The ways to reach this reply's server: by its provider's own spec, and by `compat:`."""
    named = re.search(r'"model(?:Version)?": *"([^"]+)"', record["body"])
    name = named[1] if named else "maker/model"
    own = [f"{record['provider']}:{name}"] if record["provider"] in PROVIDERS else []
    return own + ([f"compat:{name}"] if record["api"] == "chat" else [])


async def observed(record: Json, spec: str, *, streamed: bool) -> tuple[Reading | Failure, str]:
    """Return what the adapter read, and the body of its request for the next turn."""
    requests: list[str] = []
    with serving(record, requests) as url:
        # The Responses API is used only at OpenAI's own address, so the server stands in for that.
        moved = {"openai": replace(PROVIDERS["openai"], url=url)}
        with patch.dict(PROVIDERS, moved if record["api"] == "responses" else {}):
            model = connect(spec, ModelSettings(base_url=url, api_key="made-up"))
            requests.clear()  # Ollama has been asked about its model.
            try:
                reply = await (
                    model.stream(REQUEST, lambda _: None) if streamed else model.complete(REQUEST)
                )
                if len(requests) != 1:
                    return Failure("repeated", f"{len(requests)} requests were sent"), ""
                if reply.text or reply.tool_calls:
                    said = reply.model_dump(include={"thinking", "tool_calls", "provider_state"})
                    turns = [Message(role="assistant", content=reply.text, **said)]
                    turns += [
                        Message(role="tool", content="Done.", tool_call_id=call.id)
                        for call in reply.tool_calls
                    ] or [Message(role="user", content="Go on.")]
                    messages = (*REQUEST.messages, *turns)
                    await model.complete(REQUEST.model_copy(update={"messages": messages}))
            except ProviderError as error:
                kind = "transient" if error.retryable else "permanent"
                kind = "rate limit" if isinstance(error, RateLimited) else kind
                return Failure(kind, str(error)), ""
            finally:
                await model.close()
    counts = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
    return Reading(
        calls=[(call.name, call.arguments) for call in reply.tool_calls],
        refused=bool(reply.refusal),
        **reply.model_dump(include={"text", "thinking", "cut_off", *counts}),
    ), requests[-1]


def differences(right: Reading | Failure, read: Reading | Failure, next_turn: str) -> list[str]:
    if isinstance(right, Failure) or isinstance(read, Failure):
        same = type(right) is type(read) and right.kind == read.kind
        return [] if same and right.message[:120] in read.message else [f"{right} != {read}"]
    # Google's SDK rewrites base64 in its URL-safe alphabet.
    alphabet = str.maketrans("+/", "-_")
    handed_back = next_turn.translate(alphabet)
    for name in ("signatures", "call_ids"):
        kept = [item for item in getattr(right, name) if item.translate(alphabet) in handed_back]
        setattr(read, name, kept)
    # The adapter puts a blank line between parts of thinking.
    a, b = (asdict(r) | {"thinking": "".join(r.thinking.split())} for r in (right, read))
    return [f"{key}: {a[key]!r:.100} != {b[key]!r:.100}" for key in a if a[key] != b[key]]


async def check(record: Json) -> list[str]:
    """Return what was misread, whichever spec is used and whether or not a stream is asked for."""
    right, faults = expected(record), []
    for number, spec in enumerate(specs(record)):
        if number and isinstance(right, Reading):
            right.signatures = []  # Only a provider's own spec knows where they go.
        for streamed in (False, True):
            found = differences(right, *await observed(record, spec, streamed=streamed))
            faults += (f"{spec}, {'stream' if streamed else 'complete'}: {f}" for f in found)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    lines = parser.parse_args().file.read_text(encoding="utf-8").strip().split("\n")
    total, right = Counter[str](), Counter[str]()
    for number, record in enumerate(map(json.loads, lines), 1):
        faults = asyncio.run(check(record))
        total[record["api"]] += 1
        right[record["api"]] += not faults
        for fault in faults:
            print(f"line {number}, {record['case']}, {fault}")
    print("| Protocol | Replies | Read rightly |\n|---|---|---|")
    for api in total:
        print(f"| {api} | {total[api]} | {right[api]} |")
    print(f"| All | {total.total()} | {right.total()} |")
    return int(right.total() < total.total())


if __name__ == "__main__":
    sys.exit(main())
