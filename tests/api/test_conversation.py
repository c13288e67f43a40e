"""`system=` and `history=`."""

import pytest

import mullover
from mullover import Budget, ConfigError, Message
from tests.support.experts import helpful
from tests.support.scripted import Scripted, in_turn, prompt

HISTORY = [
    {"role": "user", "content": "What is 17 * 22?"},
    Message(role="assistant", content="374"),
]


@pytest.mark.parametrize("technique", ["auto", "vote", "tree", "react", "debate", "delegate"])
async def test_every_request_begins_with_the_conversation(technique):
    model, options = Scripted(helpful), {"system": "Be brief.", "history": HISTORY}
    await mullover.solve("And by 23?", models=model, technique=technique, effort="low", **options)
    assert model.requests
    for system, question, answer, opening, *_ in (request.messages for request in model.requests):
        assert (system.role, system.content.endswith("Be brief.")) == ("system", True)
        assert (question.content, answer.role, answer.content) == (
            "What is 17 * 22?",
            "assistant",
            "374",
        )
        assert opening.content.startswith("Problem:")


@pytest.mark.parametrize("technique", ["auto", "direct"])
async def test_nothing_contradicts_the_callers_instructions(technique):
    model = Scripted(in_turn("Bonjour"))
    await mullover.solve("Hello?", models=model, technique=technique, system="Put it in French.")
    [request] = model.requests
    assert all(message.content for message in request.messages)
    assert "language" not in prompt(request)


async def test_a_resumed_run_has_its_conversation_stored():
    model, history = Scripted(helpful), [{"role": "System", "content": "Be brief."}, *HISTORY]
    options = {"technique": "vote", "history": history, "budget": Budget(max_calls=1)}
    first = await mullover.solve("And by 23?", models=model, **options)
    await mullover.resume(first.run_id, models=model, budget=Budget(max_calls=9))
    assert len(model.requests) > 1
    assert model.requests[-1].messages[:3] == model.requests[0].messages[:3]
    assert model.requests[-1].messages[0].content.endswith("Be brief.")


@pytest.mark.parametrize(
    "options",
    [
        {"history": "Hello"},
        {"history": ["Hello"]},
        {"history": [{"role": "tool", "content": "1"}]},
        {"history": [{"role": "user", "content": None}]},
        {"system": ["Be brief."]},
    ],
)
async def test_a_bad_conversation_is_refused(options):
    with pytest.raises(ConfigError, match=f"`{next(iter(options))}.* must be"):
        await mullover.solve("Hi", models=Scripted(in_turn("Hi")), **options)
