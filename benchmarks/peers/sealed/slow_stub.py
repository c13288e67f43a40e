"""A Chat Completions server that replies after a fixed delay, in whatever format is asked for.

It prints its port. A POST to /reset sets the delay, and gives the calls since the last one.
It shares the cores with what is being timed, so it does as little as it can.
"""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any

_FIELD = re.compile(r"`(\[\[ ## \w+ ## \]\])`")  # how dspy asks for one


def fitting(schema: dict[str, Any], serial: int) -> object:
    """A value for the schema. It varies, so that thoughts do not merge, and is never the least."""
    if options := schema.get("enum"):
        return options[len(options) // 2 + serial % 2 - (len(options) == 2)]
    if schema["type"] == "object":
        return {name: fitting(inner, serial) for name, inner in schema["properties"].items()}
    return f"Thought {serial}." if schema["type"] == "string" else 5


def text_for(request: dict[str, Any], serial: int) -> str:
    if schema := request.get("response_format", {}).get("json_schema", {}).get("schema"):
        return json.dumps(fitting(schema, serial))
    number = f"0.5{serial}"  # it serves as a thought and as a score
    fields = _FIELD.findall(str(request["messages"][-1]["content"]))
    return "\n\n".join(f"{field}\n{number}" for field in fields) or number


class Stub:
    delay = 0.0
    calls = 0

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                length = int(head.partition(b"content-length:")[2].split()[0])
                request = json.loads(await reader.readexactly(length))
                handle = self.reset if head.startswith(b"post /reset") else self.complete
                body = json.dumps(await handle(request)).encode()
                writer.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                    b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
                )
        writer.close()

    async def reset(self, request: dict[str, Any]) -> object:
        calls, self.calls, self.delay = self.calls, 0, request["delay"]
        return calls

    async def complete(self, request: dict[str, Any]) -> object:
        self.calls += 1
        message = {"role": "assistant", "content": text_for(request, self.calls)}
        choice = {"message": message, "finish_reason": "stop"}
        await asyncio.sleep(self.delay)
        return {
            "id": "stub",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [choice | {"index": index} for index in range(request.get("n") or 1)],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }


async def main() -> None:
    server = await asyncio.start_server(Stub().converse, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
