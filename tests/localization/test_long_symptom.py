"""A symptom may hold a dump with no space in it."""

import asyncio

import pytest

from mullover import Budget
from mullover.localization.ranking import _WRITTEN_AS_CODE
from tests.support.bugs import FILES, FIX, repair
from tests.support.projects import repository
from tests.support.scripted import Scripted, prompt

HEX = "0123456789abcdef"


@pytest.mark.parametrize("unit", [HEX, "."])
def test_names_are_found_in_linear_time(unit):
    # In quadratic time, this would take more than a day.
    text = unit * (4_000_000 // len(unit)) + " in shop.tax(1)"
    assert _WRITTEN_AS_CODE.findall(text) == [("", "shop.tax", "")]


async def test_a_symptom_with_200_000_hex_characters_reaches_the_model_whole(tmp_path):
    model, dump = Scripted(lambda _: FIX, tools=True, context=10**6), HEX * 12_500
    options = {"check": "grep -q '// 5' prices.py", "budget": Budget(max_time=120)}
    result = await repair(repository(tmp_path, FILES), model, f"tax() gives {dump}", **options)
    assert (result.stop_reason, result.verification) == ("finished", "verified")
    assert dump in prompt(model.requests[0])


async def test_max_time_ends_a_run_on_such_a_symptom(tmp_path):
    async def never(request):
        await asyncio.Event().wait()

    model, symptom = Scripted(never, tools=True, context=10**6), f"tax() gives {HEX * 12_500}"
    options = {"check": "grep -q '// 5' prices.py", "budget": Budget(max_time=5)}
    result = await repair(repository(tmp_path, FILES), model, symptom, **options)
    assert (result.stop_reason, result.verification) == ("deadline", "failed")
