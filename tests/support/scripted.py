"""Models that follow a script. They test mechanics, and say nothing about quality."""

import asyncio
import inspect
import json

from mullover import Abilities, Model, ModelReply, ToolCall


class Scripted(Model):
    """`script` maps a request to a text, an object for JSON, a `ModelReply` or an exception."""

    def __init__(self, script, name="scripted", price=None, **abilities):
        self.script, self.name, self.price = script, name, price
        self.abilities = Abilities(**{"json_schema": True, **abilities})
        self.requests = []

    async def complete(self, request):
        self.requests.append(request)
        await asyncio.sleep(0)
        reply = self.script(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, ModelReply):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        written = min(len(text) // 4 + 1, request.max_tokens)
        return ModelReply(text=text, input_tokens=len(prompt(request)) // 4, output_tokens=written)


def in_turn(*replies):
    """A script that gives these replies one after another, and the last from then on."""
    queue = list(replies)
    return lambda request: queue.pop(0) if len(queue) > 1 else queue[0]


def prompt(request):
    return "\n\n".join(message.content for message in request.messages)


def calls(*made, text=""):
    """A reply with native tool calls, each a name and its arguments."""
    listed = [ToolCall(name=n, arguments=a, id=f"call_{i}") for i, (n, a) in enumerate(made)]
    return ModelReply(text=text, tool_calls=listed, input_tokens=10, output_tokens=10)


def schema_of(request):
    """The shape of the answer, which beside native tools is that of the last of them."""
    answering = [tool for tool in request.tools if tool.name in ("finish", "run")]
    return answering[0].parameters if answering else request.json_schema


def asked_for(request):
    """The keys of the schema that a request carries; for a list of thoughts, those of each."""
    properties = (schema_of(request) or {}).get("properties", {})
    if "thoughts" in properties:
        return set(properties["thoughts"]["items"]["properties"])
    return set(properties)


def fill(schema, seed):
    """Some value that fits the schema, and that varies with the seed."""
    if "anyOf" in schema:
        return fill(schema["anyOf"][seed % len(schema["anyOf"])], seed)
    if "enum" in schema:
        return schema["enum"][seed % len(schema["enum"])]
    if schema["type"] == "object":
        fields = schema["properties"].items()
        return {name: fill(inner, seed) for name, inner in fields if not _looks_up(name, inner)}
    if schema["type"] == "array":
        return [fill(schema["items"], seed + n) for n in range(schema.get("maxItems", 0))]
    plain = {"integer": seed % 7, "number": seed % 7, "boolean": seed % 2 == 0, "null": None}
    return plain.get(schema["type"], f"thought {seed}")


def _looks_up(name, schema):
    return name == "actions" and "minItems" not in schema


def obliging(request):
    """Answers in whatever form is asked for, differently for each seed."""
    return fill(schema_of(request) or {"type": "string"}, request.seed)
