"""Model servers on loopback, each speaking one provider's protocol.

    with ChatStub(reply=lambda body: "391") as stub:
        run(models=[stub.spec])
    assert len(stub.requests) == 1

`reply` gets a request's JSON and gives a text, a `Reply` or a `Fault`. It runs in the request's own
thread, so it may block, and a subprocess can use the stub too. A `Reply` is streamed when
the request asks for that, unless the stub was made with `streams=False`.

    Reply(None, reasoning="Look first.", tool_calls=[("read", {"path": "a.py"})])
"""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIGNATURE = "c2lnbmVk"
"""Of the thinking in a reply, where the protocol has one."""


@dataclass(frozen=True)
class Reply:
    text: str | None
    cut_off: bool = False
    reasoning: str | None = None
    usage: bool = True
    """Whether to report usage. Counts that are not given are a token for four characters."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    tool_calls: Sequence[tuple[str, dict | str]] = ()
    """Names and arguments. A string is sent as the model's own text."""
    reasoning_tokens: int = 0
    """The part of `output_tokens` that was thinking."""
    finish: str | None = None
    """The protocol's own word for why the reply ended, in place of the usual one."""
    edit: Callable[[list], list] = list
    """Changes the events of a streamed reply, as to end it early."""


@dataclass(frozen=True)
class Fault:
    status: int = 500
    message: str = "The stub failed on purpose."
    retry_after: float | str | None = None
    headers: dict = field(default_factory=dict)
    body: str | dict | None = None
    """Sent in place of the protocol's own error. A string is sent as HTML."""
    drop: bool = False
    """Close the connection without a word."""
    hang: bool = False
    """Say nothing until the stub is closed."""


class Stream(list):
    """Server-sent events. A string is sent as it is, and a function is called at its turn."""


class Stub:
    def __init__(self, reply=lambda body: "ok", *, streams=True):
        self.reply = reply
        self.streams = streams
        self.requests = []
        """The JSON body of each request, in order of arrival. `paths` and `headers` match it."""
        self.paths = []
        self.headers = []
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, headers, body):
        """Status, headers and body, or None to hang up."""
        with self._lock:
            self.paths.append(path)
            self.headers.append({name.lower(): value for name, value in headers.items()})
            self.requests.append(body)
        if not path.endswith(self.endpoint):
            return 404, {}, self.failure(Fault(404, f"No such path: {path}"))
        reply = self.reply(body)
        if isinstance(reply, Fault):
            return self._fail(reply)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        read = reply.input_tokens or len(json.dumps(body[self.prompt_field])) // 4
        written = reply.output_tokens or max(len(reply.text or "") // 4, 1) + reply.reasoning_tokens
        payload, usage = self.success(reply, body, read, written)
        payload |= usage if reply.usage else {}
        if self.streams and (body.get("stream") or path.endswith("alt=sse")):
            return 200, {}, Stream(reply.edit(list(self.streamed(payload, body))))
        return 200, {}, payload

    def calls(self, reply, body):
        """Each tool call's id, name and arguments. The same request gets the same ids."""
        turn = len(body[self.prompt_field])
        return [(f"call_{turn}_{n}", *call) for n, call in enumerate(reply.tool_calls)]

    def _fail(self, fault):
        if fault.hang:
            self._closing.wait()
        if fault.hang or fault.drop:
            return None
        wait = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
        body = self.failure(fault) if fault.body is None else fault.body
        return fault.status, wait | fault.headers, body

    def failure(self, fault):
        return {"error": {"message": fault.message, "type": "error", "code": fault.status}}


class ChatStub(Stub):
    """OpenAI's Chat Completions, which OpenRouter, Ollama and most other servers speak too."""

    endpoint = "/v1/chat/completions"
    prompt_field = "messages"

    @property
    def spec(self):
        return f"compat:stub@{self.url}/v1"

    def success(self, reply, body, read, written):
        message = {"role": "assistant", "content": reply.text}
        if reply.reasoning:
            message["reasoning_content"] = reply.reasoning
        if reply.tool_calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": _text(args)}}
                for id, name, args in self.calls(reply, body)
            ]
        finish = _finish(reply, "length", "tool_calls", "stop")
        payload = {
            "id": "stub",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "provider": "stub",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        }
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
        }
        return payload, {"usage": usage}

    def streamed(self, payload, body):
        [choice], usage = payload.pop("choices"), payload.pop("usage", None)
        message, chunk = choice["message"], payload | {"object": "chat.completion.chunk"}
        deltas = [{"role": "assistant"}]
        for key in ("reasoning_content", "content"):
            deltas += [{key: piece} for piece in _halves(message.get(key))]
        for index, call in enumerate(message.get("tool_calls", ())):
            opening = call | {"function": call["function"] | {"arguments": ""}}
            rest = [{"function": {"arguments": a}} for a in _halves(call["function"]["arguments"])]
            deltas += [{"tool_calls": [part | {"index": index}]} for part in (opening, *rest)]
        for delta in deltas:
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        ending = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
        yield chunk | {"choices": [ending]}
        if usage and body.get("stream_options", {}).get("include_usage"):
            yield chunk | {"choices": [], "usage": usage}
        yield "data: [DONE]\n\n"


class OpenAIStub(Stub):
    """OpenAI's Responses API."""

    endpoint = "/v1/responses"
    prompt_field = "input"

    def success(self, reply, body, read, written):
        output = []
        if reply.reasoning:
            summary = [{"type": "summary_text", "text": reply.reasoning}]
            item = {"type": "reasoning", "id": "rs_1", "summary": summary}
            output.append(item | {"encrypted_content": SIGNATURE})
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            item = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
            output.append(item | {"status": "completed"})
        for id, name, args in self.calls(reply, body):
            item = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}
            output.append(item | {"arguments": _text(args)})
        reason = _finish(reply, "max_output_tokens", None, None)
        payload = {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": body["model"],
            "output": output,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
        }
        usage = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
        }
        return payload, {"usage": usage}

    def streamed(self, payload, body):
        begun = {"output": [], "status": "in_progress", "incomplete_details": None, "usage": None}
        yield {"type": "response.created", "response": payload | begun}
        for index, item in enumerate(payload["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            if item["type"] == "reasoning":
                empty, kind, text = {"summary": []}, "reasoning_summary_text", item["summary"][0]
            elif item["type"] == "message":
                empty, kind, text = {"content": []}, "output_text", item["content"][0]
            else:
                empty, kind = {"arguments": ""}, "function_call_arguments"
                text = {"text": item["arguments"]}
            yield at | {"type": "response.output_item.added", "item": item | empty}
            for piece in _halves(text["text"]):
                delta = {"delta": piece, "content_index": 0, "summary_index": 0}
                yield at | delta | {"type": f"response.{kind}.delta"}
            yield at | {"type": "response.output_item.done", "item": item}
        yield {"type": f"response.{payload['status']}", "response": payload}


class AnthropicStub(Stub):
    endpoint = ("/v1/messages", "/v1/messages?beta=true")
    prompt_field = "messages"

    def success(self, reply, body, read, written):
        thinking = {"type": "thinking", "thinking": reply.reasoning, "signature": SIGNATURE}
        content = [thinking] if reply.reasoning else []
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        for id, name, args in self.calls(reply, body):
            content.append({"type": "tool_use", "id": id, "name": name, "input": args})
        payload = {
            "id": "stub",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": _finish(reply, "max_tokens", "tool_use", "end_turn"),
        }
        usage = {
            "input_tokens": read - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "output_tokens": written,
            "output_tokens_details": {"thinking_tokens": reply.reasoning_tokens},
        }
        return payload, {"usage": usage}

    def streamed(self, payload, body):
        yield {"type": "message_start", "message": payload | {"content": [], "stop_reason": None}}
        for index, block in enumerate(payload["content"]):
            if (kind := block["type"]) == "tool_use":
                empty, pieces = {"input": {}}, _halves(_text(block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            else:
                empty = {kind: ""}
                deltas = [{"type": f"{kind}_delta", kind: piece} for piece in _halves(block[kind])]
            if kind == "thinking":
                empty["signature"] = ""
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": payload["stop_reason"]}
        yield {"type": "message_delta", "delta": ending, "usage": payload.get("usage")}
        yield {"type": "message_stop"}

    def failure(self, fault):
        return {"type": "error", "error": {"type": "error", "message": fault.message}}


class GoogleStub(Stub):
    endpoint = (":generateContent", ":streamGenerateContent?alt=sse")
    prompt_field = "contents"

    def success(self, reply, body, read, written):
        parts = [{"text": reply.reasoning, "thought": True}] if reply.reasoning else []
        parts += [{"text": reply.text}] if reply.text else []
        parts += [{"functionCall": {"name": name, "args": args}} for name, args in reply.tool_calls]
        if reply.reasoning and len(parts) > 1:
            parts[1]["thoughtSignature"] = SIGNATURE
        finish = _finish(reply, "MAX_TOKENS", "STOP", "STOP")
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
        usage = {
            "promptTokenCount": read,
            "candidatesTokenCount": written - reply.reasoning_tokens,
            "thoughtsTokenCount": reply.reasoning_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
        }
        return {"candidates": [candidate]}, {"usageMetadata": usage}

    def streamed(self, payload, body):
        [candidate] = payload["candidates"]
        for part in candidate["content"]["parts"]:
            yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        yield payload | {"candidates": [{"finishReason": candidate["finishReason"]}]}


class OllamaStub(Stub):
    """Ollama's own API. `shown` and `running` are what it says of its model."""

    endpoint = "/api/chat"
    prompt_field = "messages"

    def __init__(self, reply=lambda body: "ok", *, streams=True):
        super().__init__(reply, streams=streams)
        able = ["completion", "tools", "thinking"]
        self.shown = {"capabilities": able, "model_info": {"qwen3.context_length": 40_960}}
        self.running = []

    def answer(self, path, headers, body):
        if path == "/api/ps":
            return 200, {}, {"models": self.running}
        if path == "/api/show":
            return 200, {}, self.shown
        return super().answer(path, headers, body)

    def success(self, reply, body, read, written):
        calls = [{"function": {"name": name, "arguments": args}} for name, args in reply.tool_calls]
        message = {"role": "assistant", "content": reply.text or ""}
        message |= {"thinking": reply.reasoning} if reply.reasoning else {}
        message |= {"tool_calls": calls} if calls else {}
        reason = _finish(reply, "length", "stop", "stop")
        payload = {"message": message, "done": True, "done_reason": reason}
        return payload, {"prompt_eval_count": read, "eval_count": written}

    def streamed(self, payload, body):
        message, empty = payload["message"], {"role": "assistant", "content": ""}
        parts = [{key: p} for key in ("thinking", "content") for p in _halves(message.get(key))]
        for part in parts + [{"tool_calls": [call]} for call in message.get("tool_calls", ())]:
            yield json.dumps({"message": empty | part, "done": False}) + "\n"
        yield json.dumps(payload | {"message": empty}) + "\n"

    def failure(self, fault):
        return {"error": fault.message}


def _finish(reply, cut_off, called, stopped):
    return reply.finish or (cut_off if reply.cut_off else called if reply.tool_calls else stopped)


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _halves(text):
    return (
        [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half] if text else []
    )


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if isinstance(self.server.stub, OllamaStub):
            self._respond(None)
        else:
            self.send_error(501)

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        request = self.rfile.read(length)
        if len(request) == length:  # Else the client gave up, or was killed.
            self._respond(json.loads(request))

    def _respond(self, request):
        answer = self.server.stub.answer(self.path, self.headers, request)
        if answer is None:
            return
        status, headers, body = answer
        if isinstance(body, Stream):
            pieces, usual = map(_event, body), {"Content-Type": "text/event-stream"}
        else:
            pieces = [_text(body).encode()]
            kind = "text/html" if isinstance(body, str) else "application/json"
            usual = {"Content-Type": kind, "Content-Length": len(pieces[0])}
        self.send_response(status)
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece)

    def log_message(self, *_):
        pass


def _event(event):
    if callable(event):
        event()
        return b""
    if isinstance(event, str):
        return event.encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
