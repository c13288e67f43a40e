"""The streaming protocols that Claude Code and Codex speak.

`reply` gives a text, a `ToolCall`, a `Reasoned` text, a `Refusal` or a `Fault`. A list of texts
and calls is one response, and a function among them is called when the stream reaches it.
"""

import itertools
import json
import threading
from contextlib import suppress
from dataclasses import dataclass

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.stub_server import AnthropicStub, Fault, Stream, Stub

_numbers = itertools.count()
TOKENS_IN, TOKENS_OUT = 100, 10


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict
    namespace: str | None = None


@dataclass(frozen=True)
class Reasoned:
    thinking: str
    text: str
    tokens: int


@dataclass(frozen=True)
class Refusal:
    reason: str


class _Streaming(Stub):
    def answer(self, path, headers, body):
        if not path.partition("?")[0].endswith(self.endpoint):
            return 404, {}, {}
        self.requests.append(body)
        self.last_headers = {name.lower(): value for name, value in headers.items()}
        reply = self.reply(body)
        if isinstance(reply, Fault):
            return self._fail(reply)
        return 200, {}, Stream(self.events(reply, body, f"id_{next(_numbers)}"))


class MessagesStub(_Streaming):
    endpoint = "/v1/messages"
    failure = AnthropicStub.failure

    def mcp_call(self, tool, arguments):
        return ToolCall(f"mcp__mullover__{tool}", arguments)

    def events(self, reply, body, name):
        if isinstance(reply, list):
            first, *_, ending, last = self.events(reply[-1], body, name)
            events, indices = [first], itertools.count()
            for part in reply:
                if callable(part):
                    events.append(part)
                else:
                    block = self.events(part, body, f"{name}_{(index := next(indices))}")[1:-2]
                    events += [event | {"index": index} for event in block]
            return [*events, ending, last]
        if isinstance(reply, Refusal):
            events = self.events("A start", body, name)
            events[-2]["delta"] = {"stop_reason": "refusal"}
            return events
        if isinstance(reply, Reasoned):
            first, *blocks, ending, last = self.events(reply.text, body, name)
            block = {"type": "thinking", "thinking": "", "signature": ""}
            delta = {"type": "thinking_delta", "thinking": reply.thinking}
            thinking = [blocks[0] | {"content_block": block}, blocks[1] | {"delta": delta}]
            ending["usage"] |= {"output_tokens_details": {"thinking_tokens": reply.tokens}}
            return [first, *thinking, blocks[2], *(b | {"index": 1} for b in blocks), ending, last]
        if calls := isinstance(reply, ToolCall):
            block = {"type": "tool_use", "id": f"toolu_{name}", "name": reply.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
        message = {"id": name, "type": "message", "role": "assistant", "model": body["model"]}
        ending = {"stop_reason": "tool_use" if calls else "end_turn"}
        return [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ]


class ResponsesStub(_Streaming):
    endpoint = "/v1/responses"

    def mcp_call(self, tool, arguments):
        return ToolCall(tool, arguments, "mcp__mullover")

    def events(self, reply, body, name):
        if isinstance(reply, list):
            first, _, last = self.events("", body, name)
            items = (
                part if callable(part) else self.events(part, body, f"{name}_{number}")[1]
                for number, part in enumerate(reply)
            )
            return [first, *items, last]
        if isinstance(reply, Refusal):
            error = {"code": "invalid_prompt", "message": reply.reason}
            return [{"type": "response.failed", "response": {"id": name, "error": error}}]
        if isinstance(reply, Reasoned):
            first, done, last = self.events(reply.text, body, name)
            summary = [{"type": "summary_text", "text": reply.thinking}]
            item = {"type": "reasoning", "id": f"r_{name}", "summary": summary}
            last["response"]["usage"]["output_tokens_details"] = {"reasoning_tokens": reply.tokens}
            return [first, done | {"item": item}, done, last]
        if isinstance(reply, ToolCall):
            item = {"type": "function_call", "call_id": name, "name": reply.name}
            item |= {"arguments": json.dumps(reply.arguments), "namespace": reply.namespace}
        else:
            content = [{"type": "output_text", "text": reply}]
            item = {"type": "message", "role": "assistant", "id": name, "content": content}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": 110}
        return [
            {"type": "response.created", "response": {"id": name}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": name, "usage": usage}},
        ]


class WebSocketResponsesStub(ResponsesStub):
    """The transport that Codex uses with OpenAI itself. It warms up with a request for no reply."""

    def __enter__(self):
        self._server = serve(self._converse, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _converse(self, connection):
        with suppress(ConnectionClosed):
            for body in map(json.loads, connection):
                if generates := body.get("generate", True):
                    self.requests.append(body)
                reply = self.reply(body) if generates else []
                for event in self.events(reply, body, f"id_{next(_numbers)}"):
                    event() if callable(event) else connection.send(json.dumps(event))


def tools_in(body):
    """The name of every tool on offer. Codex may send them among its input, and in namespaces."""
    extra = (item for item in body.get("input", ()) if item.get("type") == "additional_tools")
    offered = [*body.get("tools", ()), *(tool for item in extra for tool in item["tools"])]
    names = {t.get("name", t.get("type")) for tool in offered for t in tool.get("tools", [tool])}
    return names - {"DeferredToolPlaceholder"}  # which Claude Code adds, and which does nothing
