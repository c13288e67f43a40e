"""Model servers on loopback, each speaking one provider's protocol.

    with ChatStub(reply=lambda body: "391") as stub:
        run(models=[stub.spec])
    assert len(stub.requests) == 1

`reply` gets a request's JSON and gives a text, a `Reply` or a `Fault`. It runs in the request's own
thread, so it may block, and a subprocess can use the stub too.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
    """Server-sent events."""


class Stub:
    def __init__(self, reply=lambda body: "ok"):
        self.reply = reply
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
        written = reply.output_tokens or max(len(reply.text or "") // 4, 1)
        payload, usage = self.success(reply, body, read, written)
        return 200, {}, payload | usage if reply.usage else payload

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
        finish = "length" if reply.cut_off else "stop"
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
        }
        return payload, {"usage": usage}


class AnthropicStub(Stub):
    endpoint = ("/v1/messages", "/v1/messages?beta=true")
    prompt_field = "messages"

    def success(self, reply, body, read, written):
        thinking = {"type": "thinking", "thinking": reply.reasoning, "signature": "stub"}
        content = [thinking] if reply.reasoning else []
        payload = {
            "id": "stub",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content + ([{"type": "text", "text": reply.text}] if reply.text else []),
            "stop_reason": "max_tokens" if reply.cut_off else "end_turn",
        }
        usage = {
            "input_tokens": read - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "output_tokens": written,
        }
        return payload, {"usage": usage}

    def failure(self, fault):
        return {"type": "error", "error": {"type": "error", "message": fault.message}}


class GoogleStub(Stub):
    endpoint = ":generateContent"
    prompt_field = "contents"

    def success(self, reply, body, read, written):
        parts = [{"text": reply.reasoning, "thought": True}] if reply.reasoning else []
        parts += [{"text": reply.text}] if reply.text else []
        finish = "MAX_TOKENS" if reply.cut_off else "STOP"
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
        usage = {
            "promptTokenCount": read,
            "candidatesTokenCount": written,
            "cachedContentTokenCount": reply.cached_tokens,
        }
        return {"candidates": [candidate]}, {"usageMetadata": usage}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        request = self.rfile.read(length)
        if len(request) < length:  # The client gave up, or was killed.
            return
        answer = self.server.stub.answer(self.path, self.headers, json.loads(request))
        if answer is None:
            return
        status, headers, body = answer
        if isinstance(body, Stream):
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in body)
            kind, content = "text/event-stream", "".join(events).encode()
        elif isinstance(body, str):
            kind, content = "text/html", body.encode()
        else:
            kind, content = "application/json", json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
