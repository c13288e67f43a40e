import asyncio

import pytest

from mullover.core.budget import Budget, Charge
from mullover.evaluation.reservations import Reservations
from mullover.evaluation.worker import Reserve, Settle, Withdraw
from mullover.runtime.ledger import Account
from mullover.runtime.quote import Quote

CALL = Charge(model="any", input_tokens=1, output_tokens=1, cost_usd=None, estimated=True)
QUOTE = Quote("any", None, input_tokens=1, most=1, usual=1, least=1)


@pytest.mark.parametrize(
    ("messages", "is_refunded"),
    [
        ([Reserve(0, QUOTE), Withdraw(0)], True),
        ([Reserve(0, QUOTE), Settle(CALL, None)], True),
        pytest.param([Reserve(0, QUOTE)], False, id="lost in flight"),
        pytest.param(
            [Reserve(0, QUOTE), Settle(CALL, CALL), Reserve(1, QUOTE), Withdraw(1)],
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
        async def reserve(self, quote):
            asked.append(await (empty if asked else super()).reserve(quote))
            return asked[-1]

    account, empty, asked = Once(Budget(max_calls=1)), Account(Budget(max_calls=0)), []
    messages = [Reserve(0, QUOTE), Reserve(1, QUOTE), Withdraw(1), Settle(CALL, CALL)]
    asyncio.run(relay(account, messages))
    assert account.exceeded_limit(CALL) == "--max-calls"


async def relay(parent_budget, messages):
    reservations = Reservations(parent_budget, lambda request_id, grant: None)
    for message in messages:
        reservations.take(message)
        await asyncio.sleep(0)
    reservations.close()
