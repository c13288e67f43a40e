"""MCP servers at a URL, against one on loopback that answers as each test tells it to."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import ValidationError

from mullover.config import configure, user_file
from mullover.tools.servers import Server, Servers
from tests.support.projects import write

HEADERS = {"X-Api-Key": "Bearer made-up"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tools = [{"name": name, "inputSchema": self.server.schema} for name in ("find", "delete")]
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "wiki", "version": "1"},
            },
            "tools/list": {"tools": tools},
            "tools/call": self.server.result,
        }
        if (key := self.headers["X-Api-Key"]) != HEADERS["X-Api-Key"]:
            reply = {"error": {"code": -32000, "message": f"{key} is not a key"}}
        elif call["method"] in results:
            reply = {"result": results[call["method"]]}
        else:
            reply = {"error": {"code": -32601, "message": "No such method"}}
        self.send_response(200 if "id" in call else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": call.get("id"), **reply}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def wiki():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        server.schema, server.result = {"type": "object"}, {"content": []}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


async def use(server):
    """Return the server's tools, what the first one gives, and the warnings."""
    servers, warnings = Servers({"wiki": server}), []
    try:
        tools = await servers.tools(warnings.append)
        return [tool.spec for tool in tools], tools and await tools[0].run({}), warnings
    finally:
        await servers.close()


def resource(**fields):
    return {"content": [{"type": "resource", "resource": {"uri": "wiki://a", **fields}}]}


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (resource(text="Bolts: 731"), "wiki://a:\nBolts: 731"),
        (resource(blob=base64.b64encode(b"a,b").decode(), mimeType="text/csv"), "wiki://a:\na,b"),
        (resource(blob="AA=="), "(wiki://a is binary, which cannot be shown)"),
        ({"content": [], "structuredContent": {"볼트": 731}}, '{"볼트": 731}'),
        ({"content": [{"type": "text", "text": "731"}], "structuredContent": {"n": 731}}, "731"),
        (
            {"content": [{"type": "resource_link", "uri": "wiki://a", "name": "Stock"}]},
            "(a link to wiki://a: Stock)",
        ),
        (
            {"content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}]},
            "(image/png, which cannot be shown)",
        ),
    ],
)
async def test_embedded_resources_and_structured_content_are_read(wiki, result, text):
    wiki.result = result
    _, seen, _ = await use(Server(url=wiki.url, headers=HEADERS))
    assert (seen.text, seen.failed) == (text, False)


async def test_a_schema_of_true_takes_any_value(wiki):
    many = {"type": "array", "items": {"anyOf": [True, False]}, "uniqueItems": True}
    wiki.schema = {"type": "object", "properties": {"any": True, "none": False, "many": many}}
    specs, _, _ = await use(Server(url=wiki.url, headers=HEADERS))
    assert specs[0].parameters["properties"] == {
        "any": {},
        "many": many | {"items": {"anyOf": [{}]}},
    }


async def test_headers_reach_a_url_server_as_written_and_stay_secret(wiki):
    table = f'[mcp_servers.wiki]\nurl = "{wiki.url}"\nheaders = {{ X-Api-Key = "Bearer made-up" }}'
    write(user_file().parent, {user_file().name: table})
    server = configure({}).settings.mcp_servers["wiki"]
    assert "made-up" not in repr(server) + server.model_dump_json()
    specs, _, warnings = await use(server)
    assert ([spec.name for spec in specs], warnings) == (["wiki.find", "wiki.delete"], [])

    specs, _, [warning] = await use(Server(url=wiki.url, headers={"X-Api-Key": "Bearer stale"}))
    assert (specs, "is not a key" in warning, "stale" in warning) == ([], True, False)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"command": "wiki", "headers": HEADERS}, "with a `url`"),
        ({"url": "http://127.0.0.1", "headers": {"Key": "a\nb"}}, "on one line"),
    ],
)
def test_headers_that_cannot_be_sent_are_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        Server(**fields)


async def test_only_the_tools_on_the_allow_list_are_offered(wiki):
    specs, _, _ = await use(Server(url=wiki.url, headers=HEADERS, tools=("find",)))
    assert [spec.name for spec in specs] == ["wiki.find"]
    assert await use(Server(url=wiki.url, headers=HEADERS, tools=())) == ([], [], [])


async def test_a_name_that_the_server_lacks_is_warned_of_and_the_rest_are_offered(wiki):
    specs, _, [warning] = await use(Server(url=wiki.url, headers=HEADERS, tools=("fnid", "find")))
    assert [spec.name for spec in specs] == ["wiki.find"]
    assert warning == "The MCP server 'wiki' has no tool 'fnid'. Its tools are: delete, find."
