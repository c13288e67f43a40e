import base64
import os

import pytest

from mullover import Message, ModelRequest
from mullover.core.errors import ConfigError, ProviderError
from mullover.models.remote import route
from tests.support.stub_server import ChatStub, Fault

REQUEST = ModelRequest(messages=(Message(role="user", content="Hello"),), max_tokens=9)
FAR = "llm.invalid"  # Only the stub that stands in for a proxy is ever contacted.


@pytest.fixture(params=["compat", "openai"])
def provider(request):
    return request.param


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy():
    with ChatStub(lambda body: "by proxy") as stub:
        yield stub


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
async def test_a_distant_server_is_reached_by_the_proxy(
    serve, provider, proxy, monkeypatch, key, variable
):
    monkeypatch.setenv(variable, proxy.url.replace("http://", "me:hunter2@"))
    model, _ = serve(provider, base_url=f"http://{FAR}/v1")
    assert (await model.complete(REQUEST)).text == "by proxy"
    assert proxy.paths == [f"http://{FAR}/v1/chat/completions"]
    [headers] = proxy.headers
    assert headers["authorization"] == f"Bearer {key}"
    assert base64.b64decode(headers["proxy-authorization"].split()[1]) == b"me:hunter2"


async def test_a_server_on_loopback_is_not(serve, provider, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.url)
    model, _ = serve(provider)
    assert (await model.complete(REQUEST)).text == "ok"


async def test_a_refused_tunnel_costs_nothing_and_shows_no_password(serve, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//me:hunter2@"))
    model, _ = serve("compat", base_url=f"https://{FAR}/v1")
    with pytest.raises(ProviderError, match="could not be reached") as raised:
        await model.complete(REQUEST)
    assert not raised.value.billed
    assert "hunter2" not in str(raised.value)


async def test_a_proxy_that_cannot_be_used_is_named_but_not_quoted(serve, provider, monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://me:hunter2@127.0.0.1:1")
    with pytest.raises(ConfigError, match="HTTPS_PROXY") as raised:
        serve(provider, base_url=f"https://{FAR}/v1")
    assert "hunter2" not in str(raised.value)


async def test_a_redirect_does_not_take_the_key_along(serve, provider, proxy):
    moved = Fault(307, headers={"Location": f"{proxy.url}/v1/chat/completions"})
    model, _ = serve(provider, moved)
    with pytest.raises(ProviderError):
        await model.complete(REQUEST)
    assert not proxy.requests


def test_no_proxy_exempts_a_host(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", f"other.invalid, {FAR}")
    assert route.proxy_for(f"https://{FAR}:8443/v1") is None
    assert route.proxy_for("https://third.invalid/v1") == "http://127.0.0.1:1"


async def test_missing_certificates_are_named_before_any_call(
    serve, provider, monkeypatch, tmp_path
):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(ConfigError, match="SSL_CERT_FILE"):
        serve(provider, base_url="https://127.0.0.1:1/v1")


@pytest.mark.parametrize("login", ["CORP\\me:hunter2", "me:hunter2€"])
async def test_a_login_that_cannot_be_sent_is_neither_shown_nor_paid_for(
    serve, proxy, monkeypatch, login
):
    monkeypatch.setenv("https_proxy", proxy.url.replace("//", f"//{login}@"))
    model, _ = serve("compat", base_url=f"https://{FAR}/v1")
    with pytest.raises(ProviderError, match="proxy") as raised:
        await model.complete(REQUEST)
    assert not raised.value.billed
    assert "hunter2" not in str(raised.value)
