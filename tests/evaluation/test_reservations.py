import asyncio

import pytest

from mullover.core.budget import Budget, Charge
from mullover.evaluation.reservations import Reservations
from mullover.evaluation.worker import Reserve, Settle, Withdraw
from mullover.runtime.ledger import Account

CALL = Charge(model="any", input_tokens=1, output_tokens=1, cost_usd=0)


@pytest.mark.parametrize(
    ("messages", "is_refunded"),
    [
        ([Reserve(0, CALL), Withdraw(0, CALL)], True),
        ([Reserve(0, CALL), Settle(CALL, None)], True),
        pytest.param([Reserve(0, CALL)], False, id="lost in flight"),
        pytest.param(
            [Reserve(0, CALL), Settle(CALL, CALL), Reserve(1, CALL), Withdraw(1, CALL)],
            False,
            id="refused",
        ),
    ],
)
def test_only_a_call_that_was_never_sent_is_given_back(messages, is_refunded):
    account = Account(Budget(max_calls=1))
    asyncio.run(relay(account, messages))
    assert (account.exceeded_limit(CALL) is None) == is_refunded


def test_withdrawing_a_refused_call_leaves_an_equal_one_held():
    class Once(Account):
        async def reserve(self, bound):
            await (empty if asked else super()).reserve(bound)
            asked.append(bound)

    account, empty, asked = Once(Budget(max_calls=1)), Account(Budget(max_calls=0)), []
    messages = [Reserve(0, CALL), Reserve(1, CALL), Withdraw(1, CALL), Settle(CALL, CALL)]
    asyncio.run(relay(account, messages))
    assert account.exceeded_limit(CALL) == "--max-calls"


async def relay(parent_budget, messages):
    reservations = Reservations(parent_budget, lambda request_id, refusal: None)
    for message in messages:
        reservations.take(message)
        await asyncio.sleep(0)
    reservations.close()
