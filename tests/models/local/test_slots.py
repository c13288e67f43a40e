import asyncio
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mullover.core.errors import ProviderError
from mullover.models.local.client import Completion
from mullover.models.local.sampling import Sampling
from mullover.models.local.slots import WORTH_COPYING, Slots, common_prefix

GENERATE = Sampling({"n_predict": 5})


class FakeServer:
    """Like llama.cpp: a slot reuses only its own tokens, and does one thing at a time."""

    def __init__(self, folder):
        self.folder = folder
        self.held = {}
        self.busy = set()
        self.computed = 0
        self.disk_full = False
        self.while_reading = self.while_generating = lambda: asyncio.sleep(0)

    async def complete(self, slot, prompt, sampling, on_text):
        assert slot not in self.busy
        self.busy.add(slot)
        try:
            generating = sampling.options["n_predict"]
            await (self.while_generating() if generating else self.while_reading())
        finally:
            self.busy.remove(slot)
        computed = max(len(prompt) - common_prefix(self.held.get(slot, []), prompt), 1)
        self.computed += computed
        self.held[slot] = prompt
        return Completion("", cut_off=False, computed=computed, generated=generating)

    async def save(self, slot, file):
        assert slot not in self.busy
        (self.folder / file).write_text("[" if self.disk_full else json.dumps(self.held[slot]))
        if self.disk_full:
            raise ProviderError("No space left")

    async def restore(self, slot, file):
        assert slot not in self.busy
        self.held[slot] = json.loads((self.folder / file).read_text())


@pytest.fixture
def server(tmp_path):
    return FakeServer(tmp_path)


def slots_of(server, count=4, saved_tokens=8192):
    return Slots(server, count, server.folder, saved_tokens=saved_tokens)


async def complete(slots, prompt):
    async with slots.lease(prompt) as slot:
        reply = await slot.complete(prompt, GENERATE, print)
    return replace(reply, computed=slot.computed + reply.computed)


async def together(slots, prompts):
    return await asyncio.gather(*(complete(slots, prompt) for prompt in prompts))


@pytest.mark.parametrize(
    ("first", "second", "length"),
    [([], [1], 0), ([1, 2], [1, 2, 3], 2), ([1, 2, 3], [1, 9, 3], 1), ([5], [5], 1)],
)
def test_a_common_prefix_ends_at_the_first_difference(first, second, length):
    assert common_prefix(first, second) == common_prefix(second, first) == length


@pytest.mark.parametrize("tail", [1, 10, 150])
async def test_a_prefix_of_concurrent_requests_is_computed_once(server, tail):
    replies = await together(slots_of(server), [[0] * 400 + [n] * tail for n in range(1, 9)])
    assert server.computed == sum(reply.computed for reply in replies) == 400 + 8 * tail


async def test_replies_are_generated_together(server):
    server.while_generating = asyncio.Barrier(4).wait
    replies = together(slots_of(server), [[0] * 400 + [n] * 50 for n in range(1, 5)])
    assert len(await asyncio.wait_for(replies, 10)) == 4


async def test_a_prefix_is_reused_while_its_slot_is_still_generating(server):
    slots, both = slots_of(server), asyncio.Barrier(2)
    server.while_generating = both.wait
    first = asyncio.create_task(complete(slots, [0] * 400 + [1]))
    while not both.n_waiting:
        await asyncio.sleep(0)
    assert (await complete(slots, [0] * 400 + [2])).computed == 1
    await first


@pytest.mark.parametrize(("tails", "files"), [((1, 2, 3), 1), ((1, 2, 2), 2)])
async def test_a_short_tail_is_saved_only_for_a_request_that_shares_it(server, tails, files):
    await together(slots_of(server), [[0] * 400 + [n] * 50 for n in tails])
    assert len(list(server.folder.iterdir())) == files


async def test_a_prefix_outlives_its_slot(server):
    slots = slots_of(server, count=1)
    replies = await together(slots, [[1] * 400, [2] * 400, [1] * 400 + [3]])
    assert [reply.computed for reply in replies] == [400, 400, 2]


async def test_the_least_recently_used_file_is_evicted(server):
    slots = slots_of(server, count=1, saved_tokens=1000)
    await together(slots, [[1] * 400, [2] * 400, [1] * 400, [3] * 400])
    assert {json.loads(file.read_text())[0] for file in server.folder.iterdir()} == {1, 3}


async def test_a_full_disk_only_costs_time(server):
    server.disk_full = True
    replies = await together(slots_of(server), [[0] * 400] * 4)
    assert [reply.generated for reply in replies] == [5] * 4
    assert len(list(server.folder.iterdir())) == 1


@pytest.mark.parametrize("phase", ["while_reading", "while_generating"])
async def test_a_cancelled_request_frees_its_slot(server, phase):
    slots = slots_of(server, count=1)
    setattr(server, phase, asyncio.Event().wait)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(complete(slots, [0] * 400), 0.02)
    setattr(server, phase, lambda: asyncio.sleep(0))
    await asyncio.wait_for(complete(slots, [0] * 400), 10)
    assert server.computed == 400


@settings(deadline=None, max_examples=50)
@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), max_size=10), st.integers(1, 4)
)
def test_no_block_of_any_tree_of_prompts_is_computed_twice(tmp_path_factory, paths, count):
    block = 2 * WORTH_COPYING
    server = FakeServer(tmp_path_factory.mktemp("slots"))
    prompts = [[step for step in path for _ in range(block)] + [-1] for path in paths]
    asyncio.run(together(slots_of(server, count), prompts))
    blocks = {tuple(path[: depth + 1]) for path in paths for depth in range(len(path))}
    assert server.computed == block * len(blocks) + len(prompts)
