"""The benchmarks of the local model, without a real one."""

import gsm8k
import pytest
import run_times
import speculation
from speculation import Reply, Side, Speculation
from timing import covered

import mullover
from tests.models.local import test_generation
from tests.support.scripted import Scripted

start = test_generation.start


@pytest.mark.parametrize("budget", [100, 1500])
async def test_one_call_thinks_for_its_budget_and_then_answers(start, budget):
    model, _ = await start("7" * 2000, "Answer: 4")
    problem = {"question": "What is 2 and 2?", "answer": "#### 4"}
    result = await gsm8k.by_one_call(budget).attempt(model, problem)
    await model.close()
    assert (result.right, result.output_tokens) == (True, budget + len("Answer: 4") + 1)


def test_speculation_is_compared_by_tokens_a_second_and_by_reply():
    plain = Side(None, None, None, [Reply("a", 10, 0, 0), Reply("b", 10, 0, 0)], seconds=4)
    replies = [Reply("a", 10, 8, 6), Reply("longer", 30, 12, 9)]
    drafting = Side(Speculation("ngram-mod", 4, 8), None, None, replies, seconds=4)
    assert speculation.table([plain, drafting], [True, False]).endswith(
        "| ngram-mod:4:8 | 40 | 4.0 | 10.0 | 2.00 | 15 of 20 (75%) | 1 of 1 | 0 of 1 |"
    )


def test_time_in_which_requests_overlap_counts_once():
    assert covered([(10, 12), (0, 5), (1, 2), (4, 7)]) == 9


async def test_a_stored_run_is_measured_as_its_result_reports_it():
    result = await mullover.solve("2 and 2?", models=Scripted(lambda _: "4"), technique="direct")
    measured = run_times.measure(result.run_id)
    assert measured["Prompt tokens"] == result.usage.input_tokens > 0
    assert measured["Tokens written"] == result.usage.output_tokens > 0
    assert 0 < measured["With a request in flight"] < measured["Seconds"]
