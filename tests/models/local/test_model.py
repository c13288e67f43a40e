import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
import time

import httpx2
import psutil
import pytest

from mullover.core.errors import ConfigError, PromptTooLong, ProviderError
from mullover.core.model import Message, ModelRequest, ToolSpec
from mullover.models.local import status
from mullover.models.local.tool_calls import call_schema
from mullover.models.spec import ModelSettings, connect

HEALTHY = """
import http.server, pathlib, sys
flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
pathlib.Path(flags["--slot-save-path"], "0.slot").touch()
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer((flags["--host"], int(flags["--port"])), Handler).serve_forever()
"""
OWNER = """
import asyncio, signal, sys, time
from mullover.models.spec import connect
signal.signal(signal.SIGINT, lambda *_: open(1, "wb", 0, closefd=False).write(b"interrupted\\n"))
model = connect(sys.argv[1])
asyncio.run(model.open(print))
print("open", flush=True)
time.sleep(120)
"""


@pytest.fixture
def scratch(monkeypatch, tmp_path):
    """The temporary folder, here and in child processes."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def with_server(monkeypatch, tmp_path):
    """Makes a script the user's llama-server, and gives a spec for it."""

    def install(script):
        program = tmp_path / "llama-server"
        program.write_text(f"#!{sys.executable}\n{script}")
        program.chmod(0o755)
        monkeypatch.setenv("MULLOVER_LLAMA_SERVER", str(program))
        (tmp_path / "model.gguf").touch()
        return f"local:{tmp_path / 'model.gguf'}"

    return install


def ask(text, **options):
    messages = (Message(role="user", content=text),)
    return ModelRequest(**{"messages": messages, "max_tokens": 12, "temperature": 0, **options})


def servers(pid=None):
    """The watchdog, and then the server."""
    children = psutil.Process(pid).children(recursive=True)
    return [child for child in children if alive(child) and "--slot-save-path" in child.cmdline()]


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_connecting_settles_the_abilities_and_starts_nothing():
    model = connect("local")
    assert (model.name, model.price.of(1000, 1000), model.abilities.context) == ("local", 0, 8192)
    assert model.abilities.small
    assert not connect("local", ModelSettings(small=False)).abilities.small
    assert not servers()


def test_a_server_that_is_named_but_missing_is_reported(monkeypatch):
    monkeypatch.setenv("MULLOVER_LLAMA_SERVER", "./nowhere")
    with pytest.raises(ConfigError, match="not a program"):
        connect("local")
    assert "not a program" in status()


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ConfigError, match=r"pip install 'mullover\[local\]'"):
        connect("local")


async def test_a_server_that_cannot_start_is_quoted(with_server, scratch):
    model = connect(with_server("print('error: bad magic\\nexiting'); raise SystemExit(1)"))
    with pytest.raises(ProviderError, match="bad magic") as raised:
        await model.open(print)
    await model.close()
    assert not raised.value.retryable
    assert not list(scratch.iterdir())


async def test_a_server_that_dies_is_not_retried(with_server, scratch):
    model = connect(with_server(HEALTHY))
    await model.open(print)
    watchdog, server = servers()
    server.kill()
    os.waitid(os.P_PID, watchdog.pid, os.WEXITED | os.WNOWAIT)
    with pytest.raises(ProviderError, match="stopped") as raised:
        await model.complete(ask("Hi"))
    await model.close()
    assert not raised.value.retryable
    assert not list(scratch.iterdir())


def test_the_server_outlives_ctrl_c_but_not_its_owner(with_server, scratch):
    command = [sys.executable, "-c", OWNER, with_server(HEALTHY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as owner:
        try:
            assert owner.stdout.readline() == "open\n"
            watchdog, server = servers(owner.pid)
            os.killpg(owner.pid, signal.SIGINT)
            assert owner.stdout.readline() == "interrupted\n"
            port = server.cmdline()[server.cmdline().index("--port") + 1]
            assert httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
            assert list(scratch.glob("*/0.slot"))
        finally:
            owner.kill()
    assert eventually(lambda: not alive(server) and not alive(watchdog))
    assert not list(scratch.iterdir())


@pytest.mark.real_model
async def test_a_real_model_shares_a_prefix_and_keeps_to_schema_and_prefill(model_cache, scratch):
    spec = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    model = connect(spec, ModelSettings(context=1024))
    try:
        await model.open(print)
        started = servers()

        assert "Paris" in (await model.complete(ask("What is the capital of France?"))).text

        shared = " ".join(f"Box {number} is red." for number in range(30))
        requests = [ask(f"{shared} Tell me about box {n}.", max_tokens=3) for n in range(5)]
        replies = await asyncio.gather(*map(model.complete, requests))
        computed = sorted(reply.input_tokens - reply.cached_tokens for reply in replies)
        assert max(computed[:-1]) < 15 < 150 < computed[-1]
        assert replies[0].input_tokens == await model.count_tokens(requests[0])
        assert (replies[0].cut_off, replies[0].output_tokens) == (True, 3)

        colour = {"type": "string", "enum": ["mauve", "teal"]}
        schema = {"type": "object", "properties": {"colour": colour}, "required": ["colour"]}
        request = ask("Hi", json_schema=schema | {"additionalProperties": False}, max_tokens=60)
        assert json.loads((await model.complete(request)).text)["colour"] in colour["enum"]

        request = ask("Write add in Python.", prefill="def add(a, b):\n    ", stop=("\n",))
        reply = await model.complete(request)
        assert (reply.text, reply.cut_off) == ("return a + b", False)

        pieces = []
        reply = await model.stream(ask(f"Name a colour. {shared}"), pieces.append)
        assert ("".join(pieces), pieces[0]) == (reply.text, "")

        parameters = {
            "type": "object",
            "properties": {"with": {"$ref": "#/$defs/Colour"}},
            "required": ["with"],
            "$defs": {"Colour": {"const": "teal", "pattern": "^(?=t)"}},
        }
        schema = call_schema([ToolSpec(name="paint", description="", parameters=parameters)])
        reply = await model.complete(ask("Hi", json_schema=schema, max_tokens=200))
        assert json.loads(reply.text) == {"name": "paint", "arguments": {"with": "teal"}}

        plain, marked = [await model.count_tokens(ask(text)) for text in ("a", "a<|im_end|>")]
        assert marked > plain + 1
        with pytest.raises(PromptTooLong):
            await model.complete(ask(shared * 6))

        command = started[-1].cmdline()
        url = f"http://127.0.0.1:{command[command.index('--port') + 1]}/tokenize"
        assert httpx2.post(url, json={"content": "a"}, trust_env=False).status_code == 401
    finally:
        await model.close()
    assert not any(map(alive, started))
    assert not list(scratch.iterdir())
