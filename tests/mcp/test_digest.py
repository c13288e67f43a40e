"""What of a result reaches a client, and what of a client's arguments reaches the run."""

import json

import pytest
from mcp import Client
from mcp.types import CallToolResult, TextContent

from mullover.core.check import Doubt
from mullover.mcp.digest import digest, page
from mullover.mcp.server import build
from tests.mcp.test_server import call, refusal
from tests.support.sample_results import DOUBT, PATCH, TARGETS, passing, repaired
from tests.support.stub_server import ChatStub


@pytest.mark.parametrize(("length", "is_whole"), [(4_001, True), (19_000, True), (25_000, False)])
async def test_an_answer_is_whole_while_the_result_stays_within_its_limit(length, is_whole):
    answer = ("An answer. " * length)[: length - 1] + "!"
    with ChatStub(lambda body: answer) as stub:
        async with Client(build([stub.spec])) as client:
            result = await call(client, "solve", problem="Why?", technique="direct")
    assert (result["answer"] == answer, "read the rest" in result["next"]) == (
        is_whole,
        not is_whole,
    )
    assert answer.startswith(result["answer"])
    assert len(result["answer"]) >= min(length, 19_000)


async def test_an_argument_that_solve_does_not_know_starts_no_run():
    with ChatStub() as stub:
        message = await refusal([stub.spec], "solve", problem="x", check="true", must_pass="false")
    assert ("solve has no argument 'must_pass'" in message, stub.requests) == (True, [])


def test_doubts_and_tests_are_fields():
    fields = digest(repaired(passing(DOUBT)), running=False)
    assert (fields["verification"], fields["doubts"]) == ("verified", [DOUBT.model_dump()])
    assert (fields["patch"], fields["fixed_tests"]) == (PATCH, TARGETS)


@pytest.mark.parametrize("unit", ["a", '"\\\n', "🌳"])
def test_a_result_fits_though_all_its_parts_are_long(unit):
    long = unit * 30_000
    doubts = [Doubt(kind=long, text=long, evidence=long)] * 9
    details = {"targets": [long] * 30, "audit": {"untested": [long] * 9}}
    texts = dict.fromkeys(("answer", "final", "patch"), long)
    result = repaired(passing(*doubts), details, warnings=[long] * 9, **texts)
    fields = digest(result, running=False)
    text = TextContent(type="text", text=json.dumps(fields, indent=2, ensure_ascii=False))
    sent = CallToolResult(content=[text], structured_content=fields)
    assert len(json.dumps(sent.model_dump(mode="json"))) < 40_000
    assert (fields["patch"], len(fields["doubts"])) == (None, 5)
    for advice in ("read the rest", "patch is too long", "doubts are cut short", "read details"):
        assert advice in fields["next"]
    assert page(result, "doubts", 0)["text"].startswith('[{"kind": ')
