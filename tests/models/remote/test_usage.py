"""A server's account of its tokens may be nonsense."""

import pytest

import mullover
from tests.support.stub_server import Reply


@pytest.mark.parametrize(
    "counts",
    [
        {"input_tokens": -1},
        {"output_tokens": -1},
        {"input_tokens": 10**20, "output_tokens": 10**20},
    ],
    ids=str,
)
async def test_counts_that_cannot_be_true_are_estimated(serve, provider, counts):
    model, _ = serve(provider, Reply("Answer: 4", **counts))
    result = await mullover.solve("2 + 2?", technique="direct", models=model)
    assert (result.final, result.usage.calls, result.usage.estimated) == ("4", 1, True)
    assert 0 < result.usage.output_tokens < result.usage.input_tokens < 1000
    assert 0 <= (result.usage.cost_usd or 0) < 0.01
