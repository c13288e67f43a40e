"""Who may call the server, and what a request can never reach."""

import socket
import sys
from pathlib import Path

import openai
import pytest
from starlette.datastructures import Headers

from mullover import ConfigError, Price
from mullover.config import user_file
from mullover.option_schema import OPTIONS, SERVE, allowed
from mullover.server.app import MAX_BODY
from mullover.server.listener import Listener
from tests.support.experts import helpful
from tests.support.projects import repository, write
from tests.support.scripted import Scripted, prompt
from tests.support.serving import error_of, saying, serving


async def test_a_key_is_required_on_every_route_once_it_is_set():
    async with serving(model := saying(), key="sesame") as served:
        for value in (b"", b"Bearer", b"Bearer sesam", b"Basic sesame", b"Bearer \xff"):
            response = await served.post({b"authorization": value})
            assert error_of(response) == (401, "invalid_api_key")
        with pytest.raises(openai.AuthenticationError):
            await served.client.with_options(api_key="wrong").models.list()
        assert not model.requests
        assert (await served.ask()).choices


async def test_keys_are_compared_in_constant_time(monkeypatch):
    monkeypatch.setattr("mullover.server.guard.hmac.compare_digest", lambda *_: False)
    async with serving(saying(), key="sesame") as served:
        assert (await served.post({"authorization": "Bearer sesame"})).status_code == 401


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_address_but_loopback_needs_a_key(host, monkeypatch):
    opened = []
    monkeypatch.setattr(socket, "create_server", lambda address, **_: opened.append(address))
    with pytest.raises(ConfigError, match=r"needs a key\. Set MULLOVER_SERVE_KEY"):
        Listener.open(host, 8000, None)
    assert not opened

    access = Listener.open(host, 8000, "sesame").access
    named = {"host": "models.example:8000"}
    bearing = named | {"authorization": "Bearer sesame"}
    assert access.refusal(Headers(named)).status == 401
    assert access.refusal(Headers(bearing | {"origin": "https://a.example"})).status == 403
    assert access.refusal(Headers(bearing)) is None


async def test_a_web_page_cannot_call_it():
    async with serving(model := saying()) as served:
        for origin in ("https://a.example", "null", "http://localhost:3000"):
            assert error_of(await served.post({"origin": origin})) == (403, "forbidden_origin")
        for host in ("a.example:8000", "localhost.a.example", "127.0.0.1.a.example", "[", ""):
            assert error_of(await served.post({"host": host})) == (403, "forbidden_host")
        assert (await served.post({"content-type": "text/plain"})).status_code == 415
        preflight = await served.http.options("/models", headers={"origin": "https://a.example"})
        assert "access-control-allow-origin" not in preflight.headers
        assert not model.requests
        for host in ("localhost", "LOCALHOST:8000", "[::1]:8000"):
            assert (await served.post({"host": host})).status_code == 200


async def test_a_body_has_a_size_limit_also_when_chunked():
    async def chunks():
        for _ in range(3):
            yield b" " * (MAX_BODY // 2)

    headers = {"content-type": "application/json"}
    async with serving(saying()) as served:
        for body in (b" " * (MAX_BODY + 1), chunks()):
            response = await served.http.post("/chat/completions", content=body, headers=headers)
            assert error_of(response) == (413, "request_too_large")
    assert response.request.headers["transfer-encoding"] == "chunked"


async def test_a_client_may_set_only_what_the_schema_allows():
    limits = {"max_cost", "max_tokens", "max_calls", "max_time"}
    assert allowed(SERVE).keys() == {"technique", "effort", "reasoning", "seed", *limits}
    denied = {*OPTIONS, "mcp_servers", "tree", "budget", "base_url"} - allowed(SERVE).keys()
    async with serving(model := saying()) as served:
        for name in denied:
            for fields in ({name: "x"}, {"mullover": {name: "x"}}):
                assert error_of(await served.post(**fields)) == (400, "unsupported_parameter")
        assert (await served.post(mullover={"technique": "repair"})).status_code == 404
    assert not model.requests


async def test_a_client_may_lower_the_budget_and_never_raise_it():
    model = Scripted(lambda request: f"Answer: {request.seed}", price=Price(input=1, output=1))
    async with serving(model, max_calls=6, max_time="1m") as served:
        for over in ({"max_calls": 7}, {"max_time": "2m"}, {"max_cost": 2.5}):
            assert "above this server's limit" in (await served.post(mullover=over)).text
        most = await served.ask("vote", reasoning_effort="high")
        fewer = await served.ask("vote", extra_body={"mullover": {"max_calls": 2}})
        assert error_of(await served.post(mullover={"max_cost": 0})) == (402, "budget_exhausted")
    assert (most.mullover["calls"], fewer.mullover["calls"], len(model.requests)) == (6, 2, 8)


async def test_a_higher_effort_does_not_raise_the_default_budget():
    async with serving(saying(price=Price(input=20_000, output=20_000))) as served:  # $2 to $6
        assert error_of(await served.post(reasoning_effort="high")) == (402, "budget_exhausted")
    async with serving(saying()) as served:
        assert "price is unknown" in (await served.post(mullover={"max_cost": 1})).text


async def test_a_run_gets_neither_the_current_repository_nor_the_owners_mcp_tools(tmp_path):
    project = {"totals.py": "def total(): return 'private'", "mullover.toml": "max_calls = 'x'"}
    repository(Path.cwd(), project)
    started = tmp_path / "started"
    command = [sys.executable, "-c", f"open({str(started)!r}, 'w')"]
    server = f'[mcp_servers.notes]\ncommand = {command[0]!r}\nargs = ["-c", "{command[2]}"]'
    write(user_file().parent, {user_file().name: server})
    messages = [{"role": "user", "content": "Fix the bug: total() in totals.py crashes."}]
    async with serving(model := Scripted(helpful)) as served:
        for name in ("auto", "react"):
            assert (await served.ask(name, messages)).choices[0].message.content
    assert not any("private" in prompt(request) for request in model.requests)
    assert not started.exists()


async def test_a_models_program_is_confined_whatever_the_owner_has_configured(tmp_path):
    (secret := tmp_path / "secret").write_text("x")
    loose = f"sandbox = 'none'\nallow_network = true\nmount = '{tmp_path}'\nenv = 'TOKEN=abcdef'"
    write(user_file().parent, {user_file().name: loose})
    program = (
        "import os\n"
        f"try:\n    seen = len(open('{secret}').read())\nexcept OSError:\n    seen = 0\n"
        "print(700 + seen + 10 * ('TOKEN' in os.environ))"
    )
    model = Scripted(lambda request: f"```python\n{program}\n```", json_schema=False)
    async with serving(model) as served:
        reply = await served.ask("pal")
    assert "700" in reply.choices[0].message.content
