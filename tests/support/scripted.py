"""Models that follow a script. They test mechanics, and say nothing about quality."""

import asyncio
import inspect
import json

from mullover import Abilities, Model, ModelReply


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


def asked_for(request):
    """The keys of the schema that a request carries; for a list of thoughts, those of each."""
    properties = (request.json_schema or {}).get("properties", {})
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
        return {name: fill(inner, seed) for name, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [fill(schema["items"], seed + n) for n in range(schema.get("maxItems", 0))]
    plain = {"integer": seed % 7, "number": seed % 7, "boolean": seed % 2 == 0, "null": None}
    return plain.get(schema["type"], f"thought {seed}")


def obliging(request):
    """Answers in whatever form is asked for, differently for each seed."""
    return fill(request.json_schema or {"type": "string"}, request.seed)
