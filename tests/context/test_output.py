"""Replies as pydantic models."""

from typing import Annotated

import pytest

import mullover
from mullover import Abilities
from mullover.context.output import Flag, Items, Reply, Text, bounded, for_profile, one_of
from mullover.models.profile import profile_for
from mullover.runtime.replies import ParseError
from tests.support.scripted import Scripted, in_turn


class Item(Reply):
    name: Annotated[Text, bounded(maxLength=9)] = ""
    colour: Text = ""


class Basket(Reply):
    feedback = "Give the weight as a number."

    weight: float
    items: Items[Item] = []
    paid: Flag = False


def item_fields(schema):
    return schema["properties"]["items"]["items"]["properties"]


def test_a_schema_is_closed_and_can_be_narrowed_for_one_call():
    schema = Basket.shape({"why": {"type": "string"}}, colour=one_of(["red"]), paid=None)
    assert schema["required"] == ["why", "weight", "items"]
    assert schema["properties"]["items"]["items"]["additionalProperties"] is False
    assert item_fields(schema)["colour"] == {"type": "string", "enum": ["red"]}
    assert "$defs" not in schema
    assert item_fields(Basket.shape())["colour"] == {"type": "string"}


@pytest.mark.parametrize(("small", "limits"), [(False, {}), (True, {"maxLength": 9})])
def test_bounds_go_only_to_a_model_that_needs_them(small, limits):
    schema = for_profile(Basket.shape(), profile_for(Abilities(small=small)))
    assert item_fields(schema)["name"] == {"type": "string", **limits}


def test_near_misses_are_read():
    reply = 'So {"a": 1}, and {"weight": "2", "items": {"name": ["a", "b"]}, "paid": "Yes"}.'
    assert Basket.parse(reply) == Basket(weight=2, items=[{"name": "a; b"}], paid=True)
    with pytest.raises(ParseError, match="with the keys weight"):
        Basket.parse('{"paid": true}')


async def test_a_reply_that_does_not_validate_is_asked_for_again():
    async def weigh(ctx, problem):
        reply = await ctx.ask(problem, "How heavy?", Basket)
        return ctx.add(problem, "answer", f"{reply.value.weight:g}", model=reply.model)

    model = Scripted(in_turn({"weight": "heavy"}, {"weight": 3}))
    result = await mullover.solve("A basket", technique=weigh, models=model)
    assert result.answer == "3"
    assert model.requests[0].json_schema["required"] == ["weight", "items", "paid"]
    assert model.requests[1].messages[-1].content == Basket.feedback
